"""The keys of the tasks whose items are the rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from scorer.core.kind import TaskKey
from scorer.core.task import Task
from scorer.reading.numbers import is_rounded
from scorer.reading.tables import header_name

NAMES = TaskKey(
    "a list of different names in quotes",
    lambda value: (
        isinstance(value, list)
        and all(isinstance(name, str) and name.strip() for name in value)
        and 0 < len(value) == len({*map(header_name, value)})
    ),
)


@dataclass(frozen=True)
class TableTask(Task):
    # Empty means one of the usual names.
    text_column: str = ""
    label_column: str = ""
    prediction_column: str = ""
    # Of a table that has no header.
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class MultilabelTask(TableTask):
    metric: str = "micro_f1"
    # A row has each label whose probability is above this.
    threshold: float = 0.5


def id_columns(task: Task) -> Sequence[str]:
    """`Id` stays possible, since the kit writes it in submissions and exports."""
    return [task.id_column, "Id"] if task.id_column else ["Id"]


def id_fault(cell: str, name: str) -> str | None:
    """Why a cell cannot be an id. `name` is what it was read as."""
    if not name:
        return "the id is empty; fill it in"
    if is_rounded(cell):
        return "a spreadsheet or a float has rounded this id; keep ids as text"
    return None


def headless_layouts(
    task: Task, columns: tuple[str, ...], answers: Sequence[str]
) -> tuple[tuple[str, ...], ...]:
    """A table without a header has all the task's columns, or only those of ids and answers."""
    needed = {*map(header_name, (*id_columns(task), *answers))}
    short = tuple(name for name in columns if header_name(name) in needed)
    return tuple(layout for layout in (columns, short if len(short) > 1 else ()) if layout)
