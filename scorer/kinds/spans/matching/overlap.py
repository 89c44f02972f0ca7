"""The largest one-to-one matching of spans that share a character."""

from collections import deque
from heapq import heappop, heappush

import numpy as np

from scorer.formats.documents import Fragments

EXPLANATION = "A predicted span is right if it overlaps a gold span, and no span is matched twice."


def matches(gold: set[Fragments], predicted: set[Fragments]) -> int:
    if any(len(span) > 1 for side in (gold, predicted) for span in side):
        return _largest_matching(_overlapping(gold, predicted))
    return _contiguous_matches([span for (span,) in gold], [span for (span,) in predicted])


def _contiguous_matches(gold: list[tuple[int, int]], predicted: list[tuple[int, int]]) -> int:
    """The span that ends first takes the partner that ends first, since any other partner overlaps more."""
    spans = [
        (start, end, side) for side, own in enumerate((gold, predicted)) for start, end in own if start < end
    ]
    unopened = sorted(spans, reverse=True)
    # For each side, the spans that have begun, as (end, start).
    opened: tuple[list[tuple[int, int]], ...] = ([], [])
    settled = set()
    pairs = 0
    for span in sorted(spans, key=lambda span: span[1]):
        if span in settled:
            continue
        settled.add(span)
        while unopened and unopened[-1][0] < span[1]:
            start, end, side = unopened.pop()
            heappush(opened[side], (end, start))
        other = 1 - span[2]
        while opened[other]:
            end, start = heappop(opened[other])
            if (start, end, other) not in settled:
                settled.add((start, end, other))
                pairs += 1
                break
    return pairs


def _overlapping(gold: set[Fragments], predicted: set[Fragments]) -> list[list[int]]:
    """For each gold span, the predicted ones that share a character with it."""
    fragments = [(index, *each) for index, span in enumerate(predicted) for each in span]
    owners, starts, ends = np.array(fragments, dtype=np.int64).reshape(-1, 3).T
    partners = []
    for span in gold:
        shared = np.zeros(len(predicted), bool)
        for start, end in span:
            shared[owners[np.maximum(starts, start) < np.minimum(ends, end)]] = True
        # With as many partners as there are gold spans, one is always free.
        partners.append(np.flatnonzero(shared)[: len(gold)].tolist())
    return partners


def _largest_matching(partners: list[list[int]]) -> int:
    """By augmenting paths: a gold span takes a free partner, or one whose owner can take another."""
    owner: dict[int, int] = {}
    taken: dict[int, int] = {}
    # The gold span from which each partner was reached. A search that fails leaves its dead ends here.
    reached: dict[int, int] = {}
    for first in range(len(partners)):
        queue, free = deque([first]), None
        while queue and free is None:
            span = queue.popleft()
            fresh = [partner for partner in partners[span] if partner not in reached]
            reached.update(dict.fromkeys(fresh, span))
            free = next((partner for partner in fresh if partner not in owner), None)
            queue.extend(owner[partner] for partner in fresh if partner in owner)
        if free is None:
            continue
        while free is not None:
            span = owner[free] = reached[free]
            taken[span], free = free, taken.get(span)
        reached.clear()
    return len(owner)
