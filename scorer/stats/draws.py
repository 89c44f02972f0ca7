"""Many systems scored on the same resamples, so that their differences are paired."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scorer.core.counts import Counts, Floats
from scorer.stats.resampling import Interval, Resampler, bootstrap_interval

# The more items and groups there are, the more a shuffle costs, and the less one differs from the next.
_MOST_SHUFFLES, _FEWEST_SHUFFLES, _SHUFFLED_CELLS = 200, 20, 6_000_000


@dataclass(frozen=True)
class Draws:
    """Ranking scores. Every table has a row for each system, and a column for each resample."""

    scores: Floats
    resampled: Floats
    # What `Resampler.shortfalls` gives.
    shortfalls: Floats
    # Where the worst group counts: its noise with the groups made alike, and with their labels shuffled.
    group_noise: tuple[Floats, ...]
    # How far each resample's weights are from one for every patient.
    distances: Floats
    patients: int

    def of(self, systems: Sequence[int]) -> "Draws":
        chosen = list(systems)
        return replace(
            self,
            scores=self.scores[chosen],
            resampled=self.resampled[chosen],
            shortfalls=self.shortfalls[chosen],
            group_noise=tuple(noise[chosen] for noise in self.group_noise),
        )

    def best_first(self) -> list[int]:
        """The systems' indices in order of score. Equal scores keep the order given."""
        return sorted(range(len(self.scores)), key=lambda index: -round(float(self.scores[index]), 12))

    def interval(self, system: int) -> Interval:
        score, shortfall = float(self.scores[system]), float(self.shortfalls[system].mean())
        return bootstrap_interval(score, self.resampled[system], self.patients, shortfall=shortfall)


def draw_scores(resampler: Resampler, systems: Sequence[Counts], shuffled: Floats | None = None) -> Draws:
    """`shuffled` saves time if the caller already has what `shuffled_worst_groups` gives."""
    observed = [resampler.view_scores(resampler.totals(counts)) for counts in systems]
    resampled, shortfalls = np.zeros((2, len(systems), resampler.resamples))
    distances = np.zeros(resampler.resamples)
    done = 0
    for weights in resampler.bootstrap_weights():
        present, batch = resampler.present(weights), slice(done, done + weights.shape[1])
        done = batch.stop
        moved = weights[resampler.first_items].view(np.int8) - 1
        distances[batch] = np.sqrt(np.einsum("pr,pr->r", moved, moved, dtype=np.int64))
        for index, counts in enumerate(systems):
            drawn = resampler.view_scores(resampler.totals(counts, weights))
            resampled[index, batch] = resampler.ranking_scores(drawn, present)
            shortfalls[index, batch] = resampler.shortfalls(observed[index], drawn, present)
    scores = np.array([resampler.ranking_scores(views)[0] for views in observed])
    group_noise: tuple[Floats, ...] = ()
    if resampler.groups_rank and systems:
        worst = shuffled_worst_groups(resampler, systems) if shuffled is None else shuffled
        assert worst is not None
        overall = np.array([views[0] for views in observed])
        group_noise = (-shortfalls, resampler.gold.ranking_score(overall, worst) - overall)
    return Draws(scores, resampled, shortfalls, group_noise, distances, resampler.patients)


def shuffled_worst_groups(resampler: Resampler, systems: Sequence[Counts]) -> Floats | None:
    """The worst group's score with the groups dealt at random, systems by shuffles. None without groups."""
    if not (systems and resampler.groups):
        return None
    affordable = _SHUFFLED_CELLS // (int(resampler.rows.sum()) * len(resampler.groups))
    shuffles = min(_MOST_SHUFFLES, max(_FEWEST_SHUFFLES, affordable))
    shuffler = Resampler(resampler.gold, resampler.rows, shuffles, resampler.seed)
    # Shuffles follow the bootstrap in the random stream, as they do in `uncertainty`, so that the two agree.
    deque(shuffler.bootstrap_weights(), maxlen=0)
    return shuffler.shuffled_worst_groups(systems)
