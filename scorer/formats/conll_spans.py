"""From a CoNLL table to documents: which columns hold its words and tags, and the spans that they make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from scorer.formats.conll import TAG, ConllTable, Sentence
from scorer.formats.documents import Annotated, Mention
from scorer.reading.problems import InputError, plural, some

_CONTINUES, _ENDS = "IMEL", "ELSU"
_UNNAMED_TYPE = "Entity"


@dataclass(frozen=True)
class ConllOptions:
    """What the user says of a corpus. Columns are counted from 1, and 0 or none leaves the choice open."""

    word_column: int = 0
    tag_columns: tuple[int, ...] = ()
    by_sentence: bool = False


class ConllDecoder:
    """Each column of tags is a layer of spans. Columns are counted from 0."""

    def __init__(self, word_column: int, tag_columns: Sequence[int]) -> None:
        self.word_column, self.tag_columns = word_column, tag_columns
        self._unopened = self._blank = 0

    def decode(self, name: str, file: str, sentences: Sequence[Sentence]) -> Annotated:
        """The text has a space between words, and a line break after each sentence."""
        mentions: list[Mention] = []
        lines, start = [], 0
        for sentence in sentences:
            words = [word.cells[self.word_column].strip() for word in sentence]
            offsets = []
            for word in words:
                offsets.append((start, start + len(word)))
                start += len(word) + bool(word)
            for column in self.tag_columns:
                mentions += self._spans(sentence, column, offsets)
            if any(words):
                lines.append(" ".join(filter(None, words)) + "\n")
        return Annotated(name, file, "".join(lines), mentions)

    def warnings(self, file: str) -> Iterator[str]:
        if self._unopened:
            spans = plural(self._unopened, "span")
            yield f"{file}: {spans} with no B tag, begun at the first word, as in IOB1"
        if self._blank:
            yield f"{file}: left out {plural(self._blank, 'span')} of only white space"

    def _spans(self, sentence: Sentence, column: int, offsets: list[tuple[int, int]]) -> Iterator[Mention]:
        runs: list[tuple[int, str, list[tuple[int, int]]]] = []
        open_type = None
        for word, place in zip(sentence, offsets, strict=True):
            tag = TAG.fullmatch(word.cells[column])
            if not tag or not tag[1]:
                open_type = None
                continue
            mark, kind = tag[1], tag[2] or _UNNAMED_TYPE
            if mark not in _CONTINUES or kind != open_type:
                runs.append((word.line, kind, []))
                self._unopened += mark in _CONTINUES
            runs[-1][2].append(place)
            open_type = None if mark in _ENDS else kind
        for line, kind, places in runs:
            if filled := [(start, end) for start, end in places if start < end]:
                yield Mention(line, kind, ((filled[0][0], filled[-1][1]),))
            else:
                self._blank += 1


def conll_documents(
    table: ConllTable, prefix: str, options: ConllOptions, warnings: list[str]
) -> list[Annotated]:
    """A corpus's marked documents, or else each sentence, named `prefix-00001` and on."""
    if not table.documents:
        return []
    decoder = _decoder(table, options, warnings)
    sentences = table.sentences
    groups = table.documents if table.marked and not options.by_sentence else [[each] for each in sentences]
    if len(groups) == 1 < len(sentences):
        warnings.append(
            f"{table.name} marks one document, of {len(sentences):,} blocks of lines; "
            "for a document for each block, add --by_sentence"
        )
    documents = [
        decoder.decode(f"{prefix}-{number:05}", table.name, group) for number, group in enumerate(groups, 1)
    ]
    warnings += decoder.warnings(table.name)
    return documents


def _decoder(table: ConllTable, options: ConllOptions, warnings: list[str]) -> ConllDecoder:
    rivals = table.rival_tag_columns()
    tags = [number - 1 for number in options.tag_columns] or rivals
    word = options.word_column - 1 if options.word_column else table.word_column()
    if not options.tag_columns and len(rivals) > 1:
        numbers = [str(index + 1) for index in rivals]
        raise InputError(
            f"{table.name}: the columns {some(numbers)} each hold tags; if they are layers of nested spans, "
            f"add --tag_columns {','.join(numbers)}, or else name one, as in --tag_columns {numbers[-1]}"
        )
    if not {*tags} <= {*table.tag_columns}:
        raise InputError(
            f"{table.name}: --tag_columns must be among {_listed(table.tag_columns)}, which hold tags"
        )
    if word >= table.width or word in tags:
        raise InputError(
            f"{table.name}: --word_column must be one of its {table.width} columns, and not of tags"
        )
    if unused := [index for index in range(table.width) if index not in (word, *tags)]:
        warnings.append(
            f"{table.name}: the words are in column {word + 1} and the tags in {_listed(tags)}, so "
            f"{_listed(unused)} {'is' if len(unused) == 1 else 'are'} not used; "
            "--word_column and --tag_columns choose others"
        )
    if table.spaced_types:
        warnings.append(
            f"{table.name}: these are read as types that hold a space: {some(sorted(table.spaced_types))}; "
            "if their ends are another column, put tabs between the cells"
        )
    return ConllDecoder(word, tags)


def _listed(indices: Sequence[int]) -> str:
    return f"column{'s' if len(indices) > 1 else ''} {some([str(index + 1) for index in indices], 10)}"
