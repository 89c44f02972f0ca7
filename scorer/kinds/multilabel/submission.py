"""Multi-label submissions: reading and checking them against the test ids, and writing them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scorer.core.counts import Ints
from scorer.kinds.multilabel.cells import known_labels, listed_labels, probability
from scorer.kinds.multilabel.tables import LabelSetReader
from scorer.kinds.table_task import MultilabelTask
from scorer.kinds.tabular import TableInputs
from scorer.reading.files import Source
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, Problems, plural, shown, some
from scorer.reading.tables import table_text


@dataclass(frozen=True, eq=False, repr=False)
class MultilabelPredictions:
    """`cells` are the sorted flat indices of the 1s in a matrix of rows by labels, which is never built."""

    cells: Ints
    warnings: list[str]


def cells_of(task: MultilabelTask, rows: Iterable[tuple[int, Iterable[int]]]) -> Ints:
    """From each row's number and its labels."""
    width, positions = len(task.labels), task.positions
    return np.unique(
        np.fromiter((row * width + positions[label] for row, own in rows for label in own), np.int64)
    )


class MultilabelInputs(TableInputs[MultilabelPredictions]):
    task: MultilabelTask

    def parse(self, source: Source) -> MultilabelPredictions:
        problems = Problems()
        found = LabelSetReader(source, self.task, gold=False).read({}, {}, problems)
        ids, warnings = [*map(row_id, found.ids)], found.table.warnings
        if missing := self._missing(ids):
            if not found.may_be_long:
                problems.add(source.name, f"{missing}; every id needs a row, even one with no labels")
            warnings.append(f"{source.name}: {missing}, which count as having no labels")
        return MultilabelPredictions(self._cells(ids, found.labels, found.table.where, problems), warnings)

    def accept(self, predictions: Any) -> MultilabelPredictions:
        ids = self._ids_in(predictions, "a list of labels")
        problems = Problems()
        if missing := self._missing(ids):
            problems.add("predictions", f"{missing}; give [] for no labels")
        labels = []
        for name, answer in zip(ids, predictions.values(), strict=True):
            try:
                labels.append(self._labels_in(answer))
            except InputError as error:
                problems.add(f"id {shown(name)}", str(error))
        problems.raise_any()
        return MultilabelPredictions(
            self._cells(ids, labels, lambda row: f"id {shown(ids[row])}", problems), []
        )

    def _labels_in(self, answer: Any) -> list[int]:
        answer = answer.tolist() if hasattr(answer, "tolist") else answer
        if isinstance(answer, str):
            return listed_labels(answer, self.task)
        if isinstance(answer, Mapping):
            answer = [label for label, value in answer.items() if probability(value) > self.task.threshold]
        return known_labels(answer if isinstance(answer, Iterable) else [answer], self.task)

    def _missing(self, ids: list[str]) -> str:
        given = set(ids)
        missing = [name for name in self._rows if name not in given]
        return f"no row for {plural(len(missing), 'id')} ({some(missing)})" if missing else ""

    def _cells(
        self, ids: list[str], labels: list[list[int]], where: Callable[[int], str], problems: Problems
    ) -> Ints:
        for row, name in enumerate(ids):
            if name and name not in self._rows:
                problems.add(where(row), f"id {shown(name)} is not in the test set; remove the row")
        problems.raise_any()
        return cells_of(self.task, zip((self._rows[name] for name in ids), labels, strict=True))


def multilabel_submission(ids: Sequence[str], labels: Sequence[Iterable[int]]) -> str:
    """The text of a submission file. `labels` are the task's own ids."""
    return table_text(["Id", "Predicted"], zip(ids, (";".join(map(str, own)) for own in labels), strict=True))
