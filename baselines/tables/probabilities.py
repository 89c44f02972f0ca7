"""Tables of probabilities, with a row for each id and a column for each label."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from scorer.cli.shared import warn
from scorer.core.counts import Floats
from scorer.kinds.labels.rows import read_ids
from scorer.kinds.table_task import TableTask, id_columns
from scorer.reading.files import Source
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, Problems, plural, shown_name, shown_number, some
from scorer.reading.tables import column_name, find_header, read_table, table_text


def probability_table(task: TableTask, ids: Sequence[str], pieces: Iterable[Floats]) -> str:
    cells = ([f"{value:.7g}" for value in row] for piece in pieces for row in piece.tolist())
    header = ["Id", *(str(task.written(label)) for label in task.labels)]
    return table_text(header, ([name, *row] for name, row in zip(ids, cells, strict=True)))


def read_probabilities(path: Path, task: TableTask) -> dict[str, Floats]:
    """Each id's probabilities, in the order of the task's labels."""
    source, ids = Source.read(path), {"id": id_columns(task)}
    header = find_header(source, ids).names
    labels = {
        str(label): [name] if task.names_only else [str(label), f"{label}.0", name]
        for label, name in task.labels.items()
    }
    if lacking := [names[0] for names in labels.values() if column_name(header, names) is None]:
        raise InputError(
            f"{path}: no column for {plural(len(lacking), 'label')} ({some(lacking)}); a table of "
            "probabilities has a column for each label, as `baselines predict --probabilities` writes it"
        )
    used = {column_name(header, names) for names in (ids | labels).values()}
    if others := [shown_name(name) for name in header if name and name not in used]:
        warn([f"{path}: not read, since no label has that name: {some(others)}"])
    table, problems = read_table(source, ids | labels), Problems()
    names = read_ids(table, problems)
    values = np.array([[*map(_number, table.columns[label])] for label in labels]).T
    for row, column in np.argwhere(~((values >= 0) & (values <= 1))).tolist():
        cell = table.columns[[*labels][column]][row]
        fault = f"{shown_number(cell)} is no probability" if cell.strip() else "a probability is missing"
        problems.add(table.where(row), f"{fault}; write numbers from 0 to 1, not logits or percentages")
        if problems.full:
            break
    problems.raise_any()
    return dict(zip(map(row_id, names), values, strict=True))


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return float("nan")
