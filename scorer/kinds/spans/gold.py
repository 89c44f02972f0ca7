"""Span gold: notes and their spans. A subclass says what a span's key is, and which metrics there are."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from scorer.core.answers import AnswerSets
from scorer.core.gold import Cohort, Gold, Inputs
from scorer.core.kind import Findings, Json
from scorer.core.scores import Scores
from scorer.kinds.same_documents import same_documents
from scorer.kinds.spans.demographics import patient_of
from scorer.kinds.spans.markup import Markup, count_discontinuous
from scorer.kinds.spans.notes import document_id
from scorer.kinds.spans.span import Span
from scorer.kinds.spans.submission import SpanInputs, SpanPredictions
from scorer.kinds.spans.task import SpanTask
from scorer.output.summary import class_lines, metric_fields, metric_lines
from scorer.reading.problems import InputError, plural, shown, some

NO_SPANS = Markup([], [])
BY_CATEGORY = "Span F1 by category:"
_ANY = 0


@dataclass(frozen=True, eq=False, repr=False)
class Document:
    text: str
    markup: Markup

    @property
    def faulty_spans(self) -> int:
        return sum(not 0 <= span.start < span.end <= len(self.text) for span in self.markup.spans)


class SpanGold(Gold[SpanPredictions]):
    task: SpanTask
    inputs: SpanInputs
    inputs_type: ClassVar[type[SpanInputs]] = SpanInputs
    # How a span that is out of range is scored.
    faulty_rule: ClassVar[str] = "as written"
    item = "note"
    mark = "span"
    class_title = "Span F1"
    file_format = "spans as JSON, JSON Lines, brat .ann files, PubTator or CoNLL"

    def __init__(
        self, task: SpanTask, documents: dict[str, Document], split: list[str] | None, cohort: Cohort
    ) -> None:
        self.notes = {name: document.text for name, document in documents.items()}
        inputs = self.inputs_type(task, self.notes, split)
        super().__init__(inputs, replace(cohort, patients=cohort.patients or [*map(patient_of, documents)]))
        self.documents = documents
        # For each category that counts, the label that it counts as.
        self._counts_as = {
            label: label if task.typed else _ANY for label in task.scored_labels or task.labels
        }
        self.positions = {label: position for position, label in enumerate(self.counted_labels)}
        self.truth = [self._counted(document.markup) for document in documents.values()]
        self.true_answers = self.keyed(self.truth)

    @classmethod
    def prepare(
        cls, task: SpanTask, documents: dict[str, Document], split: list[str] | None, cohort: Cohort
    ) -> Self:
        return cls(task, documents, split, cohort)

    @classmethod
    def unpack(cls, task: SpanTask, stored: Json, cohort: Cohort) -> Self:
        gold = cls(task, stored_documents(stored, is_refined=False), stored["split"], cohort)
        # Before version 3, a pack's discontinuous spans were joined, so a submission's must be too.
        if not stored.get("keeps_fragments"):
            gold.inputs.joins_because = "this gold was packed by a release that joined them"
        return gold

    def release(self, inputs: Inputs[SpanPredictions], where: str) -> None:
        assert isinstance(inputs, SpanInputs)
        inputs.joins_because = self.inputs.joins_because
        super().release(inputs, where)
        if changed := [shown(name) for name, text in self.notes.items() if inputs.notes.get(name) != text]:
            raise InputError(
                f"{where}: the text of {some(changed)} is not the gold's, so offsets would not agree"
            )

    def pack(self, documents: Sequence[Document]) -> Json:
        """`documents` are this gold's own, some perhaps without their spans."""
        split = self.inputs.split
        return {
            "split": None if split is None else sorted(split),
            "keeps_fragments": not self.inputs.joins_because,
            "documents": [
                {"text": each.text, "spans": stored_spans(each.markup.spans)} for each in documents
            ],
        }

    @property
    def holds_text(self) -> bool:
        return True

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
            [
                Span(start, end, counts_as[label], gaps)
                for start, end, label, gaps in side
                if label in counts_as
            ]
            for side in (markup.spans, markup.refined)
        )
        return Markup(spans, refined)

    @abstractmethod
    def keys_in(self, text: str, markup: Markup) -> Iterable[tuple[int, Hashable]]:
        """Each span's category, as its index, with what must be equal for two spans to be the same."""

    def keyed(self, markups: Sequence[Markup]) -> AnswerSets[Hashable]:
        return AnswerSets.keyed([*map(self.keys_in, self.notes.values(), markups)], len(self.positions))

    def answer_sets(self, predictions: SpanPredictions) -> AnswerSets[Hashable]:
        return self.keyed(self.predicted(predictions))

    def predicted(self, predictions: SpanPredictions) -> list[Markup]:
        """For each note, the predicted spans as they are counted."""
        return [self._counted(predictions.documents.get(name, NO_SPANS)) for name in self.ids]

    def doubts(self, predictions: SpanPredictions) -> list[str]:
        count = sum(count_discontinuous(markup.spans) for markup in predictions.documents.values())
        if not count or any(count_discontinuous(markup.spans) for markup in self.truth):
            return []
        return [
            f"The predictions have {plural(count, 'discontinuous span')}, and the gold has none; "
            "if a release that joined them converted this corpus, convert it again"
        ]

    def labels_by_item(self) -> list[list[int]]:
        return [[span.category for span in document.markup.spans] for document in self.documents.values()]

    def id_key(self, name: str) -> str:
        return document_id(name)

    def field_values(self) -> dict[str, list[set[str]]]:
        spans = (document.markup.spans for document in self.documents.values())
        return {"offsets": [{span.written for span in own} for own in spans]}

    def shared_items(self, other: Gold[Any]) -> list[tuple[int, int]]:
        if not isinstance(other, SpanGold):
            return same_documents(self, other)
        rows = {text: row for row, text in enumerate(other.notes.values())}
        return [(row, rows[text]) for row, text in enumerate(self.notes.values()) if text in rows]

    def report_fields(self, predictions: SpanPredictions, scores: Scores) -> Json:
        return metric_fields(self, scores) | {"statistics": self.file_counts(predictions)}

    def file_counts(self, predictions: SpanPredictions) -> dict[str, int]:
        return {
            "gold_files": len(self.ids),
            "prediction_files": len(predictions.documents.keys() & self.notes.keys()),
        }

    def report_sections(self, scores: Scores, report: Json) -> list[Iterable[str]]:
        return [metric_lines(self.scheme, report), class_lines(BY_CATEGORY, scores.classes)]

    def page_fields(self, scores: Scores) -> Json:
        """What the HTML report draws under this metric alone."""
        return {"refined": False, "f1_range": None}

    def findings(self) -> dict[str, Findings]:
        """What an audit finds under this metric alone."""
        return {}


def stored_spans(spans: Iterable[Span]) -> list[tuple[int, ...]]:
    return [span.stored() for span in spans]


def stored_documents(stored: Json, *, is_refined: bool) -> dict[str, Document]:
    documents = {}
    for name, each in zip(stored["ids"], stored["documents"], strict=True):
        spans = [*map(Span.restored, each["spans"])]
        refined = [*map(Span.restored, each["refined"])] if is_refined else spans
        documents[name] = Document(each["text"], Markup(spans, refined))
    return documents
