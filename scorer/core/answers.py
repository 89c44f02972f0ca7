"""Every kind's answers in one form, a set of (class, key) for each item, and their counting and voting.

The key is a span's offsets, or its text under MedExACT's metric. Labels have none.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np

from scorer.core.counts import Entries, Floats, Ints

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
# One item's answers, each with its class's index and its key.
Marks = frozenset[tuple[int, K]]
# How many pairs there are between the gold's keys and the predicted ones, in one item and class.
Matcher = Callable[[Set[K], Set[K]], int]


@dataclass(frozen=True, eq=False, repr=False)
class AnswerSets(Generic[K]):
    """Answers by cell, which is item * classes + class. Labels need no more, so they are quick to count."""

    items: int
    classes: int
    # Sorted, and only those that hold an answer.
    cells: Ints
    # The keys in each of those cells.
    keys: Sequence[Set[K]] | None = None

    @classmethod
    def keyed(cls, answers: Sequence[Iterable[tuple[int, K]]], classes: int) -> "AnswerSets[K]":
        keys: dict[int, set[K]] = defaultdict(set)
        for item, own in enumerate(answers):
            first_cell = item * classes
            for index, key in own:
                keys[first_cell + index].add(key)
        cells = sorted(keys)
        return cls(len(answers), classes, np.array(cells, dtype=np.int64), [keys[cell] for cell in cells])

    @cached_property
    def sizes(self) -> Floats:
        """How many answers each cell holds."""
        if self.keys is None:
            return np.ones(len(self.cells))
        return np.array([len(keys) for keys in self.keys], dtype=np.float64)

    def by_item(self) -> list[Marks[K | None]]:
        item, index = np.divmod(self.cells, self.classes)
        indices = index.tolist()
        bounds = pairwise(np.searchsorted(item, np.arange(self.items + 1)).tolist())
        if (keys := self.keys) is None:
            # Most rows have the same labels as many others, and can share one set.
            shared = cache(lambda own: frozenset((each, None) for each in own))
            return [shared(tuple(indices[start:end])) for start, end in bounds]
        return [
            frozenset((indices[cell], key) for cell in range(start, end) for key in keys[cell])
            for start, end in bounds
        ]

    def entries(self, values: Floats) -> Entries:
        """From a value for each cell."""
        kept = np.flatnonzero(values)
        item, index = np.divmod(self.cells[kept], self.classes)
        return item, index, values[kept]


def same_keys(gold: Set[K], predicted: Set[K]) -> int:
    return len(gold & predicted)


def count_outcomes(gold: AnswerSets[K], predicted: AnswerSets[K], matches: Matcher[K]) -> dict[str, Entries]:
    """The true positives, false positives and false negatives of each item and class."""
    nearest = np.searchsorted(gold.cells, predicted.cells)
    in_predicted = np.flatnonzero(np.append(gold.cells, -1)[nearest] == predicted.cells)
    in_gold = nearest[in_predicted]
    hits, used = np.zeros(len(gold.cells)), np.zeros(len(predicted.cells))
    if gold.keys is None or predicted.keys is None:
        hits[in_gold] = 1
    else:
        pairs = zip(in_gold.tolist(), in_predicted.tolist(), strict=True)
        hits[in_gold] = [matches(gold.keys[ours], predicted.keys[theirs]) for ours, theirs in pairs]
    used[in_predicted] = hits[in_gold]
    return {
        "tp": gold.entries(hits),
        "fp": predicted.entries(predicted.sizes - used),
        "fn": gold.entries(gold.sizes - hits),
    }


def majority(systems: Sequence[Iterable[T]], *, one_answer: bool = False) -> list[T]:
    """The answers that most systems give one item, by their votes. The first listed wins a tie.

    With `one_answer`, it is the answer with the most votes, however few those are.
    """
    votes = Counter(answer for own in systems for answer in dict.fromkeys(own)).most_common()
    if one_answer:
        return [answer for answer, _ in votes[:1]]
    return [answer for answer, count in votes if 2 * count > len(systems)]
