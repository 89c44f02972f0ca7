"""A multi-label table of any layout, as one row for each id: gold, training data or a submission."""

from collections.abc import Sequence
from dataclasses import dataclass

from scorer.kinds.cohorts import CohortColumns
from scorer.kinds.labels.rows import id_columns, read_ids
from scorer.kinds.multilabel.layouts import ListLayout, find_layout
from scorer.kinds.table_task import MultilabelTask
from scorer.reading.files import Source
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, Problems
from scorer.reading.tables import Roles, Table, column_name, table_rows

MAX_PREDICTED_LABELS = 5_000_000


@dataclass(frozen=True, repr=False)
class LabelSets:
    """In the order of each id's first row. `table` holds that row's other columns."""

    table: Table
    ids: list[str]
    labels: list[list[int]]
    # No row has two labels, so the file may be long, and a long file has no row for an id without labels.
    may_be_long: bool


class LabelSetReader:
    def __init__(self, source: Source, task: MultilabelTask, *, gold: bool) -> None:
        self._source, self._task, self._gold = source, task, gold
        self._header, self._layout = find_layout(source, task, gold=gold)
        # A label may be named Patient or Text, so the labels' own columns fill no other role.
        self._names = [
            "" if index in self._layout.indices else name for index, name in enumerate(self._header.names)
        ]

    def cohort_columns(self, group_columns: Sequence[str]) -> CohortColumns:
        return CohortColumns(self._names, group_columns)

    def read(self, required: Roles, optional: Roles, problems: Problems) -> LabelSets:
        source, width = self._source, len(self._names)
        indices = self._indices(required, optional)
        table = Table(source.name, {role: [] for role in indices}, [])
        rows: list[list[int]] = []
        total = 0
        for line, cells in table_rows(
            source, self._header, problems, limited=not self._gold, warnings=table.warnings
        ):
            cells += [""] * (width - len(cells))
            table.lines.append(line)
            for role, index in indices.items():
                table.columns[role].append(cells[index])
            try:
                rows.append(self._layout.labels(cells))
            except InputError as error:
                problems.add(table.where(-1), str(error))
                rows.append([])
            total += len(rows[-1])
            if total > MAX_PREDICTED_LABELS and not self._gold:
                raise InputError(
                    f"{source.name}: over the limit of {MAX_PREDICTED_LABELS:,} predicted labels"
                )
        may_be_long = (
            isinstance(self._layout, ListLayout) and "id" in indices and all(len(row) < 2 for row in rows)
        )
        if may_be_long:
            table, rows = _by_id(table, rows, problems)
        return LabelSets(table, read_ids(table, problems), rows, may_be_long)

    def _indices(self, required: Roles, optional: Roles) -> dict[str, int]:
        ids = {"id": id_columns(self._task)}
        if self._task.id_column or not self._gold:
            required = {**ids, **required}
        indices = {}
        for role, names in {**ids, **optional, **required}.items():
            if name := column_name(self._names, names):
                if self._names.count(name) > 1:
                    raise InputError(f"{self._source.name}: two columns are named {name}; keep one")
                indices[role] = self._names.index(name)
            elif role in required:
                raise InputError(f"{self._source.name}: no {role} column; name one {' or '.join(names)}")
        return indices


def _by_id(table: Table, rows: list[list[int]], problems: Problems) -> tuple[Table, list[list[int]]]:
    first: dict[str, int] = {}
    labels: dict[int, set[int]] = {}
    others = [cells for role, cells in table.columns.items() if role != "id"]
    for row, name in enumerate(map(row_id, table.columns["id"])):
        own = first.setdefault(name, row)
        labels.setdefault(own, set()).update(rows[row])
        if any(cells[row].strip() not in ("", cells[own].strip()) for cells in others):
            problems.add(
                table.where(row), f"only the label may differ from line {table.lines[own]}, which has this id"
            )
    columns = {role: [cells[row] for row in labels] for role, cells in table.columns.items()}
    merged = Table(table.name, columns, [table.lines[row] for row in labels], table.warnings)
    return merged, [sorted(own) for own in labels.values()]
