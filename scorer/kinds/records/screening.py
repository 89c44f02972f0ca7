"""Finding a record gold's answers in a file, in the task's own formats or under any headings."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product

from scorer.core.kind import AnswersFound, items_answered
from scorer.kinds.records.collecting import RecordSets
from scorer.kinds.records.gold import RecordGold
from scorer.kinds.records.readers import parse, read_brat
from scorer.kinds.records.task import Record
from scorer.kinds.records.values import FieldReader, item_id
from scorer.kinds.table_screening import json_tables
from scorer.reading.files import Source
from scorer.reading.problems import InputError, if_readable
from scorer.reading.tables import headless_tables

# An item, by its index in the gold, and one of its records.
Answer = tuple[int, Record]
_LEAST_RECORDS = 3
_LONGEST_CELL = 500
_MOST_COLUMNS, _MOST_IDS, _MOST_READINGS = 20, 3, 100


class RecordFinder:
    def __init__(self, gold: RecordGold) -> None:
        self._gold = gold
        self._indices = {name: index for index, name in enumerate(gold.ids)}
        self._truths = [{*own} for own in gold.records]
        self._readers = [FieldReader(gold.task, name) for name in gold.task.fields]
        self._values = [set().union(*items) for items in gold.field_values().values()]

    def __call__(self, source: Source) -> AnswersFound:
        tables = [*if_readable(headless_tables(source)), *if_readable(json_tables(source))]
        readings = [
            *if_readable(self._as_read(source)),
            *(each for rows in tables for each in self._by_cells(rows)),
        ]
        return AnswersFound(max(map(self._answered, readings), default=0))

    def _answered(self, listed: set[Answer]) -> int:
        true = {(index, record) for index in {index for index, _ in listed} for record in self._truths[index]}
        return len(items_answered(listed, true, min(_LEAST_RECORDS, len(true))))

    def _as_read(self, source: Source) -> Iterator[set[Answer]]:
        found = RecordSets(self._gold.task, source.name, limited=False)
        if source.name.lower().endswith(".ann"):
            read_brat([source], found)
        else:
            parse(source, found)
        found.flush()
        known = {self._indices[name]: own for name, own in found.items.items() if name in self._indices}
        yield {(index, record) for index, own in known.items() for record in own}

    def _by_cells(self, rows: list[list[str]]) -> Iterator[set[Answer]]:
        """A reading for each column of ids. A row gives a gold record if its other cells hold its values."""
        readings: dict[int, set[Answer]] = defaultdict(set)
        for row in rows:
            cells = [cell if len(cell) <= _LONGEST_CELL else "" for cell in row[:_MOST_COLUMNS]]
            indices = [
                (at, self._indices[name])
                for at, name in enumerate(map(item_id, cells))
                if name in self._indices
            ]
            for column, index in indices[:_MOST_IDS]:
                others = cells[:column] + cells[column + 1 :]
                choices = (self._known_values(field, others) for field in range(len(self._readers)))
                hits = self._truths[index].intersection(islice(product(*choices), _MOST_READINGS))
                readings[column].update((index, record) for record in hits or [("", *others)])
        yield from readings.values()

    def _known_values(self, field: int, cells: list[str]) -> set[str]:
        values: set[str] = set()
        for cell in cells:
            with suppress(InputError):
                values.update(self._readers[field].values(cell))
        return values & self._values[field]
