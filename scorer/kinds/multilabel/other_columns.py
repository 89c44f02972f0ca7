"""The columns beside a table's column of labels, any of which might change what its rows say."""

import re
from collections.abc import Sequence
from contextlib import suppress

from scorer.kinds.multilabel.cells import listed_labels, probability
from scorer.kinds.table_task import MultilabelTask
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError

# The first two say what they hold. A row's score or value may be anything, unless the table is long.
_PROBABILITY_COLUMNS = ("probability", "prob", "score", "value")
_LABELS_AGAIN = re.compile(r"|(label|pred)\w*")
_MOST_UNREAD = 20
_BETWEEN_VALUES = re.compile(r"[\s;|,\[\]()]+")


class ListedRows:
    """Each row's labels, as its column of labels alone gives them."""

    def __init__(self, task: MultilabelTask, ids: Sequence[str], rows: list[list[int]]) -> None:
        self._task, self._rows, self._ids = task, rows, [*map(row_id, ids)]
        self.single = all(len(labels) < 2 for labels in rows)
        # Only an id that has several rows shows that a table is long.
        self.is_long = self.single and len({*self._ids}) < len(self._ids)

    def is_cut_at(self, name: str) -> bool:
        return self.single and name in _PROBABILITY_COLUMNS[: None if self.is_long else 2]

    def doubt(self, name: str, cells: Sequence[str], *, gold: bool, chosen: bool) -> str:
        """Why this column gives the table a second reading, if it does.

        `chosen` says that the task file names the column of labels, which settles the lesser doubts.
        """
        listed = self._as_labels(name, cells)
        if listed == [{*labels} for labels in self._rows]:
            return ""
        unexplained = self.single and name in _PROBABILITY_COLUMNS and not all(map(self._is_high, cells))
        if unexplained or (self.is_long and (self._varies(cells) or self._would_cut(cells))):
            return (
                "may say whether each row's label applies; if it does, name it probability "
                "and fill it with numbers from 0 to 1, and otherwise remove it"
            )
        settle = "remove it" + (", or else name the labels' column as label_column" if gold else "")
        if not chosen and self._would_cut(cells):
            return f"may say whether a row's labels apply; list only those that do, and {settle}"
        if not chosen and any(more - {*labels} for labels, more in zip(self._rows, listed, strict=False)):
            return f"holds labels too; list all of a row's labels in one cell, and {settle}"
        return ""

    def _is_high(self, cell: str) -> bool:
        with suppress(InputError):
            return probability(cell) > self._task.threshold
        return False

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

    def _as_labels(self, name: str, cells: Sequence[str]) -> list[set[int]]:
        """Each cell's labels, if most cells hold some. A full column of numbers may be any count."""
        takes_numbers = self._task.names_only or _LABELS_AGAIN.fullmatch(name) or "" in cells
        listed: dict[str, set[int]] = {}
        unread = 0
        for cell in dict.fromkeys(cells):
            with suppress(InputError):
                if takes_numbers or any(map(str.isalpha, cell)) or not cell:
                    listed[cell] = {*listed_labels(cell, self._task, suggest=False)}
            unread += cell not in listed
            if unread > len(listed) + _MOST_UNREAD:
                break
        return [listed.get(cell, set()) for cell in cells] if len(listed) >= unread else []
