"""Geometry for the templates' charts. Positions are percentages, so text keeps its size on a phone."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

_MOST_TICKS = 5
_STEPS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1.0)
_SHADES = 5


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        values = (
            self.low + self.step * index for index in range(round((self.high - self.low) / self.step) + 1)
        )
        return [(self.at(value), f"{value:.{3 if self.step < 0.01 else 2}f}") for value in values]


def axis(values: Iterable[float], most_ticks: int = _MOST_TICKS) -> Axis:
    """Round bounds around scores. None is above 1, and only some metrics go below 0."""
    scores = list(values)
    low, high = max(0.0 if min(scores) >= 0 else -1.0, min(scores) - 0.002), min(1.0, max(scores) + 0.002)
    step = next(step for step in _STEPS if high - low <= step * most_ticks)
    return Axis(math.floor(low / step) * step, math.ceil(high / step) * step, step)


def shade(value: float, low: float, high: float) -> int:
    """From 0 for the lowest of a table's scores to 4 for the highest."""
    return min(_SHADES - 1, int(_SHADES * (value - low) / (high - low))) if high > low else 0


def spread(count: int) -> list[float]:
    """Evenly spaced positions, clear of both ends."""
    return [round(100 * (index + 0.5) / count, 2) for index in range(count)]
