"""The processor time that a final board's statistics take, on synthetic gold.

python -m benchmarks.rank_speed [--teams 500] [--only WORD]
"""

import argparse
import json
import time
from collections.abc import Callable

import numpy as np

from benchmarks.rank_simulation import SKILLS, AnswerPool
from benchmarks.synthetic_systems import (
    Contest,
    label_contest,
    multilabel_contest,
    random_groups,
    span_contest,
)
from scorer.stats.board import board_statistics

# How to make the gold, its number of items, and whether it has nine subgroups.
CASES: dict[str, tuple[Callable[[np.random.Generator], Contest], int, bool]] = {
    "MedExACT, 451 notes, 9 subgroups": (lambda random: span_contest(random, 100), 451, True),
    "82 classes, 18,634 rows": (lambda random: label_contest(random, "abjadmed", 18_634), 18_634, False),
    "82 classes, 18,634 rows, 9 subgroups": (
        lambda random: label_contest(random, "abjadmed", 18_634),
        18_634,
        True,
    ),
    "Multilabel, 3,000 labels, 3,000 rows": (
        lambda random: multilabel_contest(random, 3000, 3000, 8),
        3000,
        False,
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--teams", type=int, default=500)
    parser.add_argument("--only", default="", help="run the cases whose name holds this")
    options = parser.parse_args()
    for title, (contest, items, grouped) in CASES.items():
        if options.only not in title:
            continue
        random = np.random.default_rng(0)
        pool = AnswerPool(contest(random))
        gold = pool.test_set(items, random_groups(random, items) if grouped else {})
        rows, levels = np.arange(items) % pool.items, random.uniform(0, len(SKILLS) - 1, options.teams)
        teams = {str(team): pool.counts(random, rows, np.full(items, x)) for team, x in enumerate(levels)}
        started = time.process_time()
        stored = json.dumps(board_statistics(gold, teams).ranks.to_json())
        seconds = time.process_time() - started
        print(
            f"{title}: {seconds:.1f} s for {options.teams} teams; {len(stored) // 1000} kB stored", flush=True
        )


if __name__ == "__main__":
    main()
