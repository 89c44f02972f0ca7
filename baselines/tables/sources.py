"""Where rows come from: a table, a folder that holds one, or whatever `datasets` can load."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from scorer.cli.shared import require_extra, warn
from scorer.core.gold import Groups
from scorer.kinds.cohorts import CohortColumns
from scorer.kinds.labels.rows import (
    Examples,
    id_columns,
    label_columns,
    read_examples,
    read_ids,
    read_labels,
    text_columns,
)
from scorer.kinds.table_task import TableTask
from scorer.reading.files import Source, files_in
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, Problems, some
from scorer.reading.tables import TABLE_SUFFIXES, Table, find_header, header_name, read_table

T = TypeVar("T", bound=TableTask)
_SPLIT_NAMES = {"train": "train", "val": r"(?<![a-z])(val|valid|validation|dev)(?![a-z])", "test": "test"}
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_READERS = {".parquet": "from_parquet", ".jsonl": "from_json", ".json": "from_json"}


def read_rows(source: str, task: TableTask, split: str, *, labelled: bool) -> Examples:
    if table := find_table(source, split):
        return read_examples(table, task, labelled=labelled)
    return _examples(_load_dataset(source, "validation" if split == "val" else split), source, task, labelled)


def find_table(source: str, split: str) -> Path | None:
    """`split` picks among the tables of a folder. None is for `datasets` to load."""
    path = Path(source)
    if not path.is_dir():
        return None if (path.suffix.lower() in _READERS if path.exists() else _is_hub_id(source)) else path
    tables, named = tables_of(source, None), tables_of(source, split)
    if tables and len(named) != 1:
        names = some([table.name for table in tables])
        raise InputError(f"{source}: a folder; name the table of {split} rows in it (it has {names})")
    return named[0] if named else None


def tables_of(folder: str, split: str | None) -> list[Path]:
    """Those that are named for the split, "train", "val" or "test"; or all."""
    tables = [table for suffix in TABLE_SUFFIXES for table in files_in(folder, suffix).values()]
    return [table for table in tables if not split or re.search(_SPLIT_NAMES[split], table.stem.lower())]


def read_people(source: str, task: TableTask, split: str) -> tuple[list[str], Groups] | None:
    """As `people`, from a CSV or TSV table that has such columns."""
    if not (path := find_table(source, split)):
        return None
    file, texts = Source.read(path), {"text": text_columns(task)}
    columns = CohortColumns(find_header(file, texts).names, ())
    if not (columns.optional["patient"] or (columns.required and task.worst_group_weight)):
        return None
    return people(read_table(file, {**texts, **columns.required}, columns.optional), columns, task)


def people(table: Table, columns: CohortColumns, task: TableTask) -> tuple[list[str], Groups]:
    """Each row's patient, or empty text; and the subgroups, if the task's score depends on them."""
    rows = list(range(len(table.lines)))
    patients = [*map(row_id, table.columns.get("patient", [""] * len(rows)))]
    if not task.worst_group_weight:
        return patients, {}
    cohort = columns.read(table, [*map(str, rows)], rows, Problems())
    warn(cohort.warnings)
    return patients, cohort.groups


def with_columns(task: T, text: str | None, label: str | None = None) -> T:
    return replace(task, text_column=text or task.text_column, label_column=label or task.label_column)


def _is_hub_id(source: str) -> bool:
    """A mistyped path is not looked up on the Hub."""
    path = Path(source)
    like_a_file = path.suffix.lower() in (*TABLE_SUFFIXES, *_READERS) or path.parent.exists()
    return bool(_HUB_ID.fullmatch(source)) and not like_a_file


def _load_dataset(source: str, split: str) -> Any:
    require_extra("neural", "datasets")
    import datasets

    datasets.disable_progress_bars()
    # Its log and its errors quote the rows that it could not read.
    datasets.logging.set_verbosity(datasets.logging.CRITICAL)
    path = Path(source)
    try:
        if not path.exists():
            return datasets.load_dataset(source, split=split)
        # Local text may be private, so no copy is left in the shared cache.
        with TemporaryDirectory(ignore_cleanup_errors=True) as cache:
            if path.is_dir():
                return datasets.load_dataset(source, split=split, cache_dir=cache, keep_in_memory=True)
            reader = getattr(datasets.Dataset, _READERS[path.suffix.lower()])
            return reader(source, cache_dir=cache, keep_in_memory=True)
    except Exception as error:  # The hub client, pyarrow and pandas each raise their own.
        if not path.exists():
            fault = f"no such file, and no {split} split of such a data set could be had from the Hub"
        else:
            fault = f"no {split} rows found in this folder" if path.is_dir() else "cannot be read as a table"
        raise InputError(f"{source}: {fault} ({type(error).__name__}); name a CSV file") from None


def _examples(dataset: Any, source: str, task: TableTask, labelled: bool) -> Examples:
    types = {name: str(getattr(feature, "dtype", "")) for name, feature in dataset.features.items()}
    id_column = _named(types, id_columns(task))
    types.pop(id_column, None)
    ids = {"id": ["" if cell is None else str(cell) for cell in dataset[id_column]]} if id_column else {}
    table = Table(source, ids, list(range(1, len(dataset) + 1)))
    problems = Problems()
    row_ids = read_ids(table, problems)
    text_column = _column(source, types, "text", text_columns(task), "" if task.text_column else "string")
    if "string" not in types[text_column]:
        raise InputError(f"{source}: the column {text_column} does not hold text; set data.text_column")
    labels = []
    if labelled:
        column = _column(source, types, "label", label_columns(task), "" if task.label_column else "int")
        labels = read_labels(_label_cells(dataset, column, task), task, table.where, problems)
    problems.raise_any()
    return Examples(row_ids, [text or "" for text in dataset[text_column]], labels)


def _named(types: dict[str, str], names: Sequence[str]) -> str:
    columns = {header_name(column): column for column in types}
    return next((columns[name] for name in map(header_name, names) if name in columns), "")


def _column(source: str, types: dict[str, str], role: str, names: Sequence[str], fallback_type: str) -> str:
    """By name, or else the only column of the right type."""
    if column := _named(types, names):
        return column
    typed = [column for column in types if fallback_type and fallback_type in types[column]]
    if len(typed) != 1:
        raise InputError(f"{source}: no {role} column named {' or '.join(names)}; set data.{role}_column")
    return typed[0]


def _label_cells(dataset: Any, column: str, task: TableTask) -> list[Any]:
    """A `ClassLabel` counts from 0 whatever the task's ids are, so its names decide if they can."""
    names = getattr(dataset.features[column], "names", None)
    if names and all(task.label_id(name) in task.labels for name in names):
        return [None if cell is None or cell < 0 else names[cell] for cell in dataset[column]]
    return list(dataset[column])
