"""Parquet, JSON Lines and Hub data sets, as tables like any other."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from scorer.cli.shared import require_extra, warn
from scorer.kinds.labels.rows import is_bookkeeping, label_columns, text_columns
from scorer.kinds.table_task import TableTask, id_columns
from scorer.reading.files import Source
from scorer.reading.problems import InputError, some
from scorer.reading.tables import column_name, converted_table, header_name

if TYPE_CHECKING:
    from datasets import Dataset

_READERS = {".parquet": "from_parquet", ".jsonl": "from_json", ".json": "from_json"}
TYPED_SUFFIXES = tuple(_READERS)


def typed_table(source: str, task: TableTask, split: str, *, one_label: bool) -> Source:
    """`one_label` says that the rows must have a column with one label each."""
    dataset = _load_dataset(source, "validation" if split == "val" else split)
    types = {header_name(name): str(getattr(each, "dtype", "")) for name, each in dataset.features.items()}
    spare = {name: dtype for name, dtype in types.items() if not is_bookkeeping(name)}
    spare.pop(column_name(types, id_columns(task)) or "", None)
    named_label = column_name(types, label_columns(task))
    spare.pop(named_label or "", None)
    text = column_name(types, text_columns(task)) or _by_type(
        source, "text", text_columns(task), spare, "string"
    )
    if "string" not in types[text]:
        raise InputError(f"{source}: the column {text} does not hold text; set data.text_column")
    renamed = {text: text_columns(task)[0]}
    label = named_label
    if one_label and not label:
        label = _by_type(source, "label", label_columns(task), spare, "int")
        renamed[label] = label_columns(task)[0]
    header = [header_name(name) for name in dataset.features]
    columns = [_cells(dataset, name) for name in dataset.features]
    if one_label:
        _check_names(source, task, dataset, [*dataset.features][header.index(label or "")])
    return converted_table(source, [renamed.get(name, name) for name in header], zip(*columns, strict=True))


def _by_type(source: str, role: str, names: Sequence[str], types: dict[str, str], wanted: str) -> str:
    """The only column of the right type, unless the user has named another."""
    typed = [name for name, dtype in types.items() if wanted in dtype]
    if len(typed) != 1 or len(names) == 1:
        raise InputError(f"{source}: no {role} column named {' or '.join(names)}; set data.{role}_column")
    warn([f"{source}: {typed[0]} is read as the {role} column; data.{role}_column names another"])
    return typed[0]


def _class_names(dataset: "Dataset", column: str) -> list[str]:
    """Of a `ClassLabel`, or a list of them."""
    feature = dataset.features[column]
    return list(getattr(getattr(feature, "feature", feature), "names", None) or [])


def _cells(dataset: "Dataset", column: str) -> list[object]:
    """A `ClassLabel` counts from 0 whatever the task's ids are, so only its names mean anything."""
    cells: list[object] = dataset.with_format("arrow")[:][column].to_pylist()
    names = dict(enumerate(_class_names(dataset, column)))

    def named(cell: object) -> object:
        if isinstance(cell, list):
            return [*map(named, cell)]
        return names.get(cell) if isinstance(cell, int) else cell

    return [*map(named, cells)] if names else cells


def _check_names(source: str, task: TableTask, dataset: "Dataset", column: str) -> None:
    """The table's reader would not repeat a name, since a cell may hold note text."""
    used = {*_cells(dataset, column)} if (names := _class_names(dataset, column)) else set()
    if unknown := [name for name in names if name in used and task.label_id(name) not in task.labels]:
        raise InputError(
            f"{source}: the task has no label for the data set's classes {some(unknown)}; "
            f"spell them alike in both ({task.label_advice(unknown[0])})"
        )


def _load_dataset(source: str, split: str) -> "Dataset":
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
