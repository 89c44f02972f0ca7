"""All the statistics of a final board, from one pass over shared resamples."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from scorer.core.counts import Counts, Mask
from scorer.core.gold import Gold
from scorer.stats.draws import draw_scores, shuffled_worst_groups
from scorer.stats.ranks import RankSets, rank_sets
from scorer.stats.resampling import LEVEL, RESAMPLES, Interval, Resampler


@dataclass(frozen=True)
class BoardStatistics:
    """`ranks` holds the teams; the other figures are for the baselines too."""

    scores: dict[str, float]
    intervals: dict[str, Interval]
    shuffled_worst_group: dict[str, float]
    ranks: RankSets
    resamples: int
    seed: int
    level: float = LEVEL


def board_statistics(
    gold: Gold[Any],
    teams: Mapping[str, Counts],
    baselines: Mapping[str, Counts] | None = None,
    *,
    rows: Mask | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> BoardStatistics:
    """Teams with equal scores keep the order given. A baseline moves no team's figures."""
    systems = {**teams, **(baselines or {})}
    resampler = Resampler(gold, rows, resamples, seed, ranking_only=True)
    shuffled = shuffled_worst_groups(resampler, list(systems.values()))
    draws = draw_scores(resampler, list(systems.values()), shuffled)
    return BoardStatistics(
        dict(zip(systems, draws.scores.tolist(), strict=True)),
        {name: draws.interval(index) for index, name in enumerate(systems)},
        {} if shuffled is None else dict(zip(systems, shuffled.mean(axis=1).tolist(), strict=True)),
        rank_sets(list(teams), draws.of(range(len(teams)))),
        resamples,
        seed,
    )
