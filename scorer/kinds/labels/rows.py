"""The tables of a label task: training data, test inputs and gold."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scorer.kinds.own_formats import as_table
from scorer.kinds.table_task import TableTask, id_columns, id_fault
from scorer.reading.files import Source, StrPath
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, Problems, shown, shown_number
from scorer.reading.tables import MissingColumnError, Table, column_name, find_header, header_name, read_table

PATIENT_COLUMNS = ("patient_id", "subject_id", "patient")
_TEXT_COLUMNS = ("text", "medical_abstract", "abstract", "content", "sentence")
_LABEL_COLUMNS = ("label", "condition_label", "labels", "target", "Predicted", "class", "category")
_BOOKKEEPING = re.compile(r"|unnamed:_0|index|idx|usage|patient|group(_.*)?|(.*_)?id")
_GOLD_LIKE = re.compile(r"gold|tru[et]|actual|ref|answer|expected|correct|label|class|categor|target|^y$")
_MOST_RIVALS = 20


@dataclass(frozen=True, repr=False)
class Examples:
    """Rows in file order. `labels` holds the task's own ids, and is empty for unlabelled rows."""

    ids: list[str]
    texts: list[str]
    labels: list[int]


def text_columns(task: TableTask) -> Sequence[str]:
    return [task.text_column] if task.text_column else _TEXT_COLUMNS


def label_columns(task: TableTask) -> Sequence[str]:
    return [task.label_column] if task.label_column else _LABEL_COLUMNS


def is_bookkeeping(name: str) -> bool:
    """Whether a header names a column of ids, parts, patients or subgroups, which holds no answers."""
    return bool(_BOOKKEEPING.fullmatch(name))


def only_other_column(source: Source, task: TableTask) -> list[str]:
    """A submission's only column beside its ids holds the predictions, whatever it is called."""
    known = {*map(header_name, (*id_columns(task), *text_columns(task))), "", "unnamed:_0", "confidence"}
    try:
        others = [name for name in find_header(source, {"id": id_columns(task)}).names if name not in known]
    except MissingColumnError:
        return []
    return others if len(others) == 1 else []


def read_examples(path: StrPath | Source, task: TableTask, *, labelled: bool) -> Examples:
    """Read a table of texts: training data with its labels, or test inputs without."""
    required = {"text": text_columns(task)} | ({"label": label_columns(task)} if labelled else {})
    if task.id_column and not labelled:
        required["id"] = id_columns(task)
    source = as_table(path if isinstance(path, Source) else Source.read(path), task)
    table = read_table(source, required, {"id": id_columns(task)})
    if labelled:
        label_column_doubts(source, task)
    problems = Problems()
    ids = read_ids(table, problems)
    labels = read_labels(table.columns["label"], task, table.where, problems) if labelled else []
    problems.raise_any()
    return Examples(ids, table.columns["text"], labels)


def label_column_doubts(source: Source, task: TableTask) -> list[str]:
    """Kaggle calls its gold `Predicted`; so does a dump of results its predictions, which would score 1.

    Another column of labels is refused if its name suggests gold, and otherwise gets a warning.
    """
    header = find_header(source, {"label": label_columns(task)}).names
    used = column_name(header, _LABEL_COLUMNS)
    if task.label_column or used is None:
        return []
    named = [name for name in map(header_name, _LABEL_COLUMNS) if name in header and name != "predicted"]
    unnamed = [
        name for name in header if not is_bookkeeping(name) and name not in (*_TEXT_COLUMNS, "confidence")
    ]
    others = (unnamed if used == "predicted" else named)[:_MOST_RIVALS]
    others = [name for name in others if header.count(name) == 1 and name != used]
    if not others:
        return []
    columns = read_table(source, {name: [name] for name in (used, *others)}, faults=Problems()).columns
    labels = {name: [*map(task.label_id, cells)] for name, cells in columns.items()}
    doubts = []
    for name in others:
        pairs = [pair for pair in zip(labels[name], labels[used], strict=True) if pair[0] in task.labels]
        if 2 * len(pairs) > len(labels[name]) and any(one != other for one, other in pairs):
            doubts.append(
                f"{source.name}: the columns {name[:40]} and {used.capitalize()} both hold labels; "
                "name the one that is the gold as label_column in the task file"
            )
            if _GOLD_LIKE.search(name):
                raise InputError(doubts[-1])
    return [f"{doubt}. For now, Predicted is read as the gold" for doubt in doubts]


def read_ids(table: Table, problems: Problems) -> list[str]:
    """The id column, or the rows numbered from 0."""
    if not table.lines:
        problems.raise_any()
        raise InputError(f"{table.name}: no rows below the header")
    if "id" not in table.columns:
        return [str(row) for row in range(len(table.lines))]
    # Leading zeros stay, for the files that are written with these ids.
    ids = [cell if cell.isdecimal() else row_id(cell) for cell in map(str.strip, table.columns["id"])]
    first_row: dict[str, int] = {}
    for row, name in enumerate(map(row_id, ids)):
        if fault := id_fault(table.columns["id"][row], name):
            problems.add(table.where(row), fault)
        elif first_row.setdefault(name, row) != row:
            problems.add(
                table.where(row), f"id {shown(name)} is also on {table.place(first_row[name])}; keep one"
            )
    return ids


def read_labels(
    cells: Sequence[object], task: TableTask, where: Callable[[int], str], problems: Problems
) -> list[int]:
    """The label in each cell, by id or by name. The list is whole only if no problem was added."""
    labels = [task.label_id(cell) for cell in cells]
    hint = _shift_hint(set(labels), task)
    for row, label in enumerate(labels):
        if label not in task.labels:
            empty = cells[row] is None or not str(cells[row]).strip()
            fault = "the label is empty" if empty else f"label {shown_number(cells[row])} is unknown"
            advice = task.label_advice(cells[row], suggest=not (empty or problems.full))
            problems.add(where(row), f"{fault}; {advice}{hint}")
    return [label for label in labels if label is not None]


def _shift_hint(labels: set[int | None], task: TableTask) -> str:
    numbers = {label for label in labels if label is not None}
    if len(numbers) > 1 and not numbers <= task.labels.keys():
        for step, mend in ((1, "add 1 to"), (-1, "subtract 1 from")):
            if all(number + step in task.labels for number in numbers):
                return f" (the labels look shifted by one: {mend} each)"
    return ""
