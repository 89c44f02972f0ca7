"""Comparing systems on the same gold: who is clearly ahead of whom, and by how much."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from scorer.core.counts import Counts, Mask
from scorer.core.gold import Gold
from scorer.output.tables import RENDERERS, TextTable
from scorer.reading.files import MAX_BYTES
from scorer.reading.problems import InputError, Problems
from scorer.stats.draws import draw_scores
from scorer.stats.holm import holm
from scorer.stats.max_t import ALPHA, Pairs
from scorer.stats.permutation import permutation_p_values
from scorer.stats.ranks import (
    METHOD,
    RankSets,
    explanation,
    p_value_text,
    power_warnings,
    range_text,
    ranks_of,
)
from scorer.stats.resampling import LEVEL, RESAMPLES, Interval, Resampler, bootstrap_interval
from scorer.tasks.evaluation import Report, evaluate


@dataclass(frozen=True)
class RankedSystem:
    name: str
    score: float
    interval: Interval
    rank: int
    best_rank: int
    worst_rank: int
    tier: int
    ahead_of: list[str]


@dataclass(frozen=True)
class Lead:
    """`first` minus `second`, as the rank sets judge it. `lead_needed` is None if no lead would be clear."""

    first: str
    second: str
    difference: float
    lead_needed: float | None
    p_adjusted: float
    clearly_ahead: bool


@dataclass(frozen=True)
class Difference(Lead):
    """With the figures for this pair taken alone, and `p_holm`, which corrects `p_value` over all pairs."""

    interval: Interval
    p_value: float
    p_holm: float


@dataclass(frozen=True)
class Comparison:
    """Systems, best first, and the differences between them."""

    systems: list[RankedSystem]
    leads: list[Lead]
    resamples: int
    seed: int
    level: float
    signature: str
    unit: str
    # Permutation tests of all pairs take far longer than the rest, and no table shows them.
    _permute: Callable[[], list[Difference]] = field(compare=False, repr=False)
    warnings: tuple[str, ...] = ()

    @cached_property
    def differences(self) -> list[Difference]:
        return self._permute()

    def to_dict(self) -> dict[str, Any]:
        return {
            "systems": [asdict(system) for system in self.systems],
            "differences": [asdict(difference) for difference in self.differences],
            **{key: getattr(self, key) for key in ("resamples", "seed", "level", "signature", "warnings")},
            "rank_method": METHOD,
        }

    def render(self, style: str = "table") -> str:
        """The comparison as `table` (for a terminal), `markdown`, `latex` or `json`."""
        if style == "json":
            return json.dumps(self.to_dict(), indent=2)
        if style not in RENDERERS:
            raise ValueError(f"style must be json or one of {', '.join(RENDERERS)}")
        ranking = TextTable(
            f"Scores ({self.resamples:,} resamples of {self.unit}s, seed {self.seed}; {self.signature})",
            ["System", "Rank", "Score", f"{self.level:.0%} interval", "Rank range"],
            [
                [
                    x.name,
                    str(x.rank),
                    f"{x.score:.4f}",
                    str(x.interval),
                    range_text(x.best_rank, x.worst_rank),
                ]
                for x in self.systems
            ],
            note=explanation(self.unit),
        )
        pairs = TextTable(
            "Paired differences, with p-values adjusted for all the pairs",
            ["First", "Second", "Difference", "Lead needed", "Adjusted p", "Clearly ahead"],
            [
                [
                    x.first,
                    x.second,
                    f"{x.difference:+.4f}",
                    "–" if x.lead_needed is None else f"{x.lead_needed:.4f}",
                    p_value_text(x.p_adjusted),
                    "yes" if x.clearly_ahead else "no",
                ]
                for x in self.leads
            ],
            text_columns=2,
            key_columns=2,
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
    reports = evaluate_all(gold, submissions, max_bytes)
    return compare_reports(gold, reports, int(resamples), int(seed))


def evaluate_all(gold: Gold[Any], submissions: Mapping[str, Any], max_bytes: int) -> dict[str, Report]:
    """Score every submission, or raise `InputError` with the problems of them all."""
    if len(submissions) < 2:
        raise InputError("a comparison needs at least two submissions")
    problems, reports = Problems(), {}
    for name, predictions in submissions.items():
        try:
            reports[str(name)] = evaluate(gold, predictions, max_bytes=max_bytes)
        except InputError as error:
            problems.include(error)
    problems.raise_any()
    return reports


def compare_reports(
    gold: Gold[Any], reports: Mapping[str, Report], resamples: int, seed: int, warn_of_holm: bool = True
) -> Comparison:
    counts = {name: report.counts for name, report in reports.items()}
    comparison = compare_counts(gold, counts, resamples=resamples, seed=seed)
    holm_warnings = _holm_warnings(comparison) if warn_of_holm else ()
    return replace(
        comparison, warnings=(*input_warnings(gold, reports), *holm_warnings, *comparison.warnings)
    )


def input_warnings(gold: Gold[Any], reports: Mapping[str, Report]) -> list[str]:
    of_files = (f"{name}: {text}" for name, report in reports.items() for text in report.predictions.warnings)
    return [*gold.warnings, *of_files]


def _holm_warnings(comparison: Comparison) -> Iterator[str]:
    pairs = len(comparison.leads)
    if (needed := round(pairs / ALPHA)) > comparison.resamples:
        yield (
            f"With {pairs:,} pairs and {comparison.resamples:,} resamples no p_holm in the JSON can be under "
            f"{ALPHA}; read p_adjusted, or use at least {needed:,} resamples"
        )


def compare_counts(
    gold: Gold[Any],
    counts: Mapping[str, Counts],
    *,
    rows: Mask | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Comparison:
    """Compare one or more scored systems on the chosen items. Equal scores keep the order given."""
    resampler = Resampler(gold, rows, resamples, seed, ranking_only=True)
    draws = draw_scores(resampler, list(counts.values()))
    order = draws.best_first()
    names, draws = np.array(list(counts), dtype=object)[order].tolist(), draws.of(order)
    tests = Pairs(draws)
    ranks = RankSets.of_pairs(names, tests.p_values)
    scores = draws.scores.tolist()
    systems = [
        RankedSystem(
            name,
            scores[index],
            draws.interval(index),
            rank,
            *ranks.range(name),
            ranks.tier(name),
            ranks.ahead_of(name),
        )
        for index, (name, rank) in enumerate(zip(names, ranks_of(scores), strict=True))
    ]
    needed = dict(zip(combinations(range(len(names)), 2), tests.leads_needed().tolist(), strict=True))
    pairs = list(needed)
    leads = [
        Lead(
            names[a],
            names[b],
            scores[a] - scores[b],
            needed[a, b] if math.isfinite(needed[a, b]) else None,
            ranks.p_value(names[a], names[b]),
            ranks.ahead(names[a], names[b]),
        )
        for a, b in pairs
    ]

    def permute() -> list[Difference]:
        p_values = permutation_p_values(resampler, [counts[name] for name in names], pairs)
        intervals = (
            bootstrap_interval(lead.difference, draws.resampled[a] - draws.resampled[b], draws.patients, -1.0)
            for lead, (a, b) in zip(leads, pairs, strict=True)
        )
        figures = zip(leads, intervals, p_values.tolist(), holm(p_values).tolist(), strict=True)
        return [Difference(**vars(lead), interval=i, p_value=p, p_holm=h) for lead, i, p, h in figures]

    unit = gold.scheme.unit
    warnings = tuple(power_warnings(draws, unit))
    return Comparison(systems, leads, resamples, seed, LEVEL, gold.signature, unit, permute, warnings)
