"""How predicted spans miss gold spans. By position after refinement, with each gold span counted once."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.span import Span
from scorer.kinds.spans.submission import SpanPredictions
from scorer.stats.holm import holm
from scorer.stats.mann_whitney import RankTest, mann_whitney

EXACT, NEAR, MISSED = "exact", "near", "missed"
BOUNDARY_ERRORS = (
    "Left: starts too late",
    "Left: starts too early",
    "Right: ends too early",
    "Right: ends too late",
)


@dataclass(frozen=True)
class SpanErrors:
    outcomes: dict[int, Counter[str]]
    boundaries: Counter[str]


@dataclass(frozen=True)
class Lengths:
    """One category's gold span lengths in characters, tested against all other categories'."""

    label: int
    spans: int
    percentiles: list[float]  # 5, 25, 50, 75 and 95
    test: RankTest | None
    p_holm: float | None


def span_errors(gold: SpanGold, predictions: SpanPredictions) -> SpanErrors:
    outcomes: dict[int, Counter[str]] = defaultdict(Counter)
    boundaries: Counter[str] = Counter()
    for truth, predicted in zip(gold.truth, gold.predicted(predictions), strict=True):
        for span, partner in _partners(truth.refined, predicted.refined):
            outcomes[span.category][MISSED if partner is None else EXACT if partner == span else NEAR] += 1
            if partner is not None:
                wrong = partner.start > span.start, partner.start < span.start
                wrong_end = partner.end < span.end, partner.end > span.end
                boundaries.update(
                    kind for kind, found in zip(BOUNDARY_ERRORS, wrong + wrong_end, strict=True) if found
                )
    return SpanErrors(dict(sorted(outcomes.items())), boundaries)


def _partners(gold: list[Span], predicted: list[Span]) -> Iterator[tuple[Span, Span | None]]:
    """Each gold span with the prediction of its category that overlaps it most, relative to their union."""
    candidates = sorted(set(predicted))
    fragments = [(index, *each) for index, span in enumerate(candidates) for each in span.fragments]
    owners, starts, ends = np.array(fragments, dtype=np.int64).reshape(-1, 3).T
    categories = np.array([span.category for span in candidates])
    sizes = np.bincount(owners, ends - starts)
    for span in sorted(set(gold)):
        parts = ((np.minimum(ends, end) - np.maximum(starts, start)).clip(0) for start, end in span.fragments)
        shared = np.bincount(owners, np.sum([*parts], axis=0))
        union = sizes + sum(end - start for start, end in span.fragments) - shared
        agreement = np.where(categories == span.category, shared / union.clip(1), 0)
        yield span, candidates[agreement.argmax()] if agreement.max(initial=0) > 0 else None


def span_lengths(gold: SpanGold) -> list[Lengths]:
    spans = [
        (span.category, sum(len(text[start:end]) for start, end in span.fragments))
        for text, markup in zip(gold.notes.values(), gold.truth, strict=True)
        for span in markup.refined
    ]
    categories, lengths = np.array(spans, dtype=np.int64).reshape(-1, 2).T
    members = {label: categories == label for label in np.unique(categories).tolist()}
    tests = {
        label: mann_whitney(lengths[own], lengths[~own]) for label, own in members.items() if not own.all()
    }
    corrected = dict(
        zip(tests, holm(np.array([test.p_value for test in tests.values()])).tolist(), strict=True)
    )
    return [
        Lengths(
            label,
            int(own.sum()),
            np.percentile(lengths[own], [5, 25, 50, 75, 95]).tolist(),
            tests.get(label),
            corrected.get(label),
        )
        for label, own in members.items()
    ]
