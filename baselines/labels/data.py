"""Cleaned rows, split for training and validation."""

import hashlib
import json
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baselines.labels.settings import Data
from baselines.labels.sources import read_rows, with_columns
from baselines.labels.text import clean, normalise_arabic
from baselines.run import Run
from baselines.systems import training_share
from scorer.core.counts import Ints
from scorer.kinds.labels.rows import Examples
from scorer.reading.problems import InputError


@dataclass(frozen=True, repr=False)
class Rows:
    """`numbers` are the rows' places in their table; `classes` their labels' places among the task's."""

    numbers: Ints
    texts: list[str]
    classes: Ints

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, places: Sequence[int]) -> "Rows":
        chosen = list(places)
        return Rows(self.numbers[chosen], [self.texts[place] for place in chosen], self.classes[chosen])


@dataclass(frozen=True, repr=False)
class Corpus:
    train: Rows
    validation: Rows
    # Training and validation rows together, less those that `train_fraction` leaves out.
    both: Rows
    test: Rows | None
    # Of the table as it was read: runs that share it can be blended.
    digest: str
    # The training rows of each of the task's labels.
    counts: Ints


def read_corpus(run: Run, source: str) -> Corpus:
    settings: Data = run.recipe.data
    task = with_columns(run.task, settings.text_column, settings.label_column)

    def cleaned(examples: Examples) -> Rows:
        classes = np.array([task.positions[label] for label in examples.labels])
        return Rows(np.arange(len(classes)), [clean(text, settings) for text in examples.texts], classes)

    examples = read_rows(source, task, "train", labelled=True)
    rows = cleaned(examples)
    held_out = hold_out(examples.texts, examples.labels, settings)
    if not held_out:
        raise InputError(f"{source}: too few rows to hold any out; a label needs two different texts")
    kept = training_share(range(len(rows)), run.recipe)
    train = rows.take([row for row in kept if row not in held_out])
    if len(set(train.classes.tolist())) < 2:
        advice = "raise train_fraction" if len(set(examples.labels)) > 1 else "check the label column"
        raise InputError(f"{source}: training needs rows of at least two labels; {advice}")
    if not any(train.texts):
        raise InputError(f"{source}: every text is empty; check the text column")
    test = cleaned(read_rows(settings.test, task, "test", labelled=True)) if settings.test else None
    content: Any = [[" ".join(text.split()) for text in examples.texts], examples.labels]
    digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    counts = np.bincount(train.classes, minlength=len(task.labels))
    return Corpus(train, rows.take(sorted(held_out)), rows.take(kept), test, digest, counts)


def hold_out(texts: Sequence[str], labels: Sequence[int], settings: Data) -> set[int]:
    """The validation rows: a share of each label, at least one, but never a label's last row."""
    groups = defaultdict(list)
    for row, text in enumerate(texts):
        # Whatever the recipe's own cleaning, so that every recipe holds out the same rows.
        same_text = " ".join(normalise_arabic(text).casefold().split())
        groups[same_text if settings.split == "grouped" else row].append(row)
    room = Counter(
        {
            label: min(max(1, round(settings.validation_share * count)), count - 1)
            for label, count in Counter(labels).items()
        }
    )
    held_out = set()
    for group in random.Random(settings.split_seed).sample(list(groups.values()), len(groups)):
        needed = Counter(labels[row] for row in group)
        if all(room[label] >= count for label, count in needed.items()):
            room.subtract(needed)
            held_out.update(group)
    return held_out


def read_inputs(run: Run, source: str) -> Examples:
    """Rows to predict, as they stand in the table."""
    column = run.recipe.prediction.text_column or run.recipe.data.text_column
    return read_rows(source, with_columns(run.task, column), "test", labelled=False)
