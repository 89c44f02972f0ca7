"""The runs that an overview is made from, scored and ranked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scorer.core.counts import Counts, Mask
from scorer.core.gold import Gold
from scorer.core.scores import Scores, score_rows
from scorer.reading.problems import InputError
from scorer.stats.board import board_statistics
from scorer.stats.ranks import ranks_of
from scorer.stats.resampling import Interval


@dataclass(frozen=True, eq=False)
class SystemRun:
    """One scored submission. Without a `team`, it is a team of its own.

    Each team has one `ranked` run, which alone needs its `predictions`. `public` marks the run that
    stood on the public board, if that was another. A `baseline` is listed, but never ranked.
    """

    name: str
    counts: Counts
    predictions: Any = None
    team: str = ""
    description: str = ""
    links: tuple[str, ...] = ()
    ranked: bool = True
    baseline: bool = False
    public: bool = False

    @property
    def owner(self) -> str:
        return self.team or self.name


@dataclass(frozen=True, eq=False)
class Placing:
    """A line of the final ranking. `key` names it in the statistics. A baseline has no rank."""

    key: str
    run: SystemRun
    scores: Scores
    rank: int | None
    interval: Interval

    @property
    def name(self) -> str:
        return baseline_name(self.run.team, self.run.name) if self.run.baseline else self.run.owner


def baseline_name(team: str, system: str) -> str:
    return f"{': '.join(filter(None, [team, system]))} (baseline)"


class Results:
    """`placings` are the teams and baselines, best first; `teams` leaves the baselines out."""

    def __init__(
        self,
        gold: Gold[Any],
        runs: Sequence[SystemRun],
        rows: Mask | None,
        public_rows: Mask | None,
        resamples: int,
        seed: int,
    ) -> None:
        self.gold, self.scheme, self.runs, self.public_rows = gold, gold.scheme, runs, public_rows
        self._beside_score = gold.scheme.beside_score(published=True)
        self.rows = gold.scored if rows is None else rows & gold.scored
        listed = {str(place): run for place, run in enumerate(runs) if run.ranked or run.baseline}
        teams = {key: run.counts for key, run in listed.items() if not run.baseline}
        if not teams:
            raise InputError("an overview needs at least one team with a ranked run")
        baselines = {key: run.counts for key, run in listed.items() if run.baseline}
        self.statistics = board_statistics(
            gold, teams, baselines, rows=self.rows, resamples=resamples, seed=seed
        )
        scores = self.statistics.scores
        ranks = dict(zip(teams, ranks_of([scores[key] for key in teams]), strict=True))
        self.placings = [
            Placing(
                key,
                run,
                score_rows(gold, run.counts, self.rows),
                ranks.get(key),
                self.statistics.intervals[key],
            )
            for key, run in sorted(listed.items(), key=lambda each: -round(scores[each[0]], 12))
        ]
        self.teams = [placing for placing in self.placings if not placing.run.baseline]

    def public_score(self, run: SystemRun) -> float:
        return score_rows(self.gold, run.counts, self.public_rows).score

    def figure_titles(self) -> list[str]:
        """The headings of `figures`."""
        return [self.scheme.score_title, *self._beside_score.values()]

    def figures(self, scores: Scores) -> list[float]:
        """The score, then the other metrics that a board shows."""
        return [scores.score, *(scores.metrics[name] for name in self._beside_score)]
