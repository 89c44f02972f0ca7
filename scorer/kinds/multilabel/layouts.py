"""Which of the three layouts a table has, and how a row of it gives labels."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from scorer.core.task import folded
from scorer.kinds.labels.rows import only_other_column
from scorer.kinds.multilabel.cells import is_on, listed_labels
from scorer.kinds.table_task import MultilabelTask, id_columns
from scorer.reading.files import Source
from scorer.reading.problems import SHOWN_PROBLEMS, InputError, plural, some
from scorer.reading.tables import Header, MissingColumnError, find_header, header_name

_PREDICTION_COLUMNS = ("predicted", "prediction", "predictions")
_LIST_COLUMNS = ("labels", "label", "target", *_PREDICTION_COLUMNS)
# Beside one of these, a column named `labels` may hold either the gold or the predictions.
_RIVAL = re.compile("(y_?)?(pred|hat$|true$)|(gold|truth|guess|output|hypothesis)")


class WideLayout:
    """A column for each label."""

    def __init__(self, task: MultilabelTask, indices: dict[int, int], *, gold: bool) -> None:
        self.indices = set(indices.values())
        self._columns = sorted(indices.items())
        self._threshold = task.threshold
        self._gold = gold

    def labels(self, cells: Sequence[str]) -> list[int]:
        return [
            label
            for label, index in self._columns
            if cells[index] != "0" and is_on(cells[index], self._threshold, gold=self._gold)
        ]


class ListLayout:
    """One column of labels: a list in each cell, or a row for each id and label."""

    def __init__(self, task: MultilabelTask, index: int, *, chosen: bool) -> None:
        self.indices = {index}
        # Whether the task file names this column.
        self.chosen = chosen
        self._task, self._index, self._faults = task, index, 0
        self._listed = lru_cache(maxsize=100_000)(self._read)

    def labels(self, cells: Sequence[str]) -> list[int]:
        return self._listed(cells[self._index])

    def _read(self, cell: str) -> list[int]:
        try:
            return listed_labels(cell, self._task, suggest=self._faults < SHOWN_PROBLEMS)
        except InputError:
            self._faults += 1
            raise


def find_layout(
    source: Source, task: MultilabelTask, *, gold: bool
) -> tuple[Header, WideLayout | ListLayout]:
    own = header_name(task.label_column if gold else task.prediction_column)
    usual = [*filter(None, (own, header_name(task.label_column))), *_LIST_COLUMNS]
    by_name = {header_name(name): label for label, name in task.labels.items()}
    only = [] if gold else only_other_column(source, task)
    try:
        header = find_header(source, {"labels": [*usual, *by_name, *map(str, task.labels), *only]})
    except MissingColumnError:
        raise _no_layout(source, task, list(task.labels)) from None
    by_spelling = {folded(name): label for name, label in by_name.items()}
    named = [by_spelling.get(folded(name), task.label_id(name)) for name in header.names]
    indices = {
        label: index for index, label in enumerate(named) if label is not None and label in task.labels
    }
    others = [name for name, label in zip(header.names, named, strict=True) if label not in indices]
    chosen = bool(own) and own in others
    lists = [name for name in others if name in ([own] if chosen else [*usual, *only])]
    rivals = [
        match[0] for name in others if not chosen and name not in lists and (match := _RIVAL.match(name))
    ]
    wide = len(indices) == len(task.labels) and not chosen
    if len(lists) + wide > 1 or (lists and rivals):
        candidates = [*lists, *rivals]
        mend = "name the gold's as label_column in the task file" if gold else "keep only the predictions"
        raise InputError(
            f"{source.name}: more than one column could hold the labels "
            f"({some(candidates + ['a column for each label'] * wide)}); {mend}"
        )
    if lists:
        return header, ListLayout(task, header.names.index(lists[0]), chosen=chosen)
    if not wide:
        raise _no_layout(source, task, [label for label in task.labels if label not in indices])
    times = Counter(named)
    if twice := [task.labels[label] for label in indices if times[label] > 1]:
        raise InputError(f"{source.name}: two columns stand for {some(twice)}; keep one")
    return header, WideLayout(task, indices, gold=gold)


def _no_layout(source: Source, task: MultilabelTask, absent: list[int]) -> InputError:
    fault = f"no column for {plural(len(absent), 'label')} ({some([task.labels[label] for label in absent])})"
    try:
        find_header(source, {"id": id_columns(task)})
    except MissingColumnError:
        fault = f"the header line is missing, or has {fault}"
    return InputError(
        f"{source.name}: {fault}; give every label a column, "
        f"or list each row's labels in one column named {task.label_column or 'labels'}"
    )
