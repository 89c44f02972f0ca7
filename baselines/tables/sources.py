"""Where rows come from: a table, a folder that holds one, or whatever `datasets` can load."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from baselines.tables.typed import TYPED_SUFFIXES, typed_table
from scorer.cli.shared import warn
from scorer.core.gold import Groups
from scorer.kinds.cohorts import CohortColumns
from scorer.kinds.labels.rows import (
    Examples,
    read_examples,
    text_columns,
)
from scorer.kinds.own_formats import as_table
from scorer.kinds.table_task import TableTask
from scorer.reading.files import Source, files_in, is_candidate, subfolders_with
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, Problems, some
from scorer.reading.tables import TABLE_SUFFIXES, Table, find_header, read_table

T = TypeVar("T", bound=TableTask)
_SPLIT_NAMES = {"train": "train", "val": r"(?<![a-z])(val|valid|validation|dev)(?![a-z])", "test": "test"}
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def read_rows(source: str, task: TableTask, split: str, *, labelled: bool) -> Examples:
    return read_examples(open_table(source, task, split, one_label=labelled), task, labelled=labelled)


def open_table(source: str, task: TableTask, split: str, *, one_label: bool = False) -> Source:
    """The split's rows as a table, whatever their format. `split` is "train", "val" or "test"."""
    path = _table_in(Path(source), split) if Path(source).is_dir() else Path(source)
    is_typed = path.is_dir() or (
        path.suffix.lower() in TYPED_SUFFIXES if path.exists() else _is_hub_id(source)
    )
    if not is_typed:
        return as_table(Source.read(path), task)
    return typed_table(str(path) if path.exists() else source, task, split, one_label=one_label)


def has_validation(folder: Path) -> bool:
    # `datasets` also finds a split in a folder of that name, or in `data`.
    paths = folder.iterdir() if _files(folder, TABLE_SUFFIXES) else folder.rglob("*")
    names, suffixes = [path.relative_to(folder).as_posix() for path in paths], _suffixes_in(folder)
    return any(is_candidate(name, suffixes) and _is_split(name, "val") for name in names)


def _table_in(folder: Path, split: str) -> Path:
    """The split's one file, or the folder itself for `datasets` to find the split's files in."""
    named = _files(folder, TABLE_SUFFIXES, split) or _files(folder, _suffixes_in(folder), split)
    if len(named) == 1:
        return named[0]
    if tables := _files(folder, TABLE_SUFFIXES):
        names = some([table.name for table in tables])
        raise InputError(f"{folder}: a folder; name the table of {split} rows in it (it has {names})")
    return folder


def _suffixes_in(folder: Path) -> tuple[str, ...]:
    """Beside tables of another format, a .json file holds settings or scores."""
    tables = tuple(suffix for suffix in (*TABLE_SUFFIXES, *TYPED_SUFFIXES) if suffix != ".json")
    return tables if any(subfolders_with(folder, x) or files_in(folder, x) for x in tables) else (".json",)


def _files(folder: Path, suffixes: tuple[str, ...], split: str | None = None) -> list[Path]:
    files = [file for suffix in suffixes for file in files_in(folder, suffix).values()]
    return [file for file in files if not split or _is_split(file.stem, split)]


def _is_split(name: str, split: str) -> bool:
    return bool(re.search(_SPLIT_NAMES[split], name.lower()))


def read_people(file: Source, task: TableTask) -> tuple[list[str], Groups] | None:
    """As `people`, if the table has such columns."""
    texts = {"text": text_columns(task)}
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
    like_a_file = path.suffix.lower() in (*TABLE_SUFFIXES, *TYPED_SUFFIXES) or path.parent.exists()
    return bool(_HUB_ID.fullmatch(source)) and not like_a_file
