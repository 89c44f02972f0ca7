"""Is the whole board right 95% of the time, and how wide are its rank ranges?

python -m benchmarks.rank_simulation [--trials 400] [--only WORD]
"""

import argparse
import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.synthetic_systems import (
    SHARES,
    Contest,
    label_contest,
    multilabel_contest,
    random_groups,
    span_contest,
)
from scorer import evaluate
from scorer.core.counts import Counts, Floats, Ints, Mask
from scorer.core.gold import PUBLIC, Gold, Groups
from scorer.output.tables import TextTable
from scorer.stats.draws import Draws, draw_scores
from scorer.stats.max_t import ALPHA, Pairs
from scorer.stats.resampling import Resampler

SYSTEMS, SIZES, BOARDS_OF_A_SIZE = 60, (5, 20, 60), 3
SKILLS, VARIANTS = np.linspace(0.45, 1.15, 5), 4
# A system's level is a place among SKILLS.
SPACINGS = {"equal": (2.5, 2.5), "unlike": (2.5, 2.5), "close": (2.2, 2.8), "spaced": (0, 3.99)}
_ENGLISH = SHARES["language"]["English"]


class AnswerPool:
    """Several answers to every item at every skill. A system picks one at random for each item.

    Items are drawn with replacement and groups at random, so every system's true score is known exactly.
    """

    def __init__(self, contest: Contest) -> None:
        self.gold, self.items = contest.gold, len(contest.gold.ids)
        pool = [evaluate(self.gold, contest.answer(x)).counts for x in np.repeat(SKILLS, VARIANTS)]
        totals = np.array([counts.total(self.gold.scored) for counts in pool])
        self.totals = totals.reshape(len(SKILLS), VARIANTS, -1).mean(axis=1)
        answer = np.concatenate([place * self.items + counts.item for place, counts in enumerate(pool)])
        order = np.argsort(answer, kind="stable")
        self.column = np.concatenate([counts.column for counts in pool])[order]
        self.value = np.concatenate([counts.value for counts in pool])[order]
        self.bounds = np.searchsorted(answer[order], np.arange(len(pool) * self.items + 1))

    def truth(self, english: float, other: float) -> float:
        """The true score of a system with these levels in the two language groups."""
        mixes = np.maximum(0, 1 - np.abs(np.array([[english], [other]]) - np.arange(len(SKILLS))))
        mixes = np.vstack([np.array([_ENGLISH, 1 - _ENGLISH]) @ mixes, mixes])
        scores = self.gold.aggregate(mixes @ self.totals)[self.gold.headline]
        return float(self.gold.ranking_score(scores[0], scores.min()))

    def levels(self, spacing: str) -> Floats:
        """Each system's two levels. Every other `unlike` system has a weak group, yet the same true score."""
        levels = np.linspace(*SPACINGS[spacing], SYSTEMS).repeat(2).reshape(SYSTEMS, 2)
        if spacing == "unlike":
            low, high, weak = 2.5, 3.99, 2.15
            for _ in range(50):
                middle = (low + high) / 2
                low, high = (
                    (middle, high) if self.truth(middle, weak) < self.truth(2.5, 2.5) else (low, middle)
                )
            levels[::2] = low, weak
        return levels

    def counts(self, random: np.random.Generator, rows: Ints, levels: Floats) -> Counts:
        skill = (levels + random.random(len(rows))).astype(int)
        answers = (skill * VARIANTS + random.integers(VARIANTS, size=len(rows))) * self.items + rows
        starts, lengths = self.bounds[answers], self.bounds[answers + 1] - self.bounds[answers]
        cells = np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
        item = np.repeat(np.arange(len(rows)), lengths)
        return Counts.from_entries(item, self.column[cells], self.value[cells], self.gold.columns)

    def test_set(self, size: int, groups: Groups) -> Gold[Any]:
        """Gold that scores counts as the pool's does, for `size` patients."""
        gold = copy.copy(self.gold)
        gold.ids = gold.patients = [*map(str, range(size))]
        gold.usage, gold.scored, gold.groups = np.full(size, PUBLIC), np.ones(size, dtype=bool), groups
        return gold


def decisions(draws: Draws) -> Iterator[Mask]:
    """Which pairs are told apart by the kit, by a single step of its statistic, and by plain max-t."""
    pairs = Pairs(draws)
    yield pairs.p_values <= ALPHA
    everything = np.arange(len(pairs.leads))
    allowed = int(ALPHA * (len(draws.distances) + 1) + 1e-9)
    largest = np.max([np.abs(noise).max(axis=0) for _, noise in pairs.noise(everything)], axis=0)
    yield pairs.evidence > np.sort(largest)[-allowed]
    noise = draws.resampled[pairs.first] - draws.resampled[pairs.second] - pairs.leads[:, None]
    errors = np.maximum(noise.std(axis=1), 1e-12)
    yield pairs.leads / errors > np.sort(np.abs(noise / errors[:, None]).max(axis=0))[-allowed]


def simulate(pool: AnswerPool, size: int, spacing: str, trials: int, resamples: int) -> dict[int, Floats]:
    """By number of systems, and for each of `decisions`: right boards, mean width, boards that are narrower.

    A board is right if no system is called clearly ahead of one that is truly as good or better. All its
    ranges then hold the true ranks. It is narrower if any of its ranges is narrower than the kit's.
    """
    random, levels = np.random.default_rng(1), pool.levels(spacing)
    truth = np.array([pool.truth(*own) for own in levels])
    outcomes: dict[int, list[Any]] = {systems: [] for systems in SIZES}
    for trial in range(trials):
        rows, groups = random.integers(pool.items, size=size), random_groups(random, size)
        english = groups["language"]["English"]
        counts = [pool.counts(random, rows, np.where(english, *own)) for own in levels]
        resampler = Resampler(pool.test_set(size, groups), None, resamples, trial, ranking_only=True)
        draws = draw_scores(resampler, counts)
        for systems in SIZES:
            chosen = random.permutation(SYSTEMS).reshape(-1, systems)
            for board in chosen[:BOARDS_OF_A_SIZE]:
                order = board[draws.of(board).best_first()]
                first, second = np.triu_indices(systems, 1)
                false = truth[order[first]] <= truth[order[second]] + 1e-9
                apart = np.array(list(decisions(draws.of(order))))
                widths = np.array(
                    [systems - np.bincount([*first[x], *second[x]], minlength=systems) for x in apart]
                )
                right, narrower = ~(apart & false).any(axis=1), (widths < widths[0]).any(axis=1)
                outcomes[systems].append([right, widths.mean(axis=1), narrower])
    return {systems: np.mean(boards, axis=0) for systems, boards in outcomes.items()}


def _positions(random: np.random.Generator) -> Contest:
    return span_contest(random, 500, metric="micro_f1", worst_group_weight=0.0)


CASES: dict[str, tuple[Callable[[np.random.Generator], Contest], int]] = {
    "MedExACT, 53 notes": (lambda random: span_contest(random, 300), 53),
    "Spans by position, 100 notes": (_positions, 100),
    "Spans by position, 15 notes": (_positions, 15),
    "5 classes, 600 rows": (lambda random: label_contest(random, "abstracts", 20_000), 600),
    "82 classes, 2,000 rows": (lambda random: label_contest(random, "abjadmed", 30_000), 2000),
    "Multilabel, 30 labels, 300 rows": (lambda random: multilabel_contest(random, 30, 10_000), 300),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400, help="for equal systems; others get a quarter")
    parser.add_argument("--resamples", type=int, default=299)
    parser.add_argument("--only", default="", help="run the cases whose name holds this")
    options = parser.parse_args()
    header = [
        "Systems are",
        "Systems",
        "Right",
        "Plain right",
        "Width",
        "Single step",
        "Plain",
        "Wider boards",
    ]
    for title, (contest, size) in CASES.items():
        if options.only not in title:
            continue
        pool, rows = AnswerPool(contest(np.random.default_rng(0))), []
        for spacing, (lowest, highest) in SPACINGS.items():
            if spacing == "unlike" and pool.gold.scheme.score_is_headline:
                continue
            trials = options.trials if lowest == highest else max(1, options.trials // 4)
            for systems, figures in simulate(pool, size, spacing, trials, options.resamples).items():
                right, widths, narrower = figures
                shares = [f"{right[0]:.1%}", f"{right[2]:.1%}"]
                rows.append(
                    [spacing, str(systems), *shares, *map("{:.1f}".format, widths), f"{narrower[1]:.1%}"]
                )
        print(TextTable(title, header, rows).markdown(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
