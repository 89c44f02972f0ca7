"""The columns beside a table's column of labels, any of which might change what its rows say."""

import re
from collections.abc import Sequence

from scorer.kinds.multilabel.cells import listed_labels, probability
from scorer.kinds.table_task import MultilabelTask
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError

PROBABILITY_COLUMNS = ("probability", "prob", "score", "value")
_BETWEEN_VALUES = re.compile(r"[\s;|,\[\]()]+")


class ListedRows:
    """Each row's labels, as its column of labels alone gives them."""

    def __init__(self, task: MultilabelTask, ids: Sequence[str], rows: list[list[int]]) -> None:
        self._task, self._rows, self._ids = task, rows, [*map(row_id, ids)]
        self.single = all(len(labels) < 2 for labels in rows)
        # Only an id that has several rows shows that a table is long.
        self.is_long = self.single and len({*self._ids}) < len(self._ids)

    def doubt(self, name: str, cells: Sequence[str], *, gold: bool, chosen: bool) -> str:
        """Why this column gives the table a second reading, if it does.

        `chosen` says that the task file names the column of labels. That settles all but a long table.
        """
        if self.is_long and (self._varies(cells) or self._would_cut(cells)):
            return (
                "may say whether each row's label applies; if it does, name it probability "
                "and fill it with numbers from 0 to 1, and otherwise remove it"
            )
        key = "label_column" if gold else "prediction_column"
        settle = f"remove it, or name the column of labels as {key} in the task file"
        if not chosen and self._would_cut(cells):
            return f"may say whether a row's labels apply; list only those that do, and then {settle}"
        if not chosen and name not in PROBABILITY_COLUMNS and self._adds_labels(cells):
            return f"holds labels too; list all of a row's labels in one cell, and then {settle}"
        return ""

    def _varies(self, cells: Sequence[str]) -> bool:
        first: dict[str, str] = {}
        filled = ((name, cell.strip()) for name, cell in zip(self._ids, cells, strict=True) if cell.strip())
        return any(first.setdefault(name, cell) != cell for name, cell in filled)

    def _would_cut(self, cells: Sequence[str]) -> bool:
        """Whether the column has a probability for each listed label, and one of them is too low."""
        low = False
        for labels, cell in zip(self._rows, cells, strict=True):
            if not labels:
                continue
            written = [*filter(None, _BETWEEN_VALUES.split(cell))]
            written = [cell] if len(labels) == 1 < len(written) else written  # It may have a decimal comma.
            if len(written) != len(labels):
                return False
            try:
                low |= min(map(probability, written)) <= self._task.threshold
            except InputError:
                return False
        return low

    def _adds_labels(self, cells: Sequence[str]) -> bool:
        try:
            listed = {
                cell: {*listed_labels(cell, self._task, suggest=False)} for cell in dict.fromkeys(cells)
            }
        except InputError:
            return False
        return any(not listed[cell] <= {*labels} for labels, cell in zip(self._rows, cells, strict=True))
