"""Finding a span gold's answers in a file of any format that the kit reads."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from pathlib import PurePosixPath

from scorer.core.kind import AnswersFound, items_answered
from scorer.formats.brat import located, read_annotations
from scorer.formats.conll import TAG, ConllTable, read_conll
from scorer.formats.conll_spans import ConllDecoder
from scorer.formats.documents import Annotated, Mention, numbered_lines
from scorer.formats.pubtator import read_articles
from scorer.kinds.json_records import read_records
from scorer.kinds.spans.annotations import gold_documents
from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.listings import json_listings
from scorer.kinds.spans.notes import document_id, unspaced
from scorer.reading.files import Source
from scorer.reading.numbers import whole_number
from scorer.reading.problems import Problems, if_readable

# A span's note, by its index in the gold, and its offsets. Categories are left out, since a file may number
# or name them otherwise.
Position = tuple[int, int, int]
# Splits share stock sentences, so spans that only their text ties to the gold count from this many.
_LEAST_BY_TEXT = 10
_LEAST_QUOTES = 3
_OPENING = 16
_WORD_START = re.compile(r"\b\w|[^\w\s]")


class SpanFinder:
    def __init__(self, gold: SpanGold) -> None:
        self._indices = {document_id(name): index for index, name in enumerate(gold.ids)}
        self._notes = list(gold.notes.values())
        self._spans = [
            {(index, span.start, span.end) for span in document.markup.spans}
            for index, document in enumerate(gold.documents.values())
        ]
        self._quoting: dict[tuple[int, int, str | None], int] = {
            (start, end, self._notes[index][start:end]): index
            for spans in self._spans
            for index, start, end in spans
        }
        self._least_by_text = min(_LEAST_BY_TEXT, sum(map(len, self._spans)) / 2)

    def __call__(self, source: Source) -> AnswersFound:
        readings = [*(if_readable(reader(source)) for reader in _READERS), *if_readable(_from_conll(source))]
        return AnswersFound(max(len(self._by_id(each) | self._by_text(each)) for each in readings))

    def _by_id(self, documents: list[Annotated]) -> set[int]:
        listed: set[Position] = set()
        for document in documents:
            if (index := self._index_of(document)) is not None:
                note = self._notes[index]
                mentions = located(document.mentions, note, note.replace("\n", "\r\n"))
                listed |= {(index, each.start, each.end) for each in mentions if each.agrees(note)}
        true = {span for index in {span[0] for span in listed} for span in self._spans[index]}
        return items_answered(listed, true, least=1)

    def _index_of(self, document: Annotated) -> int | None:
        """A document under another name is known by what its mentions quote."""
        if (index := self._indices.get(document_id(document.name))) is not None:
            return index
        quotes = ((each.start, each.end, each.quoted) for each in document.mentions)
        votes = Counter(self._quoting[quote] for quote in quotes if quote in self._quoting)
        return next((index for index, count in votes.most_common(1) if count >= _LEAST_QUOTES), None)

    def _by_text(self, documents: list[Annotated]) -> set[int]:
        """CoNLL has no ids, spaces its words in its own way, and may cut a note into sentences."""
        listed: set[Position] = set()
        true: set[Position] = set()
        for document in documents:
            text = unspaced(document.text)
            if not (text and document.mentions):
                continue
            for index, at in self._openings.get(text[:_OPENING], ()):
                note, spans = self._unspaced_notes[index]
                if note.startswith(text, at):
                    offsets = [(index, each.start, each.end) for each in document.mentions]
                    listed.update(_unspaced_spans(document.text, offsets, at))
                    first, last = (bisect_left(spans, (index, edge)) for edge in (at, at + len(text)))
                    true.update(spans[first:last])
        return items_answered(listed, true, self._least_by_text)

    @cached_property
    def _unspaced_notes(self) -> list[tuple[str, list[Position]]]:
        return [
            (unspaced(note), sorted(_unspaced_spans(note, [*spans], 0)))
            for note, spans in zip(self._notes, self._spans, strict=True)
        ]

    @cached_property
    def _openings(self) -> dict[str, list[tuple[int, int]]]:
        """By the characters that follow, each place in the unspaced notes where a word begins."""
        places = defaultdict(list)
        for index, (note, (text, _)) in enumerate(zip(self._notes, self._unspaced_notes, strict=True)):
            before = _characters_before(note)
            for word in _WORD_START.finditer(note):
                at = before[word.start()]
                places[text[at : at + _OPENING]].append((index, at))
        return places


def _characters_before(text: str) -> list[int]:
    """For each offset, how many characters other than white space lie before it."""
    return [*accumulate((not character.isspace() and character != "\ufeff" for character in text), initial=0)]


def _unspaced_spans(text: str, spans: list[Position], shift: int) -> Iterator[Position]:
    before = _characters_before(text)
    for index, start, end in spans:
        if 0 <= start < end <= len(text):
            yield index, shift + before[start], shift + before[end]


def _from_json(source: Source) -> Iterator[Annotated]:
    records = read_records(source)
    listed = [(each.name, each.entries) for each in json_listings(records, source.name, Problems())]
    for name, entries in [*listed, *gold_documents(records, _stem(source))]:
        mentions = []
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, dict):
                start, end = whole_number(entry.get("start_offset")), whole_number(entry.get("end_offset"))
                if start is not None and end is not None:
                    mentions.append(Mention(0, "", ((start, end),)))
        yield Annotated(name or "", source.name, mentions=mentions)


def _from_brat(source: Source) -> Iterator[Annotated]:
    yield replace(read_annotations(source, Problems()), name=_stem(source))


def _from_pubtator(source: Source) -> Iterator[Annotated]:
    yield from read_articles(source, Problems())


def _from_conll(source: Source) -> Iterator[list[Annotated]]:
    """A reading for each column of tags, since any of them may hold the gold."""
    problems = Problems()
    yield from _by_column(read_conll(source, problems))
    if problems.total:
        # Lines of uneven width give the gold away all the same, so each is cut down to its word and last tag.
        rows = (line.split() for _, line in numbered_lines(source))
        lines = (f"{row[0]}\t{['O', *filter(TAG.fullmatch, row[1:])][-1]}" if row else "" for row in rows)
        yield from _by_column(read_conll(Source(source.name, "\n".join(lines).encode()), Problems()))


def _by_column(table: ConllTable) -> Iterator[list[Annotated]]:
    words = table.word_column()
    # A short sentence cannot be placed alone, so marked documents are also read whole.
    groups = [*([each] for each in table.sentences), *(table.documents if table.marked else ())]
    for column in table.rival_tag_columns():
        decoder = ConllDecoder(words, [column])
        yield [decoder.decode("", table.name, group) for group in groups]


def _stem(source: Source) -> str:
    return PurePosixPath(source.name.replace("\\", "/").removesuffix(".gz")).stem


_READERS = (_from_json, _from_brat, _from_pubtator)
