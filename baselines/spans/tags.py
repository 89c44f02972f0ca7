"""BIO tags. 0 is O; the category in place k has B at 2k + 1 and I at 2k + 2."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scorer.core.counts import Ints
from scorer.kinds.spans.notes import Span

Scores = NDArray[np.float32]
OUTSIDE = 0
BEGIN, INSIDE = slice(1, None, 2), slice(2, None, 2)


class Found(NamedTuple):
    start: int
    end: int
    category: int
    confidence: float


def tag_count(categories: int) -> int:
    return 2 * categories + 1


def encode(starts: Ints, ends: Ints, spans: Iterable[Span], positions: Mapping[int, int]) -> Ints:
    """Each token's tag. Tags cannot overlap, so a span that meets an earlier one is left out."""
    tags = np.zeros(len(starts), dtype=np.int64)
    for start, end, category in spans:
        covered = tags[np.searchsorted(ends, start, side="right") : np.searchsorted(starts, end)]
        if len(covered) and not covered.any():
            covered[:] = 2 * positions[category] + 2
            covered[0] -= 1
    return tags


def viterbi(notes: Sequence[Scores]) -> list[Ints]:
    """For each note, the best tags in which every I follows a B or I of its own category."""
    lengths = np.array([len(scores) for scores in notes])
    firsts = np.cumsum(lengths) - lengths
    # All notes advance together. With the longest first, those still going at a step are a prefix.
    ordered = firsts[np.argsort(-lengths)]
    going = (lengths.size - np.cumsum(np.bincount(lengths))).tolist()
    best = np.concatenate(notes).astype(np.float64)
    best[ordered[: going[0]], INSIDE] = -np.inf
    for step in range(1, lengths.max()):
        rows = ordered[: going[step]] + step
        before = best[rows - 1]
        gain = before.max(axis=1, keepdims=True).repeat(best.shape[1], axis=1)
        gain[:, INSIDE] = np.maximum(before[:, BEGIN], before[:, INSIDE])
        best[rows] += gain
    # O and B may follow anything, so only the token before an I can differ from its own best.
    tags = best.argmax(axis=1)
    for row in np.flatnonzero(_is_inside(tags))[::-1].tolist():
        while (tag := tags[row]) and tag % 2 == 0:
            row -= 1
            previous = tag - (best[row, tag - 1] >= best[row, tag])
            if tags[row] == previous:
                break
            tags[row] = previous
    return np.split(tags, firsts[1:])


def runs(tags: Ints) -> tuple[Ints, Ints]:
    """The first token of each span, and the one after its last. A stray I opens a span."""
    categories = (tags + 1) // 2
    continues = _is_inside(tags) & (categories == np.concatenate([[0], categories])[:-1])
    marked = tags != OUTSIDE
    return np.flatnonzero(marked & ~continues), np.flatnonzero(marked & ~np.append(continues, False)[1:]) + 1


def _is_inside(tags: Ints) -> NDArray[np.bool_]:
    return (tags != OUTSIDE) & (tags % 2 == 0)
