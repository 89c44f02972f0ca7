"""Comparing systems on the same gold: paired differences, corrected p-values and rank intervals."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from scorer.core.counts import Counts, Floats, Mask
from scorer.core.gold import Gold
from scorer.evaluation import evaluate
from scorer.output.tables import RENDERERS, TextTable
from scorer.reading.files import MAX_BYTES
from scorer.reading.problems import InputError, Problems
from scorer.stats.resampling import LEVEL, RESAMPLES, Interval, Resampler, bootstrap_interval

# Scores closer than this differ only by the order of floating-point sums.
_TIE = 1e-12


@dataclass(frozen=True)
class System:
    name: str
    score: float
    interval: Interval
    rank: int
    best_rank: int
    worst_rank: int


@dataclass(frozen=True)
class Difference:
    """`first` minus `second`. `p_holm` is corrected over all the pairs in the comparison."""

    first: str
    second: str
    difference: float
    interval: Interval
    p_value: float
    p_holm: float


@dataclass(frozen=True)
class Comparison:
    """Systems, best first, and the differences between them."""

    systems: list[System]
    differences: list[Difference]
    resamples: int
    seed: int
    level: float
    signature: str
    warnings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def render(self, style: str = "table") -> str:
        """The comparison as `table` (for a terminal), `markdown`, `latex` or `json`."""
        if style == "json":
            return json.dumps(self.to_dict(), indent=2)
        if style not in RENDERERS:
            raise ValueError(f"style must be json or one of {', '.join(RENDERERS)}")
        level = f"{self.level:.0%} interval"
        ranking = TextTable(
            f"Scores ({self.resamples:,} resamples of patients, seed {self.seed}; {self.signature})",
            ["System", "Rank", "Score", level, "Rank interval"],
            [
                [x.name, str(x.rank), f"{x.score:.4f}", str(x.interval), f"{x.best_rank}-{x.worst_rank}"]
                for x in self.systems
            ],
        )
        pairs = TextTable(
            "Paired differences, with two-sided permutation p-values",
            ["First", "Second", "Difference", level, "p", "Holm p"],
            [
                [
                    x.first,
                    x.second,
                    f"{x.difference:+.4f}",
                    str(x.interval),
                    f"{x.p_value:.3g}",
                    f"{x.p_holm:.3g}",
                ]
                for x in self.differences
            ],
            text_columns=2,
        )
        return "\n\n".join(map(RENDERERS[style], (ranking, pairs)))

    def __str__(self) -> str:
        return self.render()


def compare(
    gold: Gold[Any],
    submissions: Mapping[str, Any],
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
    max_bytes: int = MAX_BYTES,
) -> Comparison:
    """Compare submissions, given by name; each is anything that `evaluate` takes."""
    if not isinstance(submissions, Mapping):
        raise TypeError('submissions must map names to predictions, as {"ours": "ours.json", ...} does')
    resamples, seed = int(resamples), int(seed)
    if len(submissions) < 2:
        raise InputError("a comparison needs at least two submissions")
    problems = Problems()
    counts, warnings = {}, list(gold.warnings)
    for name, predictions in submissions.items():
        try:
            report = evaluate(gold, predictions, max_bytes=max_bytes)
        except InputError as error:
            problems.include(error)
            continue
        counts[str(name)] = report.counts
        warnings += [f"{name}: {warning}" for warning in report.predictions.warnings]
    problems.raise_any()
    pairs = math.comb(len(counts), 2)
    if (needed := round(pairs / (1 - LEVEL))) > resamples:
        warnings.append(
            f"With {pairs:,} pairs and {resamples:,} resamples no Holm p-value can be under {1 - LEVEL:.2f}; "
            f"use at least {needed:,} resamples"
        )
    return replace(compare_counts(gold, counts, resamples=resamples, seed=seed), warnings=tuple(warnings))


def compare_counts(
    gold: Gold[Any],
    counts: Mapping[str, Counts],
    *,
    rows: Mask | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    neighbours_only: bool = False,
) -> Comparison:
    """Compare one or more scored systems on the chosen items. Equal scores keep the order given."""
    resampler = Resampler(gold, rows, resamples, seed)
    observed = {name: resampler.view_scores(resampler.totals(counts[name])) for name in counts}
    score = {name: float(resampler.ranking_scores(observed[name])[0]) for name in counts}
    names = sorted(counts, key=lambda name: -round(score[name], 12))
    resampled, shortfalls = _bootstrap(resampler, [(counts[name], observed[name]) for name in names])
    ranks = _ranks(np.array([[score[name]] for name in names]))[:, 0]
    rank_ranges = np.quantile(_ranks(resampled), [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=1, method="nearest")
    systems = [
        System(
            name,
            score[name],
            bootstrap_interval(
                score[name], resampled[place], resampler.patients, shortfall=shortfalls[place]
            ),
            int(ranks[place]),
            int(min(ranks[place], rank_ranges[0, place])),
            int(max(ranks[place], rank_ranges[1, place])),
        )
        for place, name in enumerate(names)
    ]
    places = range(len(names))
    pairs = list(pairwise(places) if neighbours_only else combinations(places, 2))
    p_values = _permutation_p_values(resampler, [counts[name] for name in names], pairs)
    differences = []
    for (a, b), p_value, p_holm in zip(pairs, p_values.tolist(), holm(p_values).tolist(), strict=True):
        gap = score[names[a]] - score[names[b]]
        interval = bootstrap_interval(gap, resampled[a] - resampled[b], resampler.patients, lowest=-1.0)
        differences.append(Difference(names[a], names[b], gap, interval, p_value, p_holm))
    return Comparison(systems, differences, resamples, seed, LEVEL, gold.signature)


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty_like(p_values)
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1.0)


def _bootstrap(resampler: Resampler, systems: list[tuple[Counts, Floats]]) -> tuple[Floats, list[float]]:
    """Scores, systems by resamples, and each system's mean shortfall. All share the draws, so they pair."""
    batches, shortfalls = [], np.zeros(len(systems))
    for weights in resampler.bootstrap_weights():
        present = resampler.present(weights)
        scores = []
        for place, (counts, observed) in enumerate(systems):
            drawn = resampler.view_scores(resampler.totals(counts, weights))
            scores.append(resampler.ranking_scores(drawn, present))
            shortfalls[place] += resampler.shortfalls(observed, drawn, present).sum()
        batches.append(scores)
    return np.concatenate(batches, axis=1), (shortfalls / resampler.resamples).tolist()


def _ranks(scores: Floats) -> Floats:
    return np.array([1 + (scores > own + _TIE).sum(axis=0) for own in scores])


def _permutation_p_values(
    resampler: Resampler, systems: list[Counts], pairs: list[tuple[int, int]]
) -> Floats:
    """Two-sided: how often swapping the two systems' answers for half the patients gives as large a gap."""

    def gap(first: Floats, second: Floats) -> Floats:
        scores = [resampler.ranking_scores(resampler.view_scores(totals)) for totals in (first, second)]
        return np.abs(scores[0] - scores[1])

    whole = [resampler.totals(counts) for counts in systems]
    observed = [gap(whole[a], whole[b]) for a, b in pairs]
    as_large = np.zeros(len(pairs))
    for weights in resampler.swap_weights() if pairs else ():
        swapped: dict[int, Floats] = {}
        for place, (a, b) in enumerate(pairs):
            # Pairs come in order, so the totals of systems before `a` are no longer needed.
            swapped = {system: totals for system, totals in swapped.items() if system >= a}
            for system in {a, b} - swapped.keys():
                swapped[system] = resampler.totals(systems[system], weights)
            moved = swapped[b] - swapped[a]
            as_large[place] += (gap(whole[a] + moved, whole[b] - moved) >= observed[place] - _TIE).sum()
    return (as_large + 1) / (resampler.resamples + 1)
