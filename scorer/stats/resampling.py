"""Bootstrap and permutation resamples of patients, recomputed from per-item counts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from scorer.core.counts import Counts, Floats, Ints, Mask
from scorer.core.gold import Gold
from scorer.reading.problems import InputError
from scorer.stats.totals import Weights, weighted_totals

LEVEL = 0.95
RESAMPLES = 1000
# Scores closer than this differ only by the order of floating-point sums.
TIE = 1e-12
_BATCH_CELLS = 4_000_000
_BATCH_WEIGHTS = 32_000_000


@dataclass(frozen=True)
class Interval:
    low: float
    high: float

    def __str__(self) -> str:
        return f"[{self.low:.4f}, {self.high:.4f}]"


def bootstrap_interval(
    estimate: float, resampled: Floats, patients: int, lowest: float = 0.0, shortfall: float = 0.0
) -> Interval:
    """The estimate, give or take the distance within which 95% of its resamples lie.

    A worst group, or macro-F1 over rare classes, is biased low, and its resamples lower again. A
    percentile interval follows them down, and holds the truth only 70% of the time. This one stays
    around the estimate, and reaches further by the bias on the side where the truth then lies.
    `shortfall` is how far below the truth the estimate may lie where its resamples do not show it.
    """
    if patients < 2:
        return Interval(lowest, 1.0)
    reach = float(np.quantile(np.abs(resampled - estimate), LEVEL)) * small_sample_factor(patients)
    if reach < TIE and (estimate or not lowest):
        # All patients scored alike. This many unlike them could still have been missed (Clopper-Pearson).
        reach = (1 - lowest) * (1 - ((1 - LEVEL) / 2) ** (1 / patients))
    unbiased = 2 * estimate - float(resampled.mean())
    low, high = min(estimate, unbiased), max(estimate, unbiased, estimate + shortfall)
    return Interval(max(lowest, low - reach), min(1.0, high + reach))


def small_sample_factor(patients: int) -> float:
    """By how much the bootstrap is too narrow for a mean of so few: Student's t against the normal."""
    freedom = patients - 1
    z = NormalDist().inv_cdf((1 + LEVEL) / 2)
    if freedom == 1:
        t = math.tan(math.pi * LEVEL / 2)
    elif freedom == 2:
        t = LEVEL * math.sqrt(2 / (1 - LEVEL**2))
    else:  # Fisher's series, within 1% from here on.
        terms = (
            (z**3 + z) / 4,
            (5 * z**5 + 16 * z**3 + 3 * z) / 96,
            (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        )
        t = z + sum(term / freedom**power for power, term in enumerate(terms, 1))
    return math.sqrt(patients / freedom) * t / z


class Resampler:
    """Draws patients from the chosen items, and scores a system on each draw.

    A *view* is the chosen items as a whole (the first) or one subgroup of them. Totals have the
    shape (views, resamples, columns).
    """

    def __init__(
        self, gold: Gold[Any], rows: Mask | None, resamples: int, seed: int, *, ranking_only: bool = False
    ) -> None:
        """With `ranking_only`, subgroups are views only if the worst of them moves the ranking score."""
        if resamples < 1 or seed < 0:
            raise InputError("resamples must be at least 1, and the seed not negative")
        self.gold = gold
        self.resamples, self.seed = resamples, seed
        self.rows = gold.scored if rows is None else rows & gold.scored
        self.groups = {
            (dimension, name): members & self.rows
            for dimension, named in gold.groups.items()
            for name, members in named.items()
            if (members & self.rows).any()
        }
        self.groups_rank = bool(self.groups) and not gold.scheme.score_is_headline
        self.views = [self.rows, *(self.groups.values() if self.groups_rank or not ranking_only else ())]
        _, first, chosen = np.unique(
            np.array(gold.patients)[self.rows], return_index=True, return_inverse=True
        )
        self.patients = len(first)
        self.patient: Ints = np.zeros(len(self.rows), dtype=np.int64)
        self.patient[self.rows] = chosen
        self.first_items = np.flatnonzero(self.rows)[first]
        self.random = np.random.default_rng(seed)
        cells = max(len(self.rows), gold.columns.width * (1 + len(self.groups)))
        self._small_batch = _BATCH_CELLS // cells

    def bootstrap_weights(self) -> Iterator[Weights]:
        """How often each item is drawn, in batches of resamples that bound the memory."""
        widest = _BATCH_CELLS // (self.gold.columns.width * len(self.views))
        for size in self._batches(min(widest, _BATCH_WEIGHTS // len(self.rows))):
            times = np.empty((size, self.patients), dtype=np.uint8)
            for draw in times:
                drawn = self.random.integers(self.patients, size=self.patients)
                draw[:] = np.bincount(drawn, minlength=self.patients)
            yield np.ascontiguousarray(times.T)[self.patient]

    def swap_weights(self) -> Iterator[Weights]:
        """1 for the items of a random half of the patients."""
        for size in self._batches(self._small_batch):
            # Each resample's draws follow the last one's, so the size of a batch changes none.
            swapped = self.random.random((size, self.patients)) < 0.5
            yield swapped.T.astype(np.uint8, order="C")[self.patient]

    def shuffles(self) -> Iterator[Ints]:
        """For each item and shuffle, the item whose groups it takes.

        Patients are queued in a random order and dealt the groups of the real queue. Group sizes
        stay exact, and one patient's items stay together as far as those sizes allow.
        """
        chosen = np.flatnonzero(self.rows)
        patient = self.patient[chosen]
        real_queue = chosen[np.argsort(patient, kind="stable")]
        for size in self._batches(self._small_batch):
            deal = np.zeros((size, len(self.rows)), dtype=np.int64)
            for shuffle in deal:
                # Only a stable sort orders one patient's items alike on every CPU.
                queue = np.argsort(self.random.permutation(self.patients)[patient], kind="stable")
                shuffle[chosen[queue]] = real_queue
            yield deal.T

    def totals(self, counts: Counts, weights: Weights | None = None) -> Floats:
        if weights is None:
            return np.array([[counts.total(view)] for view in self.views])
        # Each column's resamples stay side by side in memory, which spares a slow copy.
        return np.array([weighted_totals(counts, weights, view).T for view in self.views]).swapaxes(1, 2)

    def present(self, weights: Weights) -> Mask:
        return np.array([weights[view].any(axis=0) for view in self.views])

    def view_scores(self, totals: Floats) -> Floats:
        return self.gold.aggregate(totals)[self.gold.headline]

    def ranking_scores(self, view_scores: Floats, present: Mask | None = None) -> Floats:
        """The ranking score of each resample, its worst group taken anew among those drawn."""
        candidates = view_scores if present is None else np.where(present, view_scores, np.inf)
        worst = candidates[1:].min(axis=0, initial=np.inf)
        return self.gold.ranking_score(view_scores[0], np.where(np.isinf(worst), view_scores[0], worst))

    def shortfalls(self, observed: Floats, drawn: Floats, present: Mask) -> Floats:
        """How far each resample's ranking score would fall if all groups were truly alike.

        Taking the worst of several is then most biased, yet chance gaps between the groups hide it.
        """
        return observed[0] - self.ranking_scores(drawn - observed + observed[0], present)

    def shuffled_worst_groups(self, systems: Sequence[Counts]) -> Floats:
        """The worst group's score with the groups dealt at random, systems by shuffles."""
        batches = []
        for deal in self.shuffles():
            members = np.hstack([group[deal] for group in self.groups.values()]).astype(np.uint8, order="C")
            scores = (self.view_scores(weighted_totals(counts, members, self.rows)) for counts in systems)
            batches.append([own.reshape(len(self.groups), -1).min(axis=0) for own in scores])
        return np.concatenate(batches, axis=1)

    def _batches(self, size: int) -> Iterator[int]:
        size = max(1, size)
        for done in range(0, self.resamples, size):
            yield min(size, self.resamples - done)
