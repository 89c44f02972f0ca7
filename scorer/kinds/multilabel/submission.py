"""Multi-label submissions: reading and checking them against the test ids, and writing them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scorer.core.counts import Ints
from scorer.kinds.multilabel.cells import known_labels, listed_labels, probability
from scorer.kinds.multilabel.tables import LabelSetReader
from scorer.kinds.samples import sample_ids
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
        mend = None if found.may_be_long else "give every id a row, even one with no labels"
        self._check_ids(ids, source.name, found.table.where, problems, mend=mend)
        problems.raise_any()
        if missing := self._missing(ids):
            warnings.append(
                f"{source.name}: no row for {plural(len(missing), 'id')} ({some(missing)}), "
                "which count as having no labels; check that the file is for this split"
            )
        return self._predictions(ids, found.labels, warnings)

    def accept(self, predictions: Any) -> MultilabelPredictions:
        ids = self._ids_in(predictions, "a list of labels")
        problems = Problems()
        self._check_ids(ids, "predictions", lambda row: "predictions", problems, mend="give [] for no labels")
        labels = []
        for name, answer in zip(ids, predictions.values(), strict=True):
            try:
                labels.append(self._labels_in(answer, suggest=not problems.full))
            except InputError as error:
                problems.add(f"id {shown(name)}", str(error))
        problems.raise_any()
        return self._predictions(ids, labels, [])

    def sample(self) -> Source:
        labels = [*map(self.task.written, self.task.labels)][:2]
        text = multilabel_submission(sample_ids(self.ids), [labels] * len(self.ids))
        return Source("sample.csv", text.encode())

    def _labels_in(self, answer: Any, *, suggest: bool) -> list[int]:
        answer = answer.tolist() if hasattr(answer, "tolist") else answer
        if isinstance(answer, str):
            return listed_labels(answer, self.task, suggest=suggest)
        if isinstance(answer, Mapping):
            answer = [label for label, value in answer.items() if probability(value) > self.task.threshold]
        return known_labels(answer if isinstance(answer, Iterable) else [answer], self.task, suggest=suggest)

    def _predictions(
        self, ids: list[str], labels: list[list[int]], warnings: list[str]
    ) -> MultilabelPredictions:
        if not any(labels):
            warnings.append(f"No labels in any of {plural(len(ids), 'row')}: all gold labels count as misses")
        cells = cells_of(self.task, zip((self._rows[name] for name in ids), labels, strict=True))
        return MultilabelPredictions(cells, warnings)


def multilabel_submission(ids: Sequence[str], labels: Sequence[Iterable[int | str]]) -> str:
    """The text of a submission file. `labels` are as `Task.written` gives them."""
    return table_text(["Id", "Predicted"], zip(ids, (";".join(map(str, own)) for own in labels), strict=True))
