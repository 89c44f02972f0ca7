"""Label gold, and the counts behind accuracy and F1."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from scorer.core.answers import AnswerSets
from scorer.core.counts import Columns, Floats, Ints, ratio
from scorer.core.gold import Cohort, Groups
from scorer.core.metrics import (
    MACRO_F1,
    MACRO_PRECISION,
    MACRO_RECALL,
    MICRO_F1,
    PRECISION,
    RECALL,
    WEIGHTED_F1,
    Metric,
    hide_equal_averages,
)
from scorer.kinds.labels.gold_table import read_gold_table
from scorer.kinds.labels.submission import LabelInputs, LabelPredictions
from scorer.kinds.table_task import TableTask
from scorer.kinds.tabular import TableGold
from scorer.reading.files import Source

V = TypeVar("V", bound=np.generic)
METRICS = {
    MACRO_F1: "Macro-F1 is the mean of the classes' F1, so a rare class counts as much as a common one.",
    Metric("accuracy", "Accuracy"): "Accuracy is the share of rows that get the right class.",
    WEIGHTED_F1: "Weighted F1 is the mean of the classes' F1, each weighted by its number of rows.",
    MICRO_F1: "Micro-F1 pools the hits, false alarms and misses of the classes.",
}


class LabelGold(TableGold[LabelPredictions]):
    inputs: LabelInputs
    one_answer = True
    file_format = "a CSV, TSV or JSON table with the columns Id and Predicted"

    def __init__(
        self,
        task: TableTask,
        ids: list[str],
        labels: Sequence[int],
        patients: Sequence[str] | None = None,
        usage: Sequence[str] | None = None,
        groups: Groups | None = None,
        warnings: Sequence[str] = (),
    ) -> None:
        super().__init__(LabelInputs(task, ids), Cohort(patients, usage, groups or {}, warnings))
        self.labels = list(labels)
        self.classes: Ints = np.array([task.positions[label] for label in labels])
        self.true_answers = self.answer_sets(LabelPredictions(self.classes, None, []))
        self.columns = Columns.for_labels(len(task.labels))
        self.headline = task.metric
        # Over every label, micro-F1 is the accuracy.
        offered = (
            each for each in METRICS if each != MICRO_F1 or task.scored_labels or task.metric == each.name
        )
        averaged = len(task.scored_labels or task.labels)
        pooled = averaged == 1 or (task.metric == MICRO_F1.name and bool(task.scored_labels))
        details = (PRECISION, RECALL) if pooled else (MACRO_PRECISION, MACRO_RECALL)
        self.metrics = [*hide_equal_averages(offered, task.metric, averaged), *details]
        self.explanation = next(text for metric, text in METRICS.items() if metric.name == task.metric)

    @classmethod
    def read(cls, task: TableTask, source: Source, group_columns: Sequence[str] = ()) -> "LabelGold":
        ids, labels, cohort, numbered = read_gold_table(task, source, group_columns)
        gold = cls(task, ids, labels, **vars(cohort))
        gold.numbered = numbered
        return gold

    def own(self, values: NDArray[V]) -> NDArray[V]:
        """Of a value for each of the inputs' rows, those of the gold's."""
        return values if self.released_rows is None else values[self.released_rows]

    def answer_sets(self, predictions: LabelPredictions) -> AnswerSets[None]:
        rows, classes = len(self.ids), len(self.task.labels)
        return AnswerSets(rows, classes, np.arange(rows) * classes + self.own(predictions.classes))

    def figures(self, totals: Floats) -> dict[str, Floats]:
        tp, _, fn = self.outcomes(totals)
        return super().figures(totals) | {"accuracy": ratio(tp.sum(axis=-1), (tp + fn).sum(axis=-1))}

    def confusion(self, predictions: LabelPredictions) -> Counter[tuple[int, int]]:
        """How many scored rows have each pair of gold and predicted positions among the labels."""
        return Counter(
            zip(
                *(side[self.scored].tolist() for side in (self.classes, self.own(predictions.classes))),
                strict=True,
            )
        )

    def answers(self) -> Any:
        return self.labels

    def labels_by_item(self) -> list[list[int]]:
        return [[label] for label in self.labels]
