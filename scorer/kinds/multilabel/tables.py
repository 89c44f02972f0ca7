"""A multi-label table of any layout, as one row for each id: gold, training data or a submission."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from scorer.kinds.cohorts import CohortColumns
from scorer.kinds.labels.rows import is_bookkeeping, read_ids, text_columns
from scorer.kinds.multilabel.cells import is_on
from scorer.kinds.multilabel.layouts import ListLayout, find_layout
from scorer.kinds.multilabel.other_columns import ListedRows
from scorer.kinds.own_formats import as_table
from scorer.kinds.table_task import MultilabelTask, id_columns
from scorer.reading.files import Source
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, Problems, shown_name
from scorer.reading.tables import Roles, Table, column_name, header_name, table_rows

MAX_PREDICTED_LABELS = 5_000_000
MAX_LIST_COLUMNS = 50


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
        source = as_table(source, task)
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
        table = Table(source.name, {role: [] for role in indices}, [], unit=source.unit)
        rows: list[list[int]] = []
        others: dict[int, list[str]] = {index: [] for index in self._other_columns(indices)}
        if not self._gold and isinstance(self._layout, ListLayout) and width > MAX_LIST_COLUMNS:
            raise InputError(
                f"{source.name}: over the limit of {MAX_LIST_COLUMNS} columns beside a column of labels"
            )
        total = 0
        for line, cells in table_rows(
            source, self._header, problems, limited=not self._gold, warnings=table.warnings
        ):
            cells += [""] * (width - len(cells))
            table.lines.append(line)
            for role, index in indices.items():
                table.columns[role].append(cells[index])
            for index, own in others.items():
                own.append(cells[index])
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
        may_be_long = False
        if isinstance(self._layout, ListLayout):
            listed = ListedRows(self._task, table.columns.get("id", ()), rows)
            may_be_long = listed.single and "id" in indices
            named = [(self._names[index], cells) for index, cells in others.items()]
            rows = self._applied(listed, rows, named, table, problems, chosen=self._layout.chosen)
        if may_be_long:
            table, rows = _by_id(table, rows, problems)
        return LabelSets(table, read_ids(table, problems), rows, may_be_long)

    def _other_columns(self, roles: dict[str, int]) -> list[int]:
        """A column for each label says all that there is to say, but one column of labels may not."""
        if not isinstance(self._layout, ListLayout):
            return []
        texts = {*map(header_name, text_columns(self._task))}
        known = {*roles.values(), *self._layout.indices}
        names = enumerate(self._names)
        # pandas leaves its first column unnamed. Any other column without a name may hold anything.
        return [
            index
            for index, name in names
            if index not in known and name not in texts and (not is_bookkeeping(name) or (index and not name))
        ]

    def _applied(
        self,
        listed: ListedRows,
        rows: list[list[int]],
        others: list[tuple[str, list[str]]],
        table: Table,
        problems: Problems,
        *,
        chosen: bool,
    ) -> list[list[int]]:
        """The rows' labels, cut at a long table's probabilities. Any other doubtful column is a problem."""
        cut = next((cells for name, cells in others if listed.is_cut_at(name)), None)
        for name, cells in others:
            if cells is cut:
                continue
            if doubt := listed.doubt(name, cells, gold=self._gold, chosen=chosen):
                title = shown_name(name) if name else "without a name"
                problems.add(table.name, f"the column {title} {doubt}")
        kept = list(rows)
        for row, cell in enumerate(cut or ()):
            try:
                if rows[row] and not is_on(cell, self._task.threshold, gold=self._gold):
                    kept[row] = []
            except InputError as error:
                problems.add(table.where(row), str(error))
        if kept != rows and not listed.is_long:
            table.warnings.append(
                f"{table.name}: a row whose probability is not above the threshold has no label"
            )
        return kept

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
                table.where(row), f"only the label may differ from {table.place(own)}, which has this id"
            )
    columns = {role: [cells[row] for row in labels] for role, cells in table.columns.items()}
    merged = replace(table, columns=columns, lines=[table.lines[row] for row in labels])
    return merged, [sorted(own) for own in labels.values()]
