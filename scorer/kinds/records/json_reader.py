"""Records from JSON, and from the Python objects that it would hold."""

from collections.abc import Container, Iterable, Mapping, Sequence

from scorer.kinds.json_records import read_records
from scorer.kinds.records.collecting import RecordSets
from scorer.kinds.records.task import FieldRule
from scorer.kinds.table_task import id_columns
from scorer.reading.files import Source
from scorer.reading.numbers import plain
from scorer.reading.problems import InputError, shown, shown_name
from scorer.reading.tables import column_name, header_name

Named = dict[str, object]


def read_json(source: Source, found: RecordSets) -> None:
    values = read_records(source, as_cells=True)
    by_id = (
        len(values) == 1
        and isinstance(values[0], dict)
        and not _id_key({*map(header_name, values[0])}, found)
    )
    read_objects(values[0] if by_id else values, found)


def read_objects(given: Mapping[object, object] | Iterable[object], found: RecordSets) -> None:
    """A mapping from each id to its records; or a list of items, or of records that each have their id."""
    if isinstance(given, Mapping):
        for name, value in given.items():
            _add_item(name, value, found, f"id {shown(str(name))}")
        return
    for number, value in enumerate(given, 1):
        place = f"entry {number}"
        try:
            named = _as_record(value, found.task.columns)
            if (key := _id_key(named, found)) is None:
                raise InputError(f"no id; give each entry the key {id_columns(found.task)[0]}")
            name = named.pop(key)
            if header_name(found.task.records_key) in named:
                _add_item(name, named, found, place)
            else:
                _add_record(place, _cell(name, "the id"), named, found)
        except InputError as error:
            found.fault(place, error)


def _add_item(name: object, value: object, found: RecordSets, place: str) -> None:
    task = found.task
    try:
        identifier, known = _cell(name, "the id"), len(found.items)
        found.item(identifier)
        if len(found.items) == known:
            raise InputError("an earlier entry has this id; merge the two")
        if isinstance(value, Mapping) and task.records_key:
            named = _named(value)
            if (value := named.pop(header_name(task.records_key), None)) is None:
                raise InputError(f"no {task.records_key}; list its records there, or write [] for none")
            found.unused.update(map(shown_name, named))
    except InputError as error:
        return found.fault(place, error)
    ids = {*map(header_name, id_columns(task))}
    names = [column for column in task.columns if header_name(column) not in ids] or task.fields
    value = value.tolist() if hasattr(value, "tolist") else value
    for number, record in enumerate(value if isinstance(value, list | tuple | set) else [value], 1):
        within = f"{place}, record {number}"
        try:
            _add_record(within, identifier, _as_record(record, names), found)
        except InputError as error:
            found.fault(within, error)
    return None


def _add_record(place: str, name: str, named: Named, found: RecordSets) -> None:
    task = found.task
    keys = {field: header_name(field) for field in (*task.fields, *task.filters)}
    if absent := [field for field in task.fields if keys[field] not in named]:
        nested = not task.records_key and any(isinstance(value, list) for value in named.values())
        advice = "if the records are in a list under one key, the task's records_key must name it"
        raise InputError(f"no {', '.join(absent)}; {advice if nested else 'add the key'}")
    cells = {
        field: _cell(named.pop(key), field, task.field.get(field))
        for field, key in keys.items()
        if key in named
    }
    found.unused.update(map(shown_name, named))
    found.add(place, name, [cells[field] for field in task.fields], [*map(cells.get, task.filters)])


def _as_record(value: object, names: Sequence[str]) -> Named:
    """An array takes its keys from `names`, and so does a lone value."""
    if isinstance(value, Mapping):
        return _named(value)
    values = value if isinstance(value, list | tuple) else [value]
    if len(values) != len(names) or not names:
        listed = f", or an array of {', '.join(names)}" if names else ""
        raise InputError(f"expected an object with a key for each field{listed}")
    return dict(zip(map(header_name, names), values, strict=True))


def _named(record: Mapping[object, object]) -> Named:
    named = {header_name(str(key)): value for key, value in record.items()}
    if len(named) < len(record):
        raise InputError("two keys differ only in case or spacing; keep one")
    return named


def _id_key(named: Container[str], found: RecordSets) -> str | None:
    return column_name(named, id_columns(found.task))


def _cell(value: object, field: str, rule: FieldRule | None = None) -> str:
    """The value as a table would hold it."""
    value = value if isinstance(value, str) else plain(value)
    if isinstance(value, list | tuple):
        separator = (rule or {}).get("split") or (rule or {}).get("set")
        if separator or field in ("offsets", "head", "tail"):
            return (separator or " ").join(_cell(each, field, rule) for each in value)
    if isinstance(value, list | tuple | Mapping):
        raise InputError(f"{field} is a list or an object; give it one value")
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
