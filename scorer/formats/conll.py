"""CoNLL: a word and its tags on each line, and an empty line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from scorer.formats.documents import numbered_lines
from scorer.reading.files import Source
from scorer.reading.problems import InputError, Problems, plural

CONLL_SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio", ".tsv", ".txt")
TAG = re.compile(r"O|([BIMELSU])(?:[-_](.+))?")
# What a layer has where it says nothing.
NO_TAG = ("_", "-")
_TYPED_TAG = re.compile(r"[BIMELSU][-_].")
_SEVERAL_TAGS = re.compile(r"\|[BIMELSU]-.")
_DOCUMENT_START = re.compile(r"\s*(\d+\s+)?-DOCSTART-|#\s*(DOCSTART|newdoc|begin document)\b|###MEDLINE:")
# Some corpora repeat this line above every sentence of a document.
_DOCUMENT_ID = re.compile(r"#\s*doc(ument)?_id\s*=")
_KEY_AND_VALUE = re.compile(r"# [\w. -]{1,40} = ")
_NUMBER = re.compile(r"\d+([-.]\d+)?")
_OPENING_LINES = 200
MAX_COLUMNS = 100


class Word(NamedTuple):
    line: int
    cells: list[str]


Sentence = list[Word]


@dataclass(frozen=True, repr=False)
class ConllTable:
    """A file's words, each with the same number of cells. Columns are counted from 0."""

    name: str
    # Without a line that marks where documents begin, there is one.
    documents: list[list[Sentence]]
    marked: bool
    width: int
    tag_columns: list[int]
    # Between spaces, the end of such a type might have been a column of its own.
    spaced_types: set[str]

    @property
    def sentences(self) -> list[Sentence]:
        return [sentence for document in self.documents for sentence in document]

    def column(self, index: int) -> Iterator[str]:
        return (word.cells[index] for sentence in self.sentences for word in sentence)

    def rival_tag_columns(self) -> list[int]:
        """Those that mark a span, and the last, which may be a tagger's that found nothing."""
        filled = [index for index in self.tag_columns[:-1] if not {*self.column(index)} <= {"O", *NO_TAG}]
        return filled + self.tag_columns[-1:]

    def word_column(self) -> int:
        """The first that holds neither tags, nor numbers alone, nor an id that each sentence repeats."""
        others = (index for index in range(self.width) if index not in self.tag_columns)
        return next((index for index in others if not (self._numbers(index) or self._repeats(index))), 0)

    def _numbers(self, index: int) -> bool:
        cells = [*self.column(index)]
        # One faulty number must not turn a column that counts the words into the words.
        steps = sum(len(a) < 10 and a.isdecimal() and b == str(int(a) + 1) for a, b in pairwise(cells))
        return 2 * steps >= len(cells) or all(map(_NUMBER.fullmatch, cells))

    def _repeats(self, index: int) -> bool:
        same = {a.cells[index] == b.cells[index] for each in self.sentences for a, b in pairwise(each)}
        return same == {True}


def is_conll(source: Source) -> bool:
    """Whether most of the opening lines have a tag after a word. In prose, a lone B or I is no tag."""
    opening = Source(source.name, source.data[:20_000].decode(errors="ignore").encode())
    lines = islice(numbered_lines(opening), _OPENING_LINES)
    rows = [_cells(line)[1:] for _, line in lines if line.strip() and not _may_be_no_word(line)]
    tagged = [cells for cells in rows if any(map(TAG.fullmatch, cells))]
    sure = (len(cells) == 1 or "O" in cells or any(map(_TYPED_TAG.match, cells)) for cells in tagged)
    return 2 * len(tagged) >= len(rows) and any(sure)


def read_conll(source: Source, problems: Problems) -> ConllTable:
    """The layout is decided once, from the lines that are surely words, and every line is held to it."""
    lines = [*numbered_lines(source)]
    sure = [line for _, line in lines if line.strip() and not _may_be_no_word(line)]
    layout = _LineShape(sure)
    if layout.width > MAX_COLUMNS:
        raise InputError(f"{source.name}: over the limit of {MAX_COLUMNS} columns in a CoNLL file")
    if sure and not layout.tag_columns:
        number = next(number for number, line in lines if line.strip() and not _may_be_no_word(line))
        raise InputError(
            f"{source.name}: line {number}: neither PubTator nor CoNLL, "
            "which has a word and then a tag such as O, B-Drug or I-Drug"
        )
    documents: list[list[Sentence]] = [[[]]]
    document_id = ""
    for number, line in lines:
        sentence = documents[-1][-1]
        if not line.strip():
            documents[-1].append([])
        elif _DOCUMENT_START.match(line):
            documents.append([[]])
        elif _DOCUMENT_ID.match(line):
            if line.strip() != document_id:
                documents.append([[]])
            document_id = line.strip()
        elif not layout.is_comment(line, in_sentence=bool(sentence)):
            cells = layout.cells(line)
            if fault := layout.fault(cells):
                problems.add(f"{source.name}: line {number}", fault)
            else:
                sentence.append(Word(number, cells))
    filled = [sentences for document in documents if (sentences := [*filter(None, document)])]
    return ConllTable(
        source.name, filled, len(documents) > 1, layout.width, layout.tag_columns, layout.spaced_types
    )


class _LineShape:
    def __init__(self, lines: Sequence[str]) -> None:
        self._has_tabs = any("\t" in line.strip() for line in lines)
        # Two tabs may have an empty cell between them, or only align the columns. The even reading wins.
        readings = [[*map(split, lines)] for split in (_cells, _all_cells)[: 1 + self._has_tabs]]
        evenness = [max(Counter(map(len, rows)).values(), default=0) for rows in readings]
        self._keeps_empty = evenness[-1] > evenness[0]
        rows = readings[self._keeps_empty]
        self.spaced_types: set[str] = set()
        # A type may hold a space, so the lines without one tell the width.
        plain = [cells for cells in rows if not any(map(_TYPED_TAG.match, cells[1:]))]
        widths = Counter(len(cells) for cells in plain if len(cells) > 1)
        usual = min(widths, key=lambda width: (-widths[width], width), default=None)
        self.width = usual or min((len(cells) for cells in rows if len(cells) > 1), default=2)
        columns = [*zip(*(cells for cells in rows if len(cells) == self.width), strict=True)]
        self.tag_columns = [index for index, cells in enumerate(columns) if index and _holds_tags(cells)]
        self._numbered = self.width > 2 and bool(columns) and all(map(_NUMBER.fullmatch, columns[0]))

    def cells(self, line: str) -> list[str]:
        cells, last = (_all_cells if self._keeps_empty else _cells)(line), self.width - 1
        if len(cells) < self.width:
            # A word of white space leaves an empty cell between tabs, or a line that begins with a space.
            if "\t" in line:
                return _all_cells(line.rstrip())
            return ["", *cells] if line[0].isspace() else cells
        rest = cells[self.width :]
        ends_in_type = rest and "\t" not in line.strip() and _TYPED_TAG.match(cells[last])
        if ends_in_type and not any(cell == "O" or _TYPED_TAG.match(cell) for cell in rest):
            tag = " ".join(cells[last:])
            self.spaced_types.add(tag[2:])
            return [*cells[:last], tag]
        return cells

    def is_comment(self, line: str, *, in_sentence: bool) -> bool:
        """A line that begins with # is a word if it has a word's cells."""
        if not line.startswith("#"):
            return False
        if self._numbered or _KEY_AND_VALUE.match(line) or (self._has_tabs and "\t" not in line):
            return True
        cells = self.cells(line)
        return len(cells) != self.width or (cells[0] == "#" and not in_sentence and bool(self.fault(cells)))

    def fault(self, cells: list[str]) -> str:
        if len(cells) != self.width:
            mend = "give every line all the columns"
            if len(cells) > self.width and not self._has_tabs:
                mend = "if a word holds a space, put tabs between the cells"
            return f"{plural(len(cells), 'cell')}, where the other CoNLL lines have {self.width}; {mend}"
        for index in self.tag_columns:
            if cells[index] not in NO_TAG and not TAG.fullmatch(cells[index]):
                return f"column {index + 1} has no tag such as O, B-Drug or I-Drug"
            if _SEVERAL_TAGS.search(cells[index]):
                return f"column {index + 1} has several tags in one cell; give each layer a column"
        return ""


def _may_be_no_word(line: str) -> bool:
    return line.startswith("#") or bool(_DOCUMENT_START.match(line))


def _cells(line: str) -> list[str]:
    written = line.split("\t" if "\t" in line.strip() else " ")
    return [cell for each in written if (cell := each.strip(" \t"))]


def _all_cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.split("\t")] if "\t" in line else _cells(line)


def _holds_tags(cells: Sequence[str]) -> bool:
    counts = Counter(cells)
    tags = sum(count for cell, count in counts.items() if TAG.fullmatch(cell))
    return 2 * tags > len(cells) - sum(counts[cell] for cell in NO_TAG)
