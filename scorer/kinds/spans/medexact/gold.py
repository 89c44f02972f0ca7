"""MedExACT's score: span F1 over refined texts, token F1 over NLTK's tokens, and their mean."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from scorer.core.answers import majority
from scorer.core.counts import (
    Columns,
    Counts,
    Floats,
    Ints,
    entries_of,
    precision_recall_f1,
    ratio,
)
from scorer.core.gold import Cohort
from scorer.core.kind import Findings, Json
from scorer.core.metrics import Metric
from scorer.core.scores import Scores
from scorer.kinds.spans.gold import Document, SpanGold, stored_documents, stored_spans
from scorer.kinds.spans.markup import Markup
from scorer.kinds.spans.medexact import summary
from scorer.kinds.spans.medexact.inputs import MedexactInputs
from scorer.kinds.spans.medexact.tokens import (
    class_outcomes,
    nltk_version,
    token_classes,
    token_coverage,
    token_ranges,
)
from scorer.kinds.spans.submission import SpanPredictions
from scorer.kinds.spans.task import SpanTask
from scorer.reading.problems import plural, some

_POOR_COVERAGE = 0.9


class MedexactGold(SpanGold):
    inputs_type = MedexactInputs
    faulty_rule = "as the official script would"
    headline = "base_score"
    usual_weight = 0.5
    metrics = (
        Metric("base_score", "Base score"),
        Metric("span_f1", "Span F1"),
        Metric("token_f1", "Token F1"),
        # Together, precision and recall give away how many spans the gold has.
        Metric("span_precision", "Span precision", public=False, published=True),
        Metric("span_recall", "Span recall", public=False, published=True),
        Metric("strict_span_f1", "Strict span F1 (unofficial)", public=False),
    )

    def __init__(
        self,
        task: SpanTask,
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
        self._classes = [
            token_classes(own, markup.spans, self.positions)
            for own, markup in zip(tokens, self.truth, strict=True)
        ]

    @classmethod
    def prepare(
        cls, task: SpanTask, documents: dict[str, Document], split: list[str] | None, cohort: Cohort
    ) -> Self:
        tokens = [token_ranges(document.text, task.tokenizer) for document in documents.values()]
        gold = cls(task, documents, split, cohort, tokens, nltk_version())
        gold.warnings += gold._oddities()
        return gold

    @classmethod
    def unpack(cls, task: SpanTask, stored: Json, cohort: Cohort) -> Self:
        steps = (each["token_steps"] for each in stored["documents"])
        tokens = [np.cumsum(each, dtype=np.int64).reshape(-1, 2).T.copy() for each in steps]
        documents = stored_documents(stored, is_refined=True)
        return cls(task, documents, stored["split"], cohort, tokens, stored["nltk"])

    def pack(self, documents: Sequence[Document]) -> Json:
        stored = super().pack(documents)
        for each, document, tokens in zip(stored["documents"], documents, self.tokens, strict=True):
            each["refined"] = stored_spans(document.markup.refined)
            # The distance from each token boundary to the next: small numbers, which pack well.
            each["token_steps"] = np.diff(tokens.T.ravel(), prepend=0).tolist()
        return stored | {"nltk": self.tokenized_by}

    def keys_in(self, text: str, markup: Markup) -> list[tuple[int, str]]:
        """The official span F1 matches a span's text, wherever it stands."""
        indices = self.positions
        return [(indices[category], text[start:end].lower()) for start, end, category, _ in markup.refined]

    def count(self, predictions: SpanPredictions) -> Counts:
        return self._count(self.predicted(predictions))

    def count_vote(self, systems: Sequence[SpanPredictions]) -> Counts:
        """Token F1 needs to know where a span stands, so the vote is on offsets."""
        each = zip(*map(self.predicted, systems), strict=True)
        agreed = (majority([markup.refined for markup in given]) for given in each)
        return self._count([Markup(spans, spans) for spans in agreed])

    def _count(self, markups: Sequence[Markup]) -> Counts:
        labels = len(self.positions)
        token_outcomes = np.zeros((3, len(self.ids), labels))
        strict = np.zeros((len(self.ids), 3))
        for row, predicted in enumerate(markups):
            ours, theirs = set(self.truth[row].refined), set(predicted.refined)
            hits = len(ours & theirs)
            strict[row] = hits, len(theirs) - hits, len(ours) - hits
            classes = token_classes(self.tokens[row], predicted.spans, self.positions)
            token_outcomes[:, row] = class_outcomes(self._classes[row], classes, labels + 1)[:, 1:]
        has_tokens = np.array([len(classes) > 0 for classes in self._classes], dtype=np.float64)
        present = token_outcomes.any(axis=0).sum(axis=1)
        mean_f1 = ratio(precision_recall_f1(*token_outcomes)[2].sum(axis=1), present)
        blocks = self.count_blocks(self.keyed(markups)) | {
            # A note with nothing marked on either side is a perfect answer.
            "token_f1": entries_of(np.where(present, mean_f1, 1.0) * has_tokens),
            "has_tokens": entries_of(has_tokens),
            "strict": entries_of(strict),
        }
        return Counts.from_blocks(self.columns, blocks)

    def figures(self, totals: Floats) -> dict[str, Floats]:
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
            [document.text, stored_spans(sorted(document.markup.spans)), classes.tolist()]
            for document, classes in zip(self.documents.values(), self._classes, strict=True)
        ]

    def tooling(self) -> dict[str, str]:
        return {"tokenizer": self.task.tokenizer, "nltk": self.tokenized_by}

    def requirements(self) -> list[str]:
        return [f"nltk=={self.tokenized_by}"]

    def report_fields(self, predictions: SpanPredictions, scores: Scores) -> Json:
        return summary.report_fields(self, predictions, scores)

    def report_sections(self, scores: Scores, report: Json) -> list[Iterable[str]]:
        return summary.report_sections(self, scores, report)

    def page_fields(self, scores: Scores) -> Json:
        return {"refined": True, "f1_range": _f1_range(scores) if scores.groups else None}

    def findings(self) -> dict[str, Findings]:
        title = f"Notes whose tokens cover under {_POOR_COVERAGE:.0%} of the text"
        rows: list[Json] = [{"id": name, "coverage": share} for name, share in self._poorly_covered().items()]
        return {"poor_token_coverage": Findings(title, rows)}

    def _poorly_covered(self) -> dict[str, float]:
        """The notes whose tokens miss much of their text, with the share that they cover."""
        shares = map(token_coverage, self.notes.values(), self.tokens)
        return {name: share for name, share in zip(self.ids, shares, strict=True) if share < _POOR_COVERAGE}

    def _oddities(self) -> Iterator[str]:
        """Warnings of where the official script's ways lose part of this gold."""
        if dropped := sum(len(markup.spans) - len(markup.refined) for markup in self.truth):
            yield f"Span F1 drops {plural(dropped, 'gold span')} refined to nothing"
        if poor := [f"{name} ({share:.0%})" for name, share in self._poorly_covered().items()]:
            yield f"Token F1 sees only part of the text, since NLTK rewrites quotes, in {some(poor, 20)}"


def _f1_range(scores: Scores) -> tuple[float, float]:
    """Round limits for the plot of the subgroups' span F1 against their token F1."""
    points = [scores.metrics, *(group.metrics for group in scores.groups)]
    f1s = [point[metric] for point in points for metric in ("span_f1", "token_f1")]
    return max(0, math.floor(min(f1s) * 20 - 0.2)) / 20, min(20, math.ceil(max(f1s) * 20 + 0.2)) / 20
