"""Do the intervals cover, and does the test hold its level? Draws test sets from synthetic populations.

python benchmarks/scorer_simulation.py [--trials 1000]
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from scorer import evaluate, load_gold
from scorer.core.counts import Counts, Ints
from scorer.core.gold import Cohort, Gold, Groups
from scorer.core.scores import score_rows
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.spans.medexact.gold import MedexactGold
from scorer.kinds.spans.submission import span_records
from scorer.kinds.table_task import TableTask
from scorer.output.tables import TextTable
from scorer.results.comparison import compare_counts
from scorer.stats.intervals import uncertainty
from scorer.stats.resampling import Interval
from scorer.tasks.task_files import load_task
from server.demo.corpora import write_notes


@dataclass(frozen=True)
class Population:
    """Systems `a` and `twin` are equally good by construction; `b` is worse."""

    gold: Gold[Any]
    counts: dict[str, Counts]
    subset: Callable[[Ints, Groups], Gold[Any]]


def span_population(random: np.random.Generator, grouped: bool, notes: int = 1500) -> Population:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_notes(folder, {"test": notes})
        stats = folder / "stats.csv" if grouped else None
        gold = load_gold(
            folder / "data", raw_text_dir=folder / "raw_text", stats_csv=stats, tokenizer="plain"
        )
    assert isinstance(gold, MedexactGold)
    documents = list(gold.documents.values())
    ease = random.beta(8, 4, notes)

    def system(skill: float) -> Counts:
        found = {}
        for name, document, chance in zip(gold.ids, documents, ease * skill, strict=True):
            found[name] = [
                (start, end, category if random.random() < chance else int(random.integers(1, 10)))
                for start, end, category, _ in document.markup.spans
            ]
        return evaluate(gold, span_records(found)).counts

    def subset(rows: Ints, groups: Groups) -> Gold[Any]:
        drawn = {str(place): documents[row] for place, row in enumerate(rows)}
        return MedexactGold(
            gold.task, drawn, None, Cohort(groups=groups), [gold.tokens[row] for row in rows], ""
        )

    return Population(gold, {"a": system(1), "twin": system(1), "b": system(0.93)}, subset)


def label_population(random: np.random.Generator, name: str, rows: int = 100_000) -> Population:
    task = cast(TableTask, load_task(name))
    ids = np.array(list(task.labels))
    # 82 classes get a long tail: the rarest has a twentieth of the commonest's rows.
    prior = 1 / (4 + np.arange(len(ids)))
    labels = random.choice(ids, rows, p=prior / prior.sum())
    gold = LabelGold(task, [*map(str, range(rows))], labels.tolist())
    ease = random.beta(4, 3, rows)

    def system(skill: float) -> Counts:
        answers = np.where(random.random(rows) < ease * skill, labels, random.permutation(labels))
        return evaluate(gold, dict(enumerate(answers.tolist()))).counts

    def subset(drawn: Ints, groups: Groups) -> Gold[Any]:
        return LabelGold(task, [*map(str, range(len(drawn)))], labels[drawn].tolist())

    return Population(gold, {"a": system(1), "twin": system(1), "b": system(0.93)}, subset)


def take(counts: Counts, rows: Ints, items: int) -> Counts:
    place = np.full(items, -1)
    place[rows] = np.arange(len(rows))
    kept = place[counts.item] >= 0
    return Counts(place[counts.item[kept]], counts.column[kept], counts.value[kept], counts.columns)


def simulate(population: Population, size: int, trials: int, resamples: int, seed: int) -> dict[str, float]:
    """The share of trials in which each interval held the truth, or each pair was told apart."""
    random = np.random.default_rng(seed)
    whole, items = population.gold, len(population.gold.ids)
    truth = {name: score_rows(whole, counts) for name, counts in population.counts.items()}
    true_groups = {(group.dimension, group.name): group.score for group in truth["a"].groups}
    events: dict[str, list[bool]] = defaultdict(list)

    def record(event: str, interval: Interval, value: float) -> None:
        events[event].append(interval.low <= value <= interval.high)

    for trial in range(trials):
        rows = random.choice(items, size, replace=False)
        groups = {
            key: {name: mask[rows] for name, mask in named.items()} for key, named in whole.groups.items()
        }
        gold = population.subset(rows, groups)
        counts = {name: take(own, rows, items) for name, own in population.counts.items()}
        estimate = uncertainty(gold, counts["a"], resamples=resamples, seed=trial)
        record("score", estimate.interval, truth["a"].score)
        for group in estimate.groups:
            if group.interval:
                record("subgroup", group.interval, true_groups[group.dimension, group.name])
        for pair in compare_counts(gold, counts, resamples=resamples, seed=trial).differences:
            if {pair.first, pair.second} == {"a", "b"}:
                record("difference", pair.interval, truth[pair.first].score - truth[pair.second].score)
                events["power"].append(pair.p_value <= 0.05)
            elif {pair.first, pair.second} == {"a", "twin"}:
                events["false alarm"].append(pair.p_value <= 0.05)
    return {event: float(np.mean(outcomes)) for event, outcomes in events.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--resamples", type=int, default=399)
    options = parser.parse_args()
    random = np.random.default_rng(0)
    grouped, tail = span_population(random, grouped=True), label_population(random, "abjadmed")
    cases = [
        ("Base score, 53 notes", span_population(random, grouped=False), 53),
        ("Final score, 30 notes", grouped, 30),
        ("Final score, 53 notes", grouped, 53),
        ("Macro-F1, 5 classes, 600 rows", label_population(random, "abstracts"), 600),
        ("Macro-F1, 82 classes, 2,000 rows", tail, 2000),
    ]
    columns = ["score", "subgroup", "difference", "false alarm", "power"]
    rows = []
    for title, population, size in cases:
        shares = simulate(population, size, options.trials, options.resamples, seed=1)
        rows.append([title, *(f"{shares[column]:.1%}" if column in shares else "" for column in columns)])
    print(
        TextTable(
            f"{options.trials} trials of {options.resamples} resamples", ["Case", *columns], rows
        ).markdown()
    )


if __name__ == "__main__":
    main()
