"""The columns of a gold table that say whose each item is, its part and its subgroups."""

import re
from collections.abc import Sequence

import numpy as np

from scorer.core.counts import Mask
from scorer.core.gold import IGNORED, PRIVATE, PUBLIC, Cohort
from scorer.kinds.labels.rows import PATIENT_COLUMNS
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, Problems, plural
from scorer.reading.tables import Table, header_name
from scorer.reading.unicode import normalised

MAX_GROUPS = 100
MAX_GROUP_NAME = 200
_PARTS = {PUBLIC, PRIVATE, IGNORED}
# By name as well as by content, since a column of insurers also says public and private.
_USAGE_LIKE = re.compile(
    r"(^|_)(split|part|partition|subset|set|usage|phase|(leader)?board|lb|visibility)($|_)"
)
_PART_FLAG = re.compile(r"(is_?)?(public|private)")
_MOST_LOOKALIKES = 10


class CohortColumns:
    """Found from a header's names and the columns that `--group_column` asks for."""

    def __init__(self, header: Sequence[str], group_columns: Sequence[str]) -> None:
        found = {name.removeprefix("group_"): name for name in header if name.split("_")[0] == "group"}
        self._asked = {header_name(name).removeprefix("group_"): name for name in group_columns}
        self._dimensions = found | self._asked
        # The roles to read the table with.
        self.required = {f"{dimension} group": [name] for dimension, name in self._dimensions.items()}
        usual = {"usage": ["usage"], "patient": PATIENT_COLUMNS}
        self.optional = {role: [name for name in names if name in header] for role, names in usual.items()}
        like = [name for name in header if _USAGE_LIKE.search(name) or _PART_FLAG.fullmatch(name)]
        like = [] if "usage" in header else like[:_MOST_LOOKALIKES]
        self._like_usage = {f"{name} column": name for name in like if header.count(name) == 1}
        self.optional |= {role: [name] for role, name in self._like_usage.items()}

    def read(self, table: Table, ids: Sequence[str], order: list[int], problems: Problems) -> Cohort:
        """The cohort of the table's rows, taken in this order. It raises any problem, earlier ones too."""
        warnings = [*table.warnings]
        usage = _read_usage(table, self._usage_cells(table, warnings), problems)
        problems.raise_any()
        patients = table.columns.get("patient", ids)
        groups = {}
        for name in sorted(self._dimensions):
            try:
                groups[name] = _read_groups(table, name, order, warnings)
            except InputError as error:
                if name in self._asked:
                    raise
                warnings.append(f"{error}. It is left out")
        return Cohort(
            [row_id(patients[row]) or f"row {ids[row]}" for row in order],
            [usage[row] for row in order],
            groups,
            warnings,
        )

    def _usage_cells(self, table: Table, warnings: list[str]) -> list[str]:
        """Parts under another heading must not pass unseen: a live board would score the private rows."""
        for role, name in self._like_usage.items():
            values = {cell.strip().capitalize() for cell in table.columns[role]}
            if values <= _PARTS and len(self._like_usage) == 1:
                warnings.append(
                    f"{table.name}: the {name} column is read as Usage, which marks the private rows"
                )
                return table.columns[role]
            if _PART_FLAG.fullmatch(name) or any("private" in value.lower() for value in values):
                warnings.append(
                    f"{table.name}: every row is public; if the {name} column marks private rows, "
                    f"name it Usage and write {PUBLIC}, {PRIVATE} or {IGNORED} in it"
                )
        return table.columns.get("usage", [PUBLIC] * len(table.lines))


def id_order(ids: Sequence[str]) -> list[int]:
    """Rows by id, so that the order of a file's rows changes neither the digest nor a resample."""
    return sorted(range(len(ids)), key=lambda row: (len(ids[row]), ids[row]))


def _read_usage(table: Table, cells: list[str], problems: Problems) -> list[str]:
    usage = [cell.strip().capitalize() for cell in cells]
    for row, part in enumerate(usage):
        if part not in _PARTS:
            problems.add(table.where(row), f"Usage must be {PUBLIC}, {PRIVATE} or {IGNORED}")
    if set(usage) == {IGNORED}:
        problems.add(table.name, f"every row is {IGNORED}, so there is no gold to score")
    return usage


def _read_groups(table: Table, dimension: str, order: list[int], warnings: list[str]) -> dict[str, Mask]:
    column = table.columns[f"{dimension} group"]
    cells = [normalised(row_id(column[row]), what=f"{table.name}: a value of {dimension}") for row in order]
    spellings = {cell.casefold(): cell for cell in sorted(set(cells), reverse=True) if cell}
    if not 0 < len(spellings) <= MAX_GROUPS:
        raise InputError(
            f"{table.name}: group column {dimension} has {len(spellings):,} values; use 1 to {MAX_GROUPS}"
        )
    if max(map(len, spellings)) > MAX_GROUP_NAME:
        raise InputError(
            f"{table.name}: group column {dimension} has a value "
            f"over the limit of {MAX_GROUP_NAME} characters"
        )
    if blank := cells.count(""):
        warnings.append(f"{table.name}: no {dimension}, so no such group, for {plural(blank, 'row')}")
    numbers = {key: number for number, key in enumerate(spellings)}
    members = np.array([numbers.get(cell.casefold(), -1) for cell in cells])
    return {name: members == numbers[key] for key, name in sorted(spellings.items())}
