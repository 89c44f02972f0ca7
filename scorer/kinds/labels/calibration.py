"""Whether a system's confidence can be believed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    rows: int
    confidence: float
    accuracy: float


def reliability(confidence: ArrayLike, correct: ArrayLike, bins: int = 10) -> list[Bin]:
    """The bins of equal width, each (low, high], that hold a row."""
    stated, right = np.asarray(confidence, dtype=float), np.asarray(correct, dtype=float)
    place = np.searchsorted(np.arange(1, bins) / bins, stated, side="left")
    members = {index: place == index for index in np.unique(place).tolist()}
    return [
        Bin(
            index / bins,
            (index + 1) / bins,
            int(rows.sum()),
            float(stated[rows].mean()),
            float(right[rows].mean()),
        )
        for index, rows in members.items()
    ]


def expected_calibration_error(confidence: ArrayLike, correct: ArrayLike, bins: int = 10) -> float:
    filled = reliability(confidence, correct, bins)
    return sum(part.rows * abs(part.accuracy - part.confidence) for part in filled) / np.size(confidence)


def accuracy_by_coverage(confidence: ArrayLike, correct: ArrayLike) -> list[tuple[float, float]]:
    """(coverage, accuracy) at each threshold. Rows of equal confidence are kept or left out together."""
    _, level, rows = np.unique(-np.asarray(confidence, dtype=float), return_inverse=True, return_counts=True)
    kept = np.cumsum(rows)
    right = np.cumsum(np.bincount(level, np.asarray(correct, dtype=float)))
    return list(zip((kept / kept[-1]).tolist(), (right / kept).tolist(), strict=True))
