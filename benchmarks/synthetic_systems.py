"""Synthetic gold of every kind, with synthetic systems of any skill."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from scorer import load_gold
from scorer.core.gold import Cohort, Gold, Groups
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.multilabel.gold import MultilabelGold
from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.submission import span_records
from scorer.kinds.spans.task import SpanTask
from scorer.kinds.table_task import MultilabelTask, TableTask
from scorer.tasks.task_files import load_task
from server.demo.corpora import write_notes

# As uneven as a hospital's patients: among 53, the smallest groups have one to three.
SHARES = {
    "sex": {"Female": 0.45, "Male": 0.55},
    "race": {"White": 0.72, "African American": 0.1, "Hispanic": 0.05, "Asian": 0.02, "Other": 0.11},
    "language": {"English": 0.7, "Non-English": 0.3},
}


@dataclass(frozen=True)
class Contest:
    """`answer(skill)` is a new system's predictions. All systems find the same items hard."""

    gold: Gold[Any]
    answer: Callable[[float], Any]


def random_groups(random: np.random.Generator, items: int) -> Groups:
    groups = {}
    for dimension, shares in SHARES.items():
        drawn = random.choice(list(shares), items, p=list(shares.values()))
        groups[dimension] = {name: drawn == name for name in shares}
    return groups


def _long_tail(labels: int) -> Any:
    weights = 1 / (4 + np.arange(labels))
    return weights / weights.sum()


def label_contest(random: np.random.Generator, task_name: str, rows: int) -> Contest:
    task = cast(TableTask, load_task(task_name))
    labels = random.choice(list(task.labels), rows, p=_long_tail(len(task.labels)))
    ease = random.beta(4, 3, rows)

    def answer(skill: float) -> Any:
        right = random.random(rows) < ease * skill
        return dict(enumerate(np.where(right, labels, random.permutation(labels)).tolist()))

    return Contest(LabelGold(task, [*map(str, range(rows))], labels.tolist()), answer)


def multilabel_contest(random: np.random.Generator, labels: int, rows: int, each: int = 4) -> Contest:
    task = MultilabelTask("codes", "multilabel", "Synthetic codes", {x: f"Code {x}" for x in range(labels)})
    truth = random.choice(labels, (rows, each), p=_long_tail(labels))
    ease = random.beta(4, 3, (rows, 1))

    def distinct(table: Any) -> list[list[int]]:
        return [sorted(set(row)) for row in table.tolist()]

    def answer(skill: float) -> Any:
        right = random.random(truth.shape) < ease * skill
        return dict(enumerate(distinct(np.where(right, truth, random.permutation(truth)))))

    return Contest(MultilabelGold(task, [*map(str, range(rows))], distinct(truth), Cohort()), answer)


def span_contest(random: np.random.Generator, notes: int, **rules: Any) -> Contest:
    """Scored as MedExACT is, unless `rules` change the task."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_notes(folder, {"test": notes})
        task = replace(cast(SpanTask, load_task("medexact")), tokenizer="plain", **rules)
        gold = load_gold(
            folder / "data", task=task, raw_text_dir=folder / "raw_text", stats_csv=folder / "stats.csv"
        )
    assert isinstance(gold, SpanGold)
    documents, ease = gold.documents, random.beta(8, 4, notes)

    def answer(skill: float) -> Any:
        found = {
            name: [
                (start, end, category if random.random() < chance else int(random.integers(1, 10)))
                for start, end, category, _ in document.markup.spans
                if random.random() < 0.7 + 0.25 * skill
            ]
            for (name, document), chance in zip(documents.items(), ease * skill, strict=True)
        }
        return span_records(found)

    return Contest(gold, answer)
