"""Span gold, and the counts behind span F1 and token F1."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from scorer.core.counts import Counts, Floats, Ints, class_outcomes, precision_recall_f1, ratio
from scorer.core.gold import PUBLIC, Gold, Groups
from scorer.core.task import Task
from scorer.kinds.spans.annotations import Corpus
from scorer.kinds.spans.demographics import patient_of, read_groups
from scorer.kinds.spans.markup import Markup
from scorer.kinds.spans.submission import SpanInputs, SpanPredictions
from scorer.kinds.spans.tokens import nltk_version, token_classes, token_coverage, token_ranges
from scorer.reading.files import StrPath
from scorer.reading.problems import plural, some

POOR_COVERAGE = 0.9
NO_SPANS = Markup([], [])
# After each label's span outcomes come these columns.
_TOKEN_F1, _HAS_TOKENS, _STRICT = -5, -4, slice(-3, None)


@dataclass(frozen=True, eq=False, repr=False)
class Document:
    text: str
    markup: Markup
    tokens: Ints


class SpanGold(Gold[SpanPredictions]):
    inputs: SpanInputs
    headline = "base_score"

    def __init__(
        self,
        task: Task,
        documents: dict[str, Document],
        split: list[str] | None,
        groups: Groups,
        warnings: list[str],
        tokenized_by: str,
    ) -> None:
        inputs = SpanInputs(task, {name: document.text for name, document in documents.items()}, split)
        super().__init__(inputs, [*map(patient_of, documents)], [PUBLIC] * len(documents), groups, warnings)
        self.documents = documents
        self.tokenized_by = tokenized_by
        self._keys = [document.markup.keys(document.text) for document in documents.values()]
        self._classes = [
            token_classes(document.tokens, document.markup.spans, task.positions)
            for document in documents.values()
        ]

    @classmethod
    def prepare(cls, task: Task, corpus: Corpus, stats_csv: StrPath | None = None) -> "SpanGold":
        groups, warnings = read_groups(stats_csv, list(corpus.notes)) if stats_csv else ({}, [])
        documents = {
            name: Document(text, Markup.of(text, corpus.spans[name]), token_ranges(text, task.tokenizer))
            for name, text in corpus.notes.items()
        }
        warnings = [*corpus.warnings, *_document_warnings(documents), *warnings]
        return cls(task, documents, corpus.split, groups, warnings, nltk_version())

    def count(self, predictions: SpanPredictions) -> Counts:
        positions = self.task.positions
        labels = len(positions)
        matrix = np.zeros((len(self.ids), 3 * labels - _TOKEN_F1))
        token_outcomes = np.zeros((3, len(self.ids), labels))
        for row, (name, document) in enumerate(self.documents.items()):
            predicted = predictions.documents.get(name, NO_SPANS)
            for outcome, keys in enumerate(_matches(self._keys[row], predicted.keys(document.text))):
                found = np.bincount([positions[category] for category, _ in keys], minlength=labels)
                matrix[row, outcome * labels : (outcome + 1) * labels] = found
            matrix[row, _STRICT] = [*map(len, _matches(set(document.markup.refined), set(predicted.refined)))]
            classes = token_classes(document.tokens, predicted.spans, positions)
            token_outcomes[:, row] = class_outcomes(self._classes[row], classes, labels + 1)[:, 1:]
            matrix[row, _HAS_TOKENS] = len(classes) > 0
        present = token_outcomes.any(axis=0).sum(axis=1)
        mean_f1 = ratio(precision_recall_f1(*token_outcomes)[2].sum(axis=1), present)
        # A note with nothing marked on either side is a perfect answer.
        matrix[:, _TOKEN_F1] = np.where(present, mean_f1, 1.0) * matrix[:, _HAS_TOKENS]
        return Counts.from_dense(matrix)

    def aggregate(self, totals: Floats) -> dict[str, Floats]:
        precision, recall, span_f1 = precision_recall_f1(
            *(part.sum(axis=-1) for part in self.outcomes(totals))
        )
        token_f1 = ratio(totals[..., _TOKEN_F1], totals[..., _HAS_TOKENS])
        return {
            "base_score": (span_f1 + token_f1) / 2,
            "span_f1": span_f1,
            "token_f1": token_f1,
            "span_precision": precision,
            "span_recall": recall,
            "strict_span_f1": precision_recall_f1(*np.moveaxis(totals[..., _STRICT], -1, 0))[2],
        }

    def ranking_score(self, overall: Floats, worst_group: Floats) -> Floats:
        return (overall + worst_group) / 2

    def answers(self) -> Any:
        # The tokens' classes hold all that the order of the spans can change.
        return [
            [document.text, sorted(document.markup.spans), classes.tolist()]
            for document, classes in zip(self.documents.values(), self._classes, strict=True)
        ]

    def tooling(self) -> dict[str, str]:
        return {"tokenizer": self.task.tokenizer, "nltk": self.tokenized_by}


def _matches(gold: set[Any], predicted: set[Any]) -> tuple[set[Any], set[Any], set[Any]]:
    return gold & predicted, predicted - gold, gold - predicted


def faulty_spans(document: Document) -> int:
    return sum(not 0 <= start < end <= len(document.text) for start, end, _ in document.markup.spans)


def _document_warnings(documents: dict[str, Document]) -> Iterator[str]:
    faulty = {name: count for name, document in documents.items() if (count := faulty_spans(document))}
    if faulty:
        yield (
            f"{plural(sum(faulty.values()), 'gold span')} out of range, reversed or empty, "
            f"scored as the official script would, in {some(list(faulty))}"
        )
    if dropped := sum(len(d.markup.spans) - len(d.markup.refined) for d in documents.values()):
        yield f"Span F1 drops {plural(dropped, 'gold span')} refined to nothing"
    coverage = {name: token_coverage(document.text, document.tokens) for name, document in documents.items()}
    if poor := [f"{name} ({share:.0%})" for name, share in coverage.items() if share < POOR_COVERAGE]:
        yield f"Token F1 sees only part of the text, since NLTK rewrites quotes, in {some(poor, 20)}"
