"""Who is clearly ahead of whom: simultaneous confidence sets for ranks, by studentised step-down max-t.

The method is that of Mogstad, Romano, Shaikh and Wilhelm, "Inference for Ranks with Applications to
Mobility across Neighbourhoods and Academic Achievement across Countries". Rank ranges, tiers and
p-values are all read from one table of decisions, so they cannot disagree.
"""

import base64
import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median
from typing import Any

import numpy as np

from scorer.core.counts import Floats, Ints, Mask
from scorer.stats.draws import Draws
from scorer.stats.max_t import ALPHA, Pairs
from scorer.stats.resampling import LEVEL, TIE

# Stored beside a board's statistics. Change it with the method, and they are computed again.
METHOD = "stepdown-max-t-1"
# The second figure is the lowest that benchmarks/rank_simulation.py measures.
RELIABILITY = (
    f"The method aims to get all the ranges right at once on {LEVEL:.0%} of boards. "
    "In simulations it did so on 93% or more."
)


def explanation(unit: str) -> str:
    return (
        f"One system is clearly ahead of another if its lead is too large to be luck in the choice of test "
        f"{unit}s. A rank range runs from the best to the worst rank that those clear leads allow. "
        f"{RELIABILITY}"
    )


@dataclass(frozen=True, eq=False)
class RankSets:
    """`names` are best first. `p_values` has the adjusted p-value of every pair, both ways round."""

    names: list[str]
    p_values: Floats

    @cached_property
    def leads(self) -> Mask:
        """Whether the system of each row is clearly ahead of the system of each column."""
        return np.triu(self.p_values <= ALPHA, 1)

    def ahead(self, first: str, second: str) -> bool:
        return bool(self.leads[self._indices[first], self._indices[second]])

    def ahead_of(self, name: str) -> list[str]:
        return [self.names[index] for index in np.flatnonzero(self.leads[self._indices[name]])]

    def behind(self, name: str) -> list[str]:
        return [self.names[index] for index in np.flatnonzero(self.leads[:, self._indices[name]])]

    def range(self, name: str) -> tuple[int, int]:
        index = self._indices[name]
        return 1 + int(self.leads[:, index].sum()), len(self.names) - int(self.leads[index].sum())

    def p_value(self, first: str, second: str) -> float:
        return float(self.p_values[self._indices[first], self._indices[second]])

    def tier(self, name: str) -> int:
        """From 1. Every system of a tier is clearly ahead of every system of the later tiers."""
        return int(self._tiers[self._indices[name]])

    def to_json(self) -> dict[str, Any]:
        pairs = self.p_values[np.triu_indices(len(self.names), 1)].astype("<f8")
        return {"names": self.names, "p_values": base64.b64encode(zlib.compress(pairs.tobytes())).decode()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "RankSets":
        pairs = np.frombuffer(zlib.decompress(base64.b64decode(stored["p_values"])), "<f8")
        return cls.of_pairs(stored["names"], pairs)

    @classmethod
    def of_pairs(cls, names: Sequence[str], p_values: Floats) -> "RankSets":
        """From p-values in the order of `itertools.combinations(names, 2)`."""
        table = np.ones((len(names), len(names)))
        first, second = np.triu_indices(len(names), 1)
        table[first, second] = table[second, first] = p_values
        return cls(list(names), table)

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def _tiers(self) -> Ints:
        return np.cumsum([self.leads[:index, index:].all() for index in range(len(self.names))])


def ranks_of(scores: Sequence[float]) -> list[int]:
    """The observed ranks. Equal scores share the better rank."""
    figures = np.array(scores)
    return [1 + int((figures > own + TIE).sum()) for own in scores]


def hardest_first_key(name: str, scores: Sequence[float]) -> tuple[float, float, str]:
    """Sorts classes by the teams' median score on them, then by the mean, then by name."""
    return round(median(scores), 12), round(fmean(scores), 12), name


def range_text(best: int, worst: int) -> str:
    return str(best) if best == worst else f"{best}–{worst}"


def p_value_text(p_value: float) -> str:
    """Rounded up, so that only a clear lead ever reads 0.050 or less."""
    return f"{math.ceil(round(p_value * 1000, 9)) / 1000:.3f}"


def power_warnings(draws: Draws, unit: str) -> Iterator[str]:
    """Why no lead can be clear, however large it is."""
    for what, number, fewest in (
        (f"{unit}s", draws.patients, math.ceil(1 - math.log2(ALPHA))),
        ("resamples", draws.resampled.shape[1], math.ceil(1 / ALPHA - 1)),
    ):
        if number < fewest:
            yield f"No system can be clearly ahead with fewer than {fewest} {what}; there are {number}"


def rank_sets(names: Sequence[str], draws: Draws) -> RankSets:
    """Systems with equal scores keep the order given."""
    order = draws.best_first()
    return RankSets.of_pairs([names[index] for index in order], Pairs(draws.of(order)).p_values)
