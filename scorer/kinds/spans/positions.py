"""Micro-F1 and macro-F1 over spans that are matched by their positions."""

from collections.abc import Set
from dataclasses import replace
from typing import Any

from scorer.core.counts import Columns
from scorer.core.gold import Cohort
from scorer.core.metrics import (
    MACRO_F1,
    MACRO_PRECISION,
    MACRO_RECALL,
    MICRO_F1,
    PRECISION,
    RECALL,
    hide_equal_averages,
)
from scorer.formats.documents import Fragments
from scorer.kinds.spans.gold import Document, SpanGold, stored_spans
from scorer.kinds.spans.markup import Markup
from scorer.kinds.spans.matching import RULES
from scorer.kinds.spans.task import SpanTask

METRICS = {
    MICRO_F1: "Micro-F1 pools the spans of all notes.",
    MACRO_F1: "Macro-F1 is the mean of the categories' F1, so a rare one counts as much as a common one.",
}
_DETAILS = {MICRO_F1: (PRECISION, RECALL), MACRO_F1: (MACRO_PRECISION, MACRO_RECALL)}


class PositionGold(SpanGold):
    def __init__(
        self, task: SpanTask, documents: dict[str, Document], split: list[str] | None, cohort: Cohort
    ) -> None:
        super().__init__(task, documents, split, cohort)
        self._rule = RULES[task.match]
        self.columns = Columns.for_labels(len(self.positions))
        self.headline = task.metric
        # A board has room only for the precision and recall of the average that ranks.
        details = [
            replace(x, published=f1.name == task.metric) for f1, pair in _DETAILS.items() for x in pair
        ]
        self.metrics = [*hide_equal_averages(METRICS, task.metric, len(self.positions)), *details]
        average = next(text for metric, text in METRICS.items() if metric.name == task.metric)
        self.explanation = f"{self._rule.EXPLANATION} {self.category_rule} {average}"

    def keys_in(self, text: str, markup: Markup) -> list[tuple[int, Fragments]]:
        return [(self.positions[span.category], span.fragments) for span in markup.spans]

    def matches(self, gold: Set[Fragments], predicted: Set[Fragments]) -> int:
        return self._rule.matches(gold, predicted)

    def answers(self) -> Any:
        return [[each.text, stored_spans(sorted(set(each.markup.spans)))] for each in self.documents.values()]

    def unusual_rules(self) -> dict[str, Any]:
        return super().unusual_rules() | {"match": self.task.match}

    def tooling(self) -> dict[str, str]:
        return {"metric": self.task.metric, "match": self.task.match}
