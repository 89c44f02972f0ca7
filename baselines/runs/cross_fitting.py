"""Tuning that is judged only on items that it was not fitted on, for every kind of task.

The held-out items are dealt into parts, and each part is answered with settings fitted on the others.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
from pydantic import Field

from baselines.progress import say, tracked
from baselines.recipes.settings import Settings
from scorer.core.counts import Counts, Floats, Ints, Mask
from scorer.core.gold import AnyGold
from scorer.core.scores import score_rows

S = TypeVar("S")
S_co = TypeVar("S_co", covariant=True)
# Given the settings so far and the items to fit on, better settings.
Step = Callable[[S, Mask], S]
# Of several steps that do nothing, one often gains by luck. A gain must be this many standard errors.
_MARGIN = 2.0
_RESAMPLES = 100


class CrossFit(Settings):
    """The `tuning` settings that every system has."""

    # The number of parts.
    cross_fit: int = Field(default=5, ge=2, le=100)
    # Keeps the steps that do not win too, to measure them. The score is still cross-fitted.
    keep_all: bool = False


@dataclass(frozen=True, repr=False)
class Tuned(Generic[S_co]):
    # Fitted on every held-out item. These are the settings that predict.
    final: S_co
    # Each was fitted without its part.
    by_part: Sequence[S_co]
    parts: Sequence[Mask]
    kept: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()

    def spliced(self, answer: Callable[[S_co, Mask], np.ndarray]) -> np.ndarray:
        """A row for every item, from each part's own settings. `answer` gives the rows of one part."""
        rows = np.concatenate([answer(*pair) for pair in zip(self.by_part, self.parts, strict=True)])
        return rows[np.argsort(np.concatenate([*map(np.flatnonzero, self.parts)]))]

    def counts(self, count: Callable[[S_co], Counts]) -> Counts:
        each = [*map(count, self.by_part)]
        own = [(counts, part[counts.item]) for counts, part in zip(each, self.parts, strict=True)]
        entries = ((counts.item[rows], counts.column[rows], counts.value[rows]) for counts, rows in own)
        item, column, value = map(np.concatenate, zip(*entries, strict=True))
        return Counts.from_entries(item, column, value, each[0].columns)

    def metrics(self) -> dict[str, object]:
        return {"tuning": {"kept": self.kept, "dropped": self.dropped}}

    def announce(self) -> None:
        if self.kept:
            say(f"Tuning keeps: {', '.join(self.kept)}")
        if self.dropped:
            say(f"Tuning finds no reliable gain from: {', '.join(self.dropped)}")


def cross_fit(
    start: Callable[[Mask], S],
    steps: Mapping[str, Step[S]],
    gold: AnyGold,
    count: Callable[[S], Counts],
    groups: Ints,
    settings: CrossFit,
    reweighting: Floats | None = None,
) -> Tuned[S]:
    """Tries the steps in turn. `start` fits what needs no trial, and `count` scores every item of `gold`.

    `reweighting` gives the items other weights, under which a step must not lose.
    """
    parts, everything = _parts(groups, settings.cross_fit), np.ones(len(groups), bool)
    final = start(everything)
    if len(parts) < 2:
        return Tuned(final, [final], parts, dropped=tuple(steps))
    tuned = Tuned(final, [start(~part) for part in parts], parts)
    for name in tracked(list(steps), "Tuning"):
        step = steps[name]
        if (final := step(tuned.final, everything)) != tuned.final:
            by_part = [step(own, ~part) for own, part in zip(tuned.by_part, parts, strict=True)]
            tried = replace(tuned, final=final, by_part=by_part, kept=(*tuned.kept, name))
            if settings.keep_all or _wins(
                gold, tried.counts(count), tuned.counts(count), groups, reweighting
            ):
                tuned = tried
                continue
        tuned = replace(tuned, dropped=(*tuned.dropped, name))
    return tuned


def group_numbers(groups: Sequence[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(group, len(numbers)) for group in groups], dtype=np.int64)


def _parts(groups: Ints, count: int) -> list[Mask]:
    """Whole groups, so that a patient's items never judge what the same patient's have fitted."""
    distinct, indices = np.unique(groups, return_inverse=True)
    dealt = np.random.default_rng(0).permutation(len(distinct))[indices] % count
    return [dealt == part for part in range(min(count, len(distinct)))]


def _wins(gold: AnyGold, tried: Counts, before: Counts, groups: Ints, reweighting: Floats | None) -> bool:
    def gain(weights: Floats) -> float:
        return (
            score_rows(gold, weighted(tried, weights)).score
            - score_rows(gold, weighted(before, weights)).score
        )

    if (found := gain(np.ones(len(groups)))) <= 0 or (reweighting is not None and gain(reweighting) < 0):
        return False
    # A paired bootstrap, in which each group is drawn once on average.
    draws = np.random.default_rng(0).poisson(size=(_RESAMPLES, groups.max() + 1)).astype(np.float64)
    return bool(found > _MARGIN * np.std([gain(draw[groups]) for draw in draws]) + 1e-12)


def weighted(counts: Counts, weights: Floats) -> Counts:
    return replace(counts, value=counts.value * weights[counts.item])
