"""Micro-F1 and macro-F1 over spans that are matched by their positions."""

from collections import defaultdict
from typing import Any

import numpy as np

from scorer.core.counts import OUTCOMES, Columns, Counts, Floats
from scorer.core.gold import Cohort, Marks
from scorer.core.metrics import MACRO_F1, MICRO_F1, PRECISION, RECALL, Metric, label_averages, without_twins
from scorer.core.task import Task
from scorer.kinds.spans.gold import Document, SpanGold
from scorer.kinds.spans.markup import Markup
from scorer.kinds.spans.matching import RULES
from scorer.kinds.spans.submission import SpanPredictions

METRICS = {
    MICRO_F1: "Micro-F1 pools the spans of all notes.",
    MACRO_F1: "Macro-F1 is the mean of the categories' F1, so a rare one counts as much as a common one.",
}
_DETAILS = (
    PRECISION,
    RECALL,
    Metric("macro_precision", "Macro precision", public=False),
    Metric("macro_recall", "Macro recall", public=False),
)


class PositionGold(SpanGold):
    def __init__(
        self, task: Task, documents: dict[str, Document], split: list[str] | None, cohort: Cohort
    ) -> None:
        super().__init__(task, documents, split, cohort)
        self._rule = RULES[task.match]
        self._offsets = [*map(_offsets_by_category, self.truth)]
        self.columns = Columns.for_labels(len(self.positions))
        self.headline = task.metric
        self.metrics = [*without_twins(METRICS, task.metric, len(self.positions)), *_DETAILS]
        average = next(text for metric, text in METRICS.items() if metric.name == task.metric)
        self.explanation = f"{self._rule.EXPLANATION} {self.category_rule} {average}"

    def count(self, predictions: SpanPredictions) -> Counts:
        cells = []
        for row, markup in enumerate(self.predicted(predictions)):
            in_gold, predicted = self._offsets[row], _offsets_by_category(markup)
            for category in in_gold.keys() | predicted.keys():
                ours, theirs = in_gold.get(category, set()), predicted.get(category, set())
                hits = self._rule.matches(ours, theirs)
                cells.append((row, self.positions[category], hits, len(theirs) - hits, len(ours) - hits))
        item, place, *outcomes = np.array(cells, dtype=np.int64).reshape(-1, 5).T
        blocks = {
            name: (item[found > 0], place[found > 0], found[found > 0].astype(np.float64))
            for name, found in zip(OUTCOMES, outcomes, strict=True)
        }
        return Counts.from_blocks(self.columns, blocks)

    def aggregate(self, totals: Floats) -> dict[str, Floats]:
        figures = label_averages(*self.outcomes(totals), count_absent=bool(self.task.scored_labels))
        return {metric.name: figures[metric.name] for metric in self.metrics}

    def answers(self) -> Any:
        return [[document.text, sorted(set(document.markup.spans))] for document in self.documents.values()]

    def marks_in(self, text: str, markup: Markup) -> Marks:
        return frozenset(markup.spans)

    def unusual_rules(self) -> dict[str, Any]:
        return super().unusual_rules() | {"match": self.task.match}

    def tooling(self) -> dict[str, str]:
        return {"metric": self.task.metric, "match": self.task.match}


def _offsets_by_category(markup: Markup) -> dict[int, set[tuple[int, int]]]:
    offsets = defaultdict(set)
    for start, end, category in markup.spans:
        offsets[category].add((start, end))
    return offsets
