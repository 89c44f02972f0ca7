"""The records of one file, gathered by item, whatever its format."""

from collections.abc import Sequence
from itertools import islice, product
from operator import call

from scorer.kinds.records.task import Record, RecordTask
from scorer.kinds.records.values import item_id, value_reader
from scorer.reading.files import MAX_RECORDS
from scorer.reading.numbers import is_rounded
from scorer.reading.problems import InputError, LimitError, Problems, plural, some


class RecordSets:
    """`items` has each item's records in the order listed. `limited` applies a submission's limit."""

    def __init__(self, task: RecordTask, file: str, *, limited: bool) -> None:
        self.task, self.file, self.limited = task, file, limited
        self.items: dict[str, list[Record]] = {}
        self.problems = Problems()
        self.warnings: list[str] = []
        # The columns and keys that are not compared, and the filters that the file has no value for.
        self.unused: set[str] = set()
        self.unfiltered: set[str] = set()
        self._readers = [value_reader(task, name) for name in task.fields]
        self._filters = {name: value_reader(task, name) for name in task.filters}
        self._swapped = sorted(task.fields.index(name) for name in task.unordered)
        self._by_spelling: dict[str, list[Record]] = {}
        self._room = MAX_RECORDS

    def item(self, name: str) -> list[Record]:
        """The records of an item, which has an entry from now on."""
        if (records := self._by_spelling.get(name)) is None:
            if not (key := item_id(name)):
                raise InputError("the id is empty; fill it in")
            if is_rounded(name):
                raise InputError("a spreadsheet or a float has rounded this id; keep ids as text")
            records = self._by_spelling[name] = self.items.setdefault(key, [])
        return records

    def add(self, name: str, values: Sequence[str], filters: Sequence[str | None] = ()) -> None:
        """`values` follow the task's fields, and `filters` its filters. Empty values make no record."""
        records = self.item(name)
        for (field, read), value in zip(self._filters.items(), filters, strict=True) if filters else ():
            if value is None:
                self.unfiltered.add(field)
            elif not read(value):
                return
        before = len(records)
        found = filter(any, product(*map(call, self._readers, values)))
        records += islice(map(self._ordered, found) if self._swapped else found, MAX_RECORDS + 1)
        self._room -= len(records) - before
        if self._room < 0 and self.limited:
            raise LimitError(f"{self.file}: over the limit of {MAX_RECORDS:,} records")

    def fault(self, place: str, error: InputError) -> None:
        if isinstance(error, LimitError):
            raise error
        self.problems.add(f"{self.file}: {place}", str(error))

    def remarks(self) -> list[str]:
        """What the file's author should know of how it was read."""
        warnings = list(self.warnings)
        if self.unused:
            warnings.append(f"{self.file}: not compared: {some(sorted(self.unused), 10)}")
        if self.unfiltered:
            warnings.append(f"{self.file}: records without {some(sorted(self.unfiltered))} are all kept")
        incomplete = [record for records in self.items.values() for record in records if "" in record]
        for index, field in enumerate(self.task.fields):
            if count := sum(not record[index] for record in incomplete):
                warnings.append(f"{self.file}: no {field} in {plural(count, 'record')}, which still count")
        return warnings

    def _ordered(self, record: Record) -> Record:
        first, second = self._swapped
        values = list(record)
        values[first], values[second] = sorted((record[first], record[second]))
        return tuple(values)
