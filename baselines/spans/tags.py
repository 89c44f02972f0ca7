"""BIO tags. 0 is O; the category at index k has B at 2k + 1 and I at 2k + 2."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scorer.core.counts import Ints
from scorer.kinds.spans.span import Span
from scorer.kinds.spans.task import SpanTask

Scores = NDArray[np.float32]
OUTSIDE = 0
BEGIN, INSIDE = slice(1, None, 2), slice(2, None, 2)


class Found(NamedTuple):
    start: int
    end: int
    category: int
    confidence: float


def tagged_as(task: SpanTask) -> dict[int, int]:
    """The category that each is learnt and written as. A task that ignores categories needs only one."""
    return {label: label if task.typed else next(iter(task.labels)) for label in task.labels}


@dataclass(frozen=True)
class Tagset:
    """A token takes one tag in each layer, so only spans in different layers can overlap.

    Either all categories share one layer, or each has a layer of its own B, its own I and the common O.
    """

    categories: tuple[int, ...]
    per_category: bool

    @classmethod
    def of(cls, task: SpanTask, per_category: bool = False) -> "Tagset":
        return cls(tuple(dict.fromkeys(tagged_as(task).values())), per_category)

    @property
    def size(self) -> int:
        return 2 * len(self.categories) + 1

    @cached_property
    def layers(self) -> list[tuple[int, ...]]:
        """Each layer's categories."""
        return [(category,) for category in self.categories] if self.per_category else [self.categories]

    @cached_property
    def columns(self) -> Ints:
        """Layers by their tags: where each tag's logit is."""
        own = np.arange(1, self.size).reshape(len(self.layers), -1)
        return np.insert(own, 0, OUTSIDE, axis=1)

    def encode(self, starts: Ints, ends: Ints, spans: Iterable[Span]) -> Ints:
        """Tokens by layers. Within a layer, a span gets those of its tokens that no earlier one has."""
        indices = {
            one: (layer, index) for layer, own in enumerate(self.layers) for index, one in enumerate(own)
        }
        tags = np.zeros((len(starts), len(self.layers)), dtype=np.int64)
        # In one category's layer the outer of two nested spans goes first, so that it stays whole.
        ordered = sorted(spans, key=lambda span: span.start - span.end) if self.per_category else spans
        for start, end, category, *_ in ordered:
            layer, index = indices[category]
            covered = tags[np.searchsorted(ends, start, side="right") : np.searchsorted(starts, end), layer]
            free = covered == OUTSIDE
            opens = free & ~np.concatenate([[False], free])[:-1]
            covered[free] = 2 * index + 2 - opens[free]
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
