"""Multi-label gold, and the counts behind its F1 averages, which are scikit-learn's."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from scorer.core.answers import AnswerSets
from scorer.core.counts import (
    OUTCOMES,
    Columns,
    Entries,
    Floats,
    entries_of,
    precision_recall_f1,
    ratio,
)
from scorer.core.gold import Cohort
from scorer.core.metrics import (
    MACRO_F1,
    MICRO_F1,
    PRECISION,
    RECALL,
    WEIGHTED_F1,
    Metric,
    hide_equal_averages,
)
from scorer.kinds.multilabel.submission import MultilabelInputs, MultilabelPredictions, cells_of
from scorer.kinds.table_task import MultilabelTask
from scorer.kinds.tabular import TableGold
from scorer.reading.problems import plural

SAMPLES_F1 = Metric("samples_f1", "Samples F1")
METRICS = {
    MICRO_F1: "A row may have several labels. Micro-F1 pools the labels of all rows.",
    MACRO_F1: "A row may have several labels. Macro-F1 is the mean of all the labels' F1.",
    WEIGHTED_F1: "A row may have several labels. Weighted F1 weights each label's F1 by its number of rows.",
    SAMPLES_F1: "A row may have several labels. Samples F1 is the mean of the rows' own F1.",
}


class MultilabelGold(TableGold[MultilabelPredictions]):
    task: MultilabelTask
    inputs: MultilabelInputs
    file_format = (
        "a CSV, TSV or JSON table with an id column, and a list of labels, a column for each label, "
        "or a row for each label"
    )

    def __init__(
        self,
        task: MultilabelTask,
        ids: list[str],
        labels: Sequence[Sequence[int]],
        cohort: Cohort | None = None,
    ) -> None:
        super().__init__(MultilabelInputs(task, ids), cohort or Cohort())
        self.labels = [sorted(set(own)) for own in labels]
        self.cells = cells_of(task, enumerate(labels))
        self.true_answers = self.answer_sets(MultilabelPredictions(self.cells, []))
        self.columns = Columns.for_labels(len(task.labels), row_f1=1, rows=1)
        self.headline = task.metric
        averaged = task.scored_labels or tuple(task.labels)
        self._is_averaged = np.isin(list(task.labels), averaged)
        self.metrics = [*hide_equal_averages(METRICS, task.metric, len(averaged)), PRECISION, RECALL]
        self.explanation = next(text for metric, text in METRICS.items() if metric.name == task.metric)
        for warning in self._ceilings():
            self.warn(warning)

    def answer_sets(self, predictions: MultilabelPredictions) -> AnswerSets[None]:
        width, cells = len(self.task.labels), predictions.cells
        if self.released_rows is not None:
            own = np.full(len(self.inputs.ids), -1)
            own[self.released_rows] = np.arange(len(self.ids))
            rows, indices = own[cells // width], cells % width
            cells = np.sort((rows * width + indices)[rows >= 0])
        return AnswerSets(len(self.ids), width, cells)

    def count_blocks(self, answers: AnswerSets[None]) -> dict[str, Entries]:
        blocks = super().count_blocks(answers)
        row_f1 = precision_recall_f1(*(self._in_each_row(blocks[name]) for name in OUTCOMES))[2]
        return blocks | {"row_f1": entries_of(row_f1), "rows": entries_of(np.ones(len(self.ids)))}

    def figures(self, totals: Floats) -> dict[str, Floats]:
        row_f1, rows = (self.columns.take(totals, name)[..., 0] for name in ("row_f1", "rows"))
        return super().figures(totals) | {"samples_f1": ratio(row_f1, rows)}

    @property
    def counts_absent_labels(self) -> bool:
        return True

    def answers(self) -> Any:
        return self.labels

    def labels_by_item(self) -> list[list[int]]:
        return self.labels

    def unusual_rules(self) -> dict[str, Any]:
        return super().unusual_rules() | {"threshold": float(self.task.threshold)}

    def _in_each_row(self, entries: Entries) -> Floats:
        rows, indices, _ = entries
        return np.bincount(rows, self._is_averaged[indices], len(self.ids)).astype(np.float64)

    def _ceilings(self) -> Iterator[str]:
        """Why even a perfect submission would score under 1."""
        rows, indices, _ = entries = self.true_answers.entries(self.true_answers.sizes)
        unused = len(np.setdiff1d(np.flatnonzero(self._is_averaged), indices[self.scored[rows]]))
        if unused and self.headline == MACRO_F1.name:
            yield (
                f"No row has {plural(unused, 'label')}, each of which counts as 0 in macro-F1, "
                "as in scikit-learn; to leave them out, list the others as scored_labels"
            )
        empty = int(((self._in_each_row(entries) == 0) & self.scored).sum())
        if empty and self.headline == SAMPLES_F1.name:
            yield f"{plural(empty, 'row')} without a label will count as 0 in samples F1, as in scikit-learn"
