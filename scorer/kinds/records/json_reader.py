"""Records from JSON, and from the Python objects that it would hold."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from scorer.kinds.json_records import read_records
from scorer.kinds.own_formats import keyed_by_id
from scorer.kinds.records.collecting import RecordSets
from scorer.kinds.table_task import id_columns
from scorer.reading.files import Source
from scorer.reading.numbers import plain
from scorer.reading.problems import InputError, shown, shown_name
from scorer.reading.tables import header_name

Named = dict[str, object]
# Every record of a file has the same few keys.
_key = lru_cache(maxsize=1024)(header_name)
_LISTS_OF_OFFSETS = ("offsets", "head", "tail")


def read_json(source: Source, found: RecordSets) -> None:
    values = read_records(source, as_cells=True)
    by_id = keyed_by_id(values, found.task)
    ObjectReader(found).read(values if by_id is None else by_id)


class ObjectReader:
    def __init__(self, found: RecordSets) -> None:
        self._found, task = found, found.task
        self._ids = [*map(header_name, id_columns(task))]
        self._columns = [*map(header_name, task.columns)]
        self._fields, self._filters = [*map(header_name, task.fields)], [*map(header_name, task.filters)]
        # The keys of an array that stands under its item's id.
        self._within_item = [name for name in self._columns if name not in self._ids] or self._fields
        self._records_key = header_name(task.records_key)
        # What joins the values of a list, for each field that may be given as one.
        self._separators = dict.fromkeys(_LISTS_OF_OFFSETS, " ") | {
            header_name(name): separator
            for name, rule in task.field.items()
            if (separator := rule.get("split") or rule.get("set"))
        }

    def read(self, given: Mapping[object, object] | Iterable[object]) -> None:
        """A mapping from each id to its records; or a list of items, or of records with their ids."""
        if isinstance(given, Mapping):
            for name, value in given.items():
                self._add_item(f"id {shown(str(name))}", name, value)
            return
        for number, value in enumerate(given, 1):
            place = f"entry {number}"
            try:
                named = _as_record(value, self._columns)
                if (key := next(filter(named.__contains__, self._ids), None)) is None:
                    raise InputError(f"no id; give each entry the key {id_columns(self._found.task)[0]}")
                name = named.pop(key)
                if self._records_key in named:
                    self._add_item(place, name, named)
                else:
                    self._add_record(place, self._cell(name, "the id"), named)
            except InputError as error:
                self._found.fault(place, error)

    def _add_item(self, place: str, name: object, value: object) -> None:
        found = self._found
        try:
            identifier, known = self._cell(name, "the id"), len(found.items)
            found.item(identifier)
            if len(found.items) == known:
                raise InputError("an earlier entry has this id; merge the two")
            if isinstance(value, Mapping) and self._records_key:
                named = _as_record(value, ())
                if (value := named.pop(self._records_key, None)) is None:
                    raise InputError(
                        f"no {found.task.records_key}; list its records there, or write [] for none"
                    )
                found.unused.update(map(shown_name, named))
        except InputError as error:
            found.fault(place, error)
            return
        value = value.tolist() if hasattr(value, "tolist") else value
        for number, record in enumerate(value if isinstance(value, list | tuple | set) else [value], 1):
            within = f"{place}, record {number}"
            try:
                self._add_record(within, identifier, _as_record(record, self._within_item))
            except InputError as error:
                found.fault(within, error)

    def _add_record(self, place: str, name: str, named: Named) -> None:
        if not all(map(named.__contains__, self._fields)):
            absent = ", ".join(field for field in self._fields if field not in named)
            nested = not self._records_key and any(isinstance(value, list) for value in named.values())
            advice = "if the records are in a list under one key, the task's records_key must name it"
            raise InputError(f"no {absent}; {advice if nested else 'add the key'}")
        values = [*map(self._cell, map(named.pop, self._fields), self._fields)]
        filters = [self._cell(named.pop(key), key) if key in named else None for key in self._filters]
        if named:
            self._found.unused.update(map(shown_name, named))
        self._found.add(place, name, values, filters)

    def _cell(self, value: object, field: str) -> str:
        """The value as a table would hold it."""
        if type(value) is str:
            return value
        if isinstance(value, list | tuple) and field in self._separators:
            return self._separators[field].join([self._cell(each, field) for each in value])
        if isinstance(value := plain(value), list | tuple | Mapping):
            raise InputError(f"{field} is a list or an object; give it one value")
        return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _as_record(value: object, keys: Sequence[str]) -> Named:
    """An array takes these keys, and so does a lone value."""
    if not isinstance(value, list) and isinstance(value, dict | Mapping):
        named = dict(zip(map(_key, map(str, value)), value.values(), strict=True))
        if len(named) < len(value):
            raise InputError("two keys differ only in case or spacing; keep one")
        return named
    values = value if isinstance(value, list | tuple) else [value]
    if len(values) != len(keys) or not keys:
        listed = f", or an array of {', '.join(keys)}" if keys else ""
        raise InputError(f"expected an object with a key for each field{listed}")
    return dict(zip(keys, values, strict=True))
