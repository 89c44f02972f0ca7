"""Cleaned rows, split for training and validation."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from baselines.interface import Dataset, training_share
from baselines.labels.settings import Data
from baselines.labels.sources import read_people, read_rows, with_columns
from baselines.labels.text import clean, normalise_arabic
from baselines.run import Run, digest_of
from scorer.core.counts import Ints
from scorer.core.gold import Groups
from scorer.core.task import Task
from scorer.kinds.labels.rows import Examples
from scorer.reading.problems import InputError


@dataclass(frozen=True, repr=False)
class Rows:
    """`numbers` are the rows' places in their table; `classes` their labels' places among the task's."""

    numbers: Ints
    ids: list[str]
    texts: list[str]
    classes: Ints
    # Read only for a task whose score depends on them.
    subgroups: Groups

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, places: Sequence[int]) -> "Rows":
        chosen = list(places)
        ids, texts = ([column[place] for place in chosen] for column in (self.ids, self.texts))
        return Rows(self.numbers[chosen], ids, texts, self.classes[chosen], among(self.subgroups, chosen))


@dataclass(frozen=True, repr=False)
class LabelData(Dataset):
    """`identity` is the digest of the table as it was read."""

    rows: Rows
    # For each cleaned text, the pretrained backbone's features, which all folds can share.
    features: dict[str, Any] = field(default_factory=dict)


def among(subgroups: Groups, rows: Any) -> Groups:
    return {
        dimension: {name: members[rows] for name, members in named.items()}
        for dimension, named in subgroups.items()
    }


def class_counts(rows: Rows, task: Task) -> Ints:
    return np.bincount(rows.classes, minlength=len(task.labels))


def read(run: Run, source: str) -> LabelData:
    settings: Data = run.recipe.data
    examples, rows, patients = _read_labelled(run, source, "train")
    by_patient = settings.split == "patients" or (settings.split == "grouped" and run.recipe.folds > 1)
    keys = group_keys(examples.texts, patients if by_patient else None, settings)
    held_out = hold_out(keys, examples.labels, settings)
    if not held_out and run.recipe.folds == 1:
        raise InputError(f"{source}: too few rows to hold any out; a label needs two different texts")
    kept = training_share(range(len(rows)), run.recipe)
    train = rows.take([row for row in kept if row not in held_out])
    if len(set(train.classes.tolist())) < 2:
        advice = "raise train_fraction" if len(set(examples.labels)) > 1 else "check the label column"
        raise InputError(f"{source}: training needs rows of at least two labels; {advice}")
    if not any(train.texts):
        raise InputError(f"{source}: every text is empty; check the text column")
    # Both are used only after training, so a fault in either must show now.
    read_test(run)
    read_unlabelled(run)
    digest = table_digest(examples.texts, examples.labels)
    strata = examples.labels
    return LabelData(examples.texts, keys, strata, kept, sorted(held_out), digest, settings.split_seed, rows)


def table_digest(texts: Sequence[str], labels: Sequence[Any]) -> str:
    return digest_of([[" ".join(text.split()) for text in texts], labels])


def read_test(run: Run) -> Rows | None:
    return _read_labelled(run, run.recipe.data.test, "test")[1] if run.recipe.data.test else None


def read_unlabelled(run: Run) -> list[str]:
    source = run.recipe.pseudo_labels.input
    return read_inputs(run, source).texts if source else []


def _read_labelled(run: Run, source: str, split: str) -> tuple[Examples, Rows, list[str] | None]:
    settings: Data = run.recipe.data
    task = with_columns(run.task, settings.text_column, settings.label_column)
    examples = read_rows(source, task, split, labelled=True)
    patients, subgroups = read_people(source, task, split)
    classes = np.array([task.positions[label] for label in examples.labels])
    texts = [clean(text, settings) for text in examples.texts]
    return examples, Rows(np.arange(len(classes)), examples.ids, texts, classes, subgroups), patients


def group_keys(texts: Sequence[str], patients: Sequence[str] | None, settings: Data) -> list[Hashable]:
    """Rows with one key stay on one side of a split."""
    if settings.split == "plain":
        return list(range(len(texts)))
    # Whatever the recipe's own cleaning, so that every recipe holds out the same rows.
    same_text = (" ".join(normalise_arabic(text).casefold().split()) for text in texts)
    known = patients or [""] * len(texts)
    return [(patient,) if patient else text for patient, text in zip(known, same_text, strict=True)]


def hold_out(keys: Sequence[Hashable], labels: Sequence[int], settings: Data) -> set[int]:
    """The validation rows: a share of each label, at least one, but never a label's last row."""
    groups = defaultdict(list)
    for row, key in enumerate(keys):
        groups[key].append(row)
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
