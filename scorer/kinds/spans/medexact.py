"""MedExACT's score: span F1 over refined texts, token F1 over NLTK's tokens, and their mean."""

from collections.abc import Iterator, Set
from typing import Any

import numpy as np

from scorer.core.counts import (
    OUTCOMES,
    Columns,
    Counts,
    Floats,
    Ints,
    class_outcomes,
    entries_of,
    precision_recall_f1,
    ratio,
)
from scorer.core.gold import Cohort, Marks
from scorer.core.metrics import Metric
from scorer.core.task import Task
from scorer.kinds.spans.gold import Document, SpanGold
from scorer.kinds.spans.markup import Markup
from scorer.kinds.spans.submission import SpanPredictions
from scorer.kinds.spans.tokens import token_classes, token_coverage
from scorer.reading.problems import plural, some

POOR_COVERAGE = 0.9


class MedexactGold(SpanGold):
    headline = "base_score"
    usual_weight = 0.5
    metrics = (
        Metric("base_score", "Base score"),
        Metric("span_f1", "Span F1"),
        Metric("token_f1", "Token F1"),
        # Together, precision and recall give away how many spans the gold has.
        Metric("span_precision", "Span precision", public=False),
        Metric("span_recall", "Span recall", public=False),
        Metric("strict_span_f1", "Strict span F1 (unofficial)", public=False),
    )

    def __init__(
        self,
        task: Task,
        documents: dict[str, Document],
        split: list[str] | None,
        cohort: Cohort,
        tokens: list[Ints],
        tokenized_by: str,
    ) -> None:
        super().__init__(task, documents, split, cohort)
        self.explanation = (
            "The base score is the mean of span F1, which needs a span's whole text, "
            f"and token F1, which gives credit for each word. {self.category_rule}"
        )
        self.tokens = tokens
        self.tokenized_by = tokenized_by
        self.columns = Columns.for_labels(len(self.positions), token_f1=1, has_tokens=1, strict=3)
        self._keys = self.true_marks()
        self._classes = [
            token_classes(own, markup.spans, self.positions)
            for own, markup in zip(tokens, self.truth, strict=True)
        ]

    def count(self, predictions: SpanPredictions) -> Counts:
        positions = self.positions
        labels = len(positions)
        span_outcomes, token_outcomes = np.zeros((2, 3, len(self.ids), labels))
        strict = np.zeros((len(self.ids), 3))
        notes = zip(self.inputs.notes.values(), self.predicted(predictions), strict=True)
        for row, (text, predicted) in enumerate(notes):
            for outcome, keys in enumerate(_matches(self._keys[row], predicted.keys(text))):
                found = [positions[category] for category, _ in keys]
                span_outcomes[outcome, row] = np.bincount(found, minlength=labels)
            strict[row] = [*map(len, _matches(set(self.truth[row].refined), set(predicted.refined)))]
            classes = token_classes(self.tokens[row], predicted.spans, positions)
            token_outcomes[:, row] = class_outcomes(self._classes[row], classes, labels + 1)[:, 1:]
        has_tokens = np.array([len(classes) > 0 for classes in self._classes], dtype=np.float64)
        present = token_outcomes.any(axis=0).sum(axis=1)
        mean_f1 = ratio(precision_recall_f1(*token_outcomes)[2].sum(axis=1), present)
        blocks = dict(zip(OUTCOMES, span_outcomes, strict=True)) | {
            # A note with nothing marked on either side is a perfect answer.
            "token_f1": np.where(present, mean_f1, 1.0) * has_tokens,
            "has_tokens": has_tokens,
            "strict": strict,
        }
        return Counts.from_blocks(self.columns, {name: entries_of(block) for name, block in blocks.items()})

    def aggregate(self, totals: Floats) -> dict[str, Floats]:
        precision, recall, span_f1 = precision_recall_f1(
            *(part.sum(axis=-1) for part in self.outcomes(totals))
        )
        token_f1 = ratio(*(self.columns.take(totals, name)[..., 0] for name in ("token_f1", "has_tokens")))
        strict = np.moveaxis(self.columns.take(totals, "strict"), -1, 0)
        return {
            "base_score": (span_f1 + token_f1) / 2,
            "span_f1": span_f1,
            "token_f1": token_f1,
            "span_precision": precision,
            "span_recall": recall,
            "strict_span_f1": precision_recall_f1(*strict)[2],
        }

    def answers(self) -> Any:
        # The tokens' classes hold all that the order of the spans can change.
        return [
            [document.text, sorted(document.markup.spans), classes.tolist()]
            for document, classes in zip(self.documents.values(), self._classes, strict=True)
        ]

    def marks_in(self, text: str, markup: Markup) -> Marks:
        return frozenset(markup.keys(text))

    def tooling(self) -> dict[str, str]:
        return {"tokenizer": self.task.tokenizer, "nltk": self.tokenized_by}

    def requirements(self) -> list[str]:
        return [f"nltk=={self.tokenized_by}"]

    def poorly_covered(self) -> dict[str, float]:
        """The notes whose tokens miss much of their text, with the share that they cover."""
        shares = map(token_coverage, self.inputs.notes.values(), self.tokens)
        return {name: share for name, share in zip(self.ids, shares, strict=True) if share < POOR_COVERAGE}

    def oddities(self) -> Iterator[str]:
        """Warnings of where the official script's ways lose part of this gold."""
        if dropped := sum(len(markup.spans) - len(markup.refined) for markup in self.truth):
            yield f"Span F1 drops {plural(dropped, 'gold span')} refined to nothing"
        if poor := [f"{name} ({share:.0%})" for name, share in self.poorly_covered().items()]:
            yield f"Token F1 sees only part of the text, since NLTK rewrites quotes, in {some(poor, 20)}"


def _matches(gold: Set[Any], predicted: Set[Any]) -> tuple[Set[Any], Set[Any], Set[Any]]:
    return gold & predicted, predicted - gold, gold - predicted
