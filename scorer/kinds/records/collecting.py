"""The records of one file, gathered by item, whatever its format."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, product
from typing import cast

from scorer.kinds.records.task import Record, RecordTask
from scorer.kinds.records.values import FieldReader, item_id
from scorer.kinds.table_task import id_fault
from scorer.reading.files import MAX_RECORDS
from scorer.reading.problems import InputError, LimitError, Problems, plural, some

_BATCH = 2000
# A line's number, or any other place in words.
Place = int | str


class RecordSets:
    """`items` has each item's records in the order listed. `limited` applies a submission's limit.

    Rows are read a batch at a time, which is several times as fast, so call `flush` after the last.
    """

    def __init__(self, task: RecordTask, file: str, *, limited: bool) -> None:
        self.task, self.file, self.limited = task, file, limited
        self.items: dict[str, list[Record]] = {}
        self.problems = Problems()
        self.warnings: list[str] = []
        # The columns and keys that are not compared, and the filters that the file has no value for.
        self.unused: set[str] = set()
        self.unfiltered: set[str] = set()
        self._readers = [FieldReader(task, name) for name in task.fields]
        self._filters = {name: FieldReader(task, name) for name in task.filters}
        # A filter's values are few, such as a corpus's types.
        self._keeps = lru_cache(maxsize=1024)(lambda field, value: bool(self._filters[field].values(value)))
        self._swapped = sorted(task.fields.index(name) for name in task.unordered)
        self._by_spelling: dict[str, list[Record]] = {}
        self._waiting: list[tuple[list[Record], Sequence[str], Place]] = []
        self._slips: Counter[str] = Counter()
        self._room = MAX_RECORDS

    def item(self, name: str) -> list[Record]:
        """The records of an item, which has an entry from now on."""
        if (records := self._by_spelling.get(name)) is None:
            key = item_id(name)
            if fault := id_fault(name, key):
                raise InputError(fault)
            records = self._by_spelling[name] = self.items.setdefault(key, [])
        return records

    def add(self, place: Place, name: str, values: Sequence[str], filters: Sequence[str | None] = ()) -> None:
        """`values` follow the task's fields, and `filters` its filters. Empty values make no record."""
        records = self._by_spelling.get(name) or self.item(name)
        for (field, reader), value in zip(self._filters.items(), filters, strict=True) if filters else ():
            if value is None:
                self.unfiltered.add(field)
            elif not self._keeps(field, value):
                self._slips[field] += reader.nearly_keeps(value)
                self._room -= 1
                self._check_room(0)
                return
        self._waiting.append((records, values, place))
        if len(self._waiting) == _BATCH:
            self.flush()

    def flush(self) -> None:
        rows, self._waiting = self._waiting, []
        for (records, cells, place), quick in zip(rows, self._quickly([row[1] for row in rows]), strict=True):
            self._room -= 1
            if None not in quick:
                if any(quick):
                    records.append(self._ordered(cast("Record", quick)))
                continue
            try:
                every = filter(any, product(*map(FieldReader.values, self._readers, cells)))
                found = [*map(self._ordered, islice(every, MAX_RECORDS + 1))]
            except InputError as error:
                self.fault(place, error)
                continue
            records += found
            self._room -= len(found[1:])
            self._check_room(len(found))
        self._check_room(0)

    def _quickly(self, rows: list[Sequence[str]]) -> list[tuple[str | None, ...]]:
        """Each row's one record. A None in it means that the row must be read by itself."""
        try:
            columns = map(FieldReader.single_values, self._readers, zip(*rows, strict=True))
            return [*zip(*columns, strict=True)]
        except InputError:
            # Reading the rows one by one finds the fault's place.
            return [(None,)] * len(rows)

    def _check_room(self, in_one_row: int) -> None:
        if (self._room < 0 and self.limited) or in_one_row > MAX_RECORDS:
            raise LimitError(f"{self.file}: over the limit of {MAX_RECORDS:,} records")

    def fault(self, place: Place, error: InputError) -> None:
        if isinstance(error, LimitError):
            raise error
        self.problems.add(f"{self.file}: {f'line {place}' if isinstance(place, int) else place}", str(error))

    def remarks(self) -> list[str]:
        """What the file's author should know of how it was read."""
        warnings = list(self.warnings)
        if self.unused:
            warnings.append(f"{self.file}: not compared: {some(sorted(self.unused), 10)}")
        if self.unfiltered:
            warnings.append(f"{self.file}: records without {some(sorted(self.unfiltered))} are all kept")
        for field, count in (+self._slips).items():
            warnings.append(
                f"{self.file}: left out {plural(count, 'record')} whose {field} is empty or in another case"
            )
        incomplete = [record for records in self.items.values() for record in records if "" in record]
        for index, field in enumerate(self.task.fields):
            if count := sum(not record[index] for record in incomplete):
                warnings.append(f"{self.file}: no {field} in {plural(count, 'record')}, which still count")
        return warnings

    def _ordered(self, record: Record) -> Record:
        """With the two unordered values sorted."""
        if self._swapped and record[self._swapped[0]] > record[self._swapped[1]]:
            return swapped(record, *self._swapped)
        return record


def swapped(record: Record, first: int, second: int) -> Record:
    values = list(record)
    values[first], values[second] = record[second], record[first]
    return tuple(values)
