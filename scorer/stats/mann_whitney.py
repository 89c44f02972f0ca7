"""The Mann-Whitney test, which the scorer needs without SciPy."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class RankTest:
    """`effect` is the rank-biserial correlation: 1 when every value of the first sample is the larger."""

    effect: float
    p_value: float


def mann_whitney(first: ArrayLike, second: ArrayLike) -> RankTest:
    """Two-sided, by the normal approximation with corrections for ties and continuity."""
    size, pairs = np.size(first), np.size(first) * np.size(second)
    _, level, ties = np.unique(np.concatenate([first, second]), return_inverse=True, return_counts=True)
    total = len(level)
    ranks = (np.cumsum(ties) - (ties - 1) / 2)[level]
    wins = float(ranks[:size].sum()) - size * (size + 1) / 2
    variance = (
        pairs / 12 * (total + 1 - float((ties.astype(float) ** 3 - ties).sum()) / (total * (total - 1)))
    )
    distance = max(0.0, abs(wins - pairs / 2) - 0.5)
    return RankTest(2 * wins / pairs - 1, math.erfc(distance / math.sqrt(2 * variance)) if distance else 1.0)
