"""Which of the three layouts a table has, and how a row of it gives labels."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from scorer.core.task import folded
from scorer.kinds.multilabel.cells import listed_labels, probability
from scorer.kinds.table_task import MultilabelTask
from scorer.reading.files import Source
from scorer.reading.numbers import whole_number
from scorer.reading.problems import InputError, plural, some
from scorer.reading.tables import Header, MissingColumnError, column_name, find_header, header_name

_PREDICTION_COLUMNS = ("predicted", "prediction", "predictions")
_LIST_COLUMNS = ("labels", "label", "target", *_PREDICTION_COLUMNS)
_PROBABILITY_COLUMNS = ("probability", "prob", "score", "value")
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
            if cells[index] != "0" and _is_on(cells[index], self._threshold, self._gold)
        ]


class ListLayout:
    """One column of labels: a list in each cell, or a row for each id and label, perhaps with a score."""

    def __init__(
        self, task: MultilabelTask, index: int, probability_index: int | None, *, gold: bool
    ) -> None:
        self.indices = {index}
        self._index, self._probability_index = index, probability_index
        self._listed = lru_cache(maxsize=100_000)(lambda cell: listed_labels(cell, task))
        self._threshold = task.threshold
        self._gold = gold

    def labels(self, cells: Sequence[str]) -> list[int]:
        labels = self._listed(cells[self._index])
        if self._probability_index is None or not labels:
            return labels
        return labels if _is_on(cells[self._probability_index], self._threshold, self._gold) else []


def find_layout(
    source: Source, task: MultilabelTask, *, gold: bool
) -> tuple[Header, WideLayout | ListLayout]:
    own = [header_name(task.label_column)] if task.label_column else []
    by_name = {header_name(name): label for label, name in task.labels.items()}
    try:
        header = find_header(source, {"labels": [*own, *_LIST_COLUMNS, *by_name, *map(str, task.labels)]})
    except MissingColumnError:
        raise _no_layout(source, task, list(task.labels)) from None
    by_spelling = {folded(name): label for name, label in by_name.items()}
    named = [by_spelling.get(folded(name), whole_number(name)) for name in header.names]
    indices = {
        label: index for index, label in enumerate(named) if label is not None and label in task.labels
    }
    others = [name for name, label in zip(header.names, named, strict=True) if label not in indices]
    chosen = gold and bool(own) and own[0] in others
    lists = [name for name in others if name in (own if chosen else [*own, *_LIST_COLUMNS])]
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
        cut = column_name(others, _PROBABILITY_COLUMNS)
        return header, ListLayout(
            task, header.names.index(lists[0]), header.names.index(cut) if cut else None, gold=gold
        )
    if not wide:
        raise _no_layout(source, task, [label for label in task.labels if label not in indices])
    times = Counter(named)
    if twice := [task.labels[label] for label in indices if times[label] > 1]:
        raise InputError(f"{source.name}: two columns stand for {some(twice)}; keep one")
    return header, WideLayout(task, indices, gold=gold)


def _no_layout(source: Source, task: MultilabelTask, absent: list[int]) -> InputError:
    return InputError(
        f"{source.name}: no column for {plural(len(absent), 'label')} "
        f"({some([task.labels[label] for label in absent])}); give every label a column, "
        f"or list each row's labels in one column named {task.label_column or 'labels'}"
    )


def _is_on(cell: str, threshold: float, gold: bool) -> bool:
    value = probability(cell)
    if gold and value not in (0, 1):
        raise InputError("a value is neither 0 nor 1; gold cannot hold probabilities")
    return value > threshold
