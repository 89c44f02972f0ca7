"""A table as a task's own files have it: without a header, or as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from scorer.core.task import Task
from scorer.kinds.json_records import is_json, read_records
from scorer.kinds.table_task import TableTask, headless_layouts, id_columns
from scorer.reading.files import MAX_RECORDS, Source
from scorer.reading.problems import InputError
from scorer.reading.tables import column_name, converted_table, header_name


def as_table(source: Source, task: TableTask) -> Source:
    """JSON is one object from each id to its label or its row, or else an object for each row."""
    if source.unit != "line":
        return source
    if not is_json(source):
        return replace(source, layouts=headless_layouts(task, task.columns, [task.label_column or "label"]))
    records = read_records(source, as_cells=True)
    if (by_id := keyed_by_id(records, task)) is not None:
        records = [*_rows_by_id(by_id, task)]
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"{source.name}: row {number}: expected an object with a key for each column")
    header = [*dict.fromkeys(key for record in records for key in record)]
    # Rows that share no keys would make a table of their number squared.
    if len(header) * len(records) > max(MAX_RECORDS, len(source.data)):
        raise InputError(f"{source.name}: the objects have too many different keys; give each the same ones")
    return converted_table(source.name, header, ([record.get(key) for key in header] for record in records))


def keyed_by_id(values: Sequence[object], task: Task) -> dict[str, object] | None:
    """A JSON file's only object, if its keys are ids. One that has an id column is a row instead."""
    only = values[0] if len(values) == 1 else None
    if isinstance(only, dict) and column_name({*map(header_name, only)}, id_columns(task)) is None:
        return only
    return None


def _rows_by_id(by_id: dict[str, object], task: TableTask) -> Iterator[dict[str, object]]:
    for name, value in by_id.items():
        cells = value if isinstance(value, dict) else {task.label_column or "label": value}
        yield {**cells, id_columns(task)[0]: name}
