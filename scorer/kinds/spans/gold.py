"""Span gold: notes and their spans. A subclass says how predicted spans are counted against them."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from scorer.core.gold import Cohort, Gold, Marks
from scorer.core.task import Task
from scorer.kinds.spans.demographics import patient_of
from scorer.kinds.spans.markup import Markup
from scorer.kinds.spans.notes import Span, document_id
from scorer.kinds.spans.submission import SpanInputs, SpanPredictions

NO_SPANS = Markup([], [])
_ANY = 0


@dataclass(frozen=True, eq=False, repr=False)
class Document:
    text: str
    markup: Markup

    @property
    def faulty_spans(self) -> int:
        return sum(not 0 <= start < end <= len(self.text) for start, end, _ in self.markup.spans)


class SpanGold(Gold[SpanPredictions]):
    inputs: SpanInputs
    item = "note"
    mark = "span"
    holds_text = True
    class_title = "Span F1"
    file_format = "a JSON file of spans"

    def __init__(
        self, task: Task, documents: dict[str, Document], split: list[str] | None, cohort: Cohort
    ) -> None:
        inputs = SpanInputs(task, {name: document.text for name, document in documents.items()}, split)
        super().__init__(inputs, replace(cohort, patients=cohort.patients or [*map(patient_of, documents)]))
        self.documents = documents
        # For each category that counts, the label that it counts as.
        self._counts_as = {
            label: label if task.typed else _ANY for label in task.scored_labels or task.labels
        }
        self.positions = {label: position for position, label in enumerate(self.counted_labels)}
        self.truth = [self._counted(document.markup) for document in documents.values()]

    @property
    def counted_labels(self) -> dict[int, str]:
        if not self.task.typed:
            return {_ANY: "Any category"}
        return {label: self.task.labels[label] for label in self._counts_as}

    @property
    def category_rule(self) -> str:
        return "The category must be right too." if self.task.typed else "Categories are ignored."

    def unusual_rules(self) -> dict[str, Any]:
        return super().unusual_rules() | ({} if self.task.typed else {"typed": False})

    def _counted(self, markup: Markup) -> Markup:
        """Without the categories that are not scored, and with none told apart where the task is untyped."""
        if self.task.typed and not self.task.scored_labels:
            return markup
        counts_as = self._counts_as
        spans, refined = (
            [Span(start, end, counts_as[category]) for start, end, category in side if category in counts_as]
            for side in (markup.spans, markup.refined)
        )
        return Markup(spans, refined)

    @abstractmethod
    def marks_in(self, text: str, markup: Markup) -> Marks: ...

    def predicted(self, predictions: SpanPredictions) -> list[Markup]:
        """For each note, the predicted spans as they are counted."""
        return [self._counted(predictions.documents.get(name, NO_SPANS)) for name in self.ids]

    def labels_by_item(self) -> list[list[int]]:
        return [[span.category for span in document.markup.spans] for document in self.documents.values()]

    def marks(self, predictions: SpanPredictions) -> list[Marks]:
        return [*map(self.marks_in, self.inputs.notes.values(), self.predicted(predictions))]

    def true_marks(self) -> list[Marks]:
        return [*map(self.marks_in, self.inputs.notes.values(), self.truth)]

    def majority(self, systems: Sequence[SpanPredictions]) -> SpanPredictions:
        documents = {}
        category_of = {label: category for category, label in self._counts_as.items()}
        for name, *markups in zip(self.ids, *map(self.predicted, systems), strict=True):
            votes = Counter(span for markup in markups for span in dict.fromkeys(markup.refined))
            agreed = [
                span._replace(category=category_of[span.category])
                for span, count in votes.most_common()
                if 2 * count > len(systems)
            ]
            documents[name] = Markup(agreed, agreed)
        return SpanPredictions(documents, [])

    def id_key(self, name: str) -> str:
        return document_id(name)

    def shared_items(self, other: Gold[Any]) -> list[tuple[int, int]]:
        if not isinstance(other, SpanGold):
            return []
        rows = {text: row for row, text in enumerate(other.inputs.notes.values())}
        return [(row, rows[text]) for row, text in enumerate(self.inputs.notes.values()) if text in rows]
