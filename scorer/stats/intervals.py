"""How far one system's score and subgroup scores can be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from scorer.core.counts import Counts, Mask
from scorer.core.gold import Gold
from scorer.reading.problems import plural
from scorer.stats.resampling import LEVEL, RESAMPLES, TIE, Interval, Resampler, bootstrap_interval


@dataclass(frozen=True)
class GroupInterval:
    dimension: str
    name: str
    items: int
    patients: int
    score: float
    interval: Interval | None


@dataclass(frozen=True)
class ShuffledReference:
    """The worst-group score with groups dealt at random, and how often it is as low as the real one."""

    expected: float
    interval: Interval
    p_value: float


@dataclass(frozen=True)
class Uncertainty:
    score: float
    interval: Interval
    patients: int
    groups: list[GroupInterval]
    shuffled: ShuffledReference | None
    resamples: int
    seed: int
    level: float
    unit: str

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        method = f"{self.resamples:,} resamples of {plural(self.patients, self.unit)}, seed {self.seed}"
        yield f"{self.level:.0%} intervals ({method}):"
        yield f"  Score: {self.score:.4f} {self.interval}"
        for group in self.groups:
            interval = group.interval or f"(one {self.unit}: no interval)"
            figures = f"size={group.items:>5}  {group.score:.4f} {interval}"
            yield f"  - {group.dimension:<8} = {group.name:<20} {figures}"
        if self.shuffled:
            yield (
                f"  Worst group with group labels shuffled: {self.shuffled.expected:.4f} "
                f"{self.shuffled.interval}; as low as the real one in {self.shuffled.p_value:.1%} of shuffles"
            )


def uncertainty(
    gold: Gold[Any], counts: Counts, rows: Mask | None = None, *, resamples: int = RESAMPLES, seed: int = 0
) -> Uncertainty:
    resampler = Resampler(gold, rows, resamples, seed)
    observed = resampler.view_scores(resampler.totals(counts))
    batches = [
        (resampler.view_scores(resampler.totals(counts, weights)), resampler.present(weights))
        for weights in resampler.bootstrap_weights()
    ]
    drawn, present = (np.concatenate(parts, axis=1) for parts in zip(*batches, strict=True))
    groups = []
    for view, ((dimension, name), members) in enumerate(resampler.groups.items(), 1):
        own, patients = float(observed[view, 0]), len(np.unique(resampler.patient[members]))
        spread = drawn[view, present[view]]
        interval = bootstrap_interval(own, spread, patients) if patients > 1 and len(spread) else None
        groups.append(GroupInterval(dimension, name, int(members.sum()), patients, own, interval))
    score = float(resampler.ranking_scores(observed)[0])
    shortfall = float(resampler.shortfalls(observed, drawn, present).mean())
    return Uncertainty(
        score,
        bootstrap_interval(
            score, resampler.ranking_scores(drawn, present), resampler.patients, shortfall=shortfall
        ),
        resampler.patients,
        groups,
        _shuffled_reference(resampler, counts, float(observed[1:].min())) if groups else None,
        resamples,
        seed,
        LEVEL,
        gold.scheme.unit,
    )


def _shuffled_reference(resampler: Resampler, counts: Counts, worst: float) -> ShuffledReference:
    (shuffled,) = resampler.shuffled_worst_groups([counts])
    low, high = np.quantile(shuffled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
    as_low = int((shuffled <= worst + TIE).sum())
    return ShuffledReference(float(shuffled.mean()), Interval(low, high), (as_low + 1) / (len(shuffled) + 1))
