"""Finding a table gold's answers in a file, whatever it calls its columns and however it codes the labels."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from math import comb

from scorer.core.gold import AnyGold
from scorer.core.kind import MOSTLY, AnswersFound
from scorer.core.task import Task
from scorer.kinds.json_records import read_records
from scorer.kinds.multilabel.cells import listed_labels
from scorer.kinds.tabular import label_sets
from scorer.reading.files import Source
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, if_readable
from scorer.reading.tables import headless_tables

_LEAST_ROWS, _LEAST_PAIRS = 10, 3
_MOST_ID_COLUMNS = 3
_LONGEST_LIST = 500
_FLAGS = {"", "0", "1", "0.0", "1.0", "true", "false"}
Column = Sequence[str]
# A cell that names no label gives None.
LabelSet = frozenset[int | None]


@dataclass(frozen=True, repr=False)
class RowAnswers:
    """A file as one of the kind's readers understands it. `ids` is None if it has no column of them."""

    ids: list[str] | None
    answers: list[LabelSet]


class TableFinder:
    def __init__(self, gold: AnyGold, readers: Sequence[Callable[[Source], Iterator[RowAnswers]]]) -> None:
        self._readers = readers
        self._listed = lru_cache(maxsize=10_000)(partial(_listed, gold.task))
        self._indices = {row_id(name): index for index, name in enumerate(gold.ids)}
        self._truths = label_sets(gold)
        self._counts = Counter(self._truths)
        self._least = min(_LEAST_ROWS, len(self._truths))

    def __call__(self, source: Source) -> AnswersFound:
        readings = [each for reader in self._readers for each in if_readable(reader(source))]
        tables = [*if_readable(headless_tables(source)), *if_readable(json_tables(source))]
        items = max([0, *map(self._as_read, readings), *map(self._in_any_column, tables)])
        # A pack has no texts to match rows by, so all that a shuffled copy shares with it is its counts.
        shuffled = any(each.ids is None and Counter(each.answers) == self._counts for each in readings)
        return AnswersFound(items, same_counts=shuffled and len(self._counts) > 1)

    def _as_read(self, reading: RowAnswers) -> int:
        ids = reading.ids or map(str, range(len(reading.answers)))
        pairs = zip(map(row_id, ids), reading.answers, strict=False)
        answers = {self._indices[name]: answer for name, answer in pairs if name in self._indices}
        truths = [self._truths[index] for index in answers]
        if len(truths) >= self._least and self._mostly_right(answers.values(), truths):
            return len(truths)
        return 0

    def _mostly_right(self, given: Iterable[LabelSet], truths: Sequence[LabelSet]) -> bool:
        answers = list(given)
        # A sample submission with one answer throughout is mostly right where that is most of the gold.
        ((usual, _),) = Counter(answers).most_common(1)
        right = [answer == truth for answer, truth in zip(answers, truths, strict=True) if truth != usual]
        enough = len(right) >= _LEAST_PAIRS or len(truths) == len(self._truths)
        return enough and sum(right) > MOSTLY * len(right)

    def _labels_in(self, cells: frozenset[str]) -> LabelSet:
        return frozenset(label for cell in cells for label in self._listed(cell))

    def _in_any_column(self, rows: list[list[str]]) -> int:
        columns = list(zip(*rows, strict=True))
        # Labels can also be a column each.
        flags = [column for column in columns if {cell.lower() for cell in column[1:]} <= _FLAGS]
        candidates = [*columns, [*map(",".join, zip(*flags, strict=True))]] if flags else columns
        for own_rows in self._alignments(columns, len(rows)):
            truths = [self._truths[index] for index in own_rows]
            for column in candidates if len(truths) >= self._least else ():
                # A long table has a row for each of an item's labels.
                cells = [frozenset(column[row] for row in own) for own in own_rows.values()]
                labels = map(self._labels_in, cells)
                if _agreement(cells, truths) > MOSTLY or self._mostly_right(labels, truths):
                    return len(truths)
        return 0

    def _alignments(self, columns: Sequence[Column], length: int) -> Iterator[dict[int, list[int]]]:
        """Each way to give the gold's items their rows: by a column of ids, or by their order."""
        by_id: list[dict[int, list[int]]] = []
        for column in columns:
            indices = {cell: self._indices.get(row_id(cell)) for cell in set(column)}
            own_rows = defaultdict(list)
            for row, cell in enumerate(column):
                if (index := indices[cell]) is not None:
                    own_rows[index].append(row)
            by_id = sorted([*by_id, own_rows], key=len, reverse=True)[:_MOST_ID_COLUMNS]
        yield from by_id
        # The gold's rows may stand before or after another split's, with or without a header.
        items = len(self._truths)
        for first in {0, 1, length - items}:
            if 0 <= first <= length - items:
                yield {index: [first + index] for index in range(items)}


def _listed(task: Task, cell: str) -> list[int]:
    # Reading every long text as a list of labels would take most of the time.
    if len(cell) <= _LONGEST_LIST:
        with suppress(InputError):
            return listed_labels(cell, task, suggest=False)
    return []


def json_tables(source: Source) -> Iterator[list[list[str]]]:
    """Records with a key for each column, as in JSON Lines; or one object from id to label."""
    records = [record for record in read_records(source) if isinstance(record, dict)]
    if len(records) == 1:
        yield [[name, _cell(value)] for name, value in records[0].items()]
    elif records:
        yield [[_cell(record.get(key)) for key in records[0]] for record in records]


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ";".join(sorted(map(_cell, value)))
    return value if isinstance(value, str) else json.dumps(value)


def _agreement(one: Sequence[Hashable], other: Sequence[Hashable]) -> float:
    """The adjusted Rand index: 1 if both put the rows into the same classes, and about 0 by chance."""
    first, second, both = (
        sum(comb(count, 2) for count in Counter(values).values())
        for values in (one, other, zip(one, other, strict=True))
    )
    chance = first * second / max(1, comb(len(one), 2))
    most = (first + second) / 2
    return (both - chance) / (most - chance) if most > chance and both >= _LEAST_PAIRS else 0
