"""Cleaned rows, split for training and validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from baselines.runs.folder import digest_of
from baselines.runs.system import Dataset, training_share
from baselines.tables.settings import Data, TableRun
from baselines.tables.sources import has_validation, read_rows, with_columns
from baselines.tables.splitting import group_keys, hold_out, same_text
from baselines.tables.text import clean
from scorer.cli.shared import warn
from scorer.core.counts import Ints, Mask
from scorer.core.gold import Groups
from scorer.kinds.labels.rows import Examples
from scorer.reading.problems import InputError, plural

# Each row's label, as its index among the task's. Where a row may have several, a mask of rows by labels.
Classes = np.ndarray


@dataclass(frozen=True, repr=False)
class Rows:
    """`numbers` are the rows' indices in their table."""

    numbers: Ints
    ids: list[str]
    texts: list[str]
    classes: Classes
    # Read only for a task whose score depends on them.
    subgroups: Groups

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, indices: Sequence[int]) -> "Rows":
        chosen = list(indices)
        ids, texts = ([column[index] for index in chosen] for column in (self.ids, self.texts))
        return Rows(self.numbers[chosen], ids, texts, self.classes[chosen], among(self.subgroups, chosen))


@dataclass(frozen=True, repr=False)
class Labelled:
    """A table as it was read. `answers` are its labels as the task's ids."""

    ids: list[str]
    texts: list[str]
    answers: list[int | list[int]]
    classes: Classes
    strata: list[int]
    # Empty text where a row's patient is not known.
    patients: list[str]
    subgroups: Groups

    def __add__(self, other: "Labelled") -> "Labelled":
        def members(table: Labelled, dimension: str, name: str) -> Mask:
            return table.subgroups.get(dimension, {}).get(name, np.zeros(len(table.ids), bool))

        subgroups: Groups = {}
        for dimension, named in (*self.subgroups.items(), *other.subgroups.items()):
            subgroups.setdefault(dimension, {}).update(
                (name, np.concatenate([members(one, dimension, name) for one in (self, other)]))
                for name in named
            )
        lists = self.ids + other.ids, self.texts + other.texts, self.answers + other.answers
        classes = np.concatenate([self.classes, other.classes])
        return Labelled(
            *lists, classes, self.strata + other.strata, self.patients + other.patients, subgroups
        )

    def cleaned(self, settings: Data) -> Rows:
        texts = [clean(text, settings) for text in self.texts]
        return Rows(np.arange(len(texts)), self.ids, texts, self.classes, self.subgroups)


# Given a source, the recipe's data settings and the name of a split.
TableReader = Callable[[str, Data, str], Labelled]


@dataclass(frozen=True, repr=False)
class LabelData(Dataset):
    rows: Rows
    # Of the texts and labels as they were read: runs that share it can be blended.
    digest: str
    # For each cleaned text, the pretrained backbone's features, which all folds can share.
    features: dict[str, Any] = field(default_factory=dict)
    # The same for the rows' n-gram counts. A copy with more rows starts without them.
    ngrams: list[Any] = field(default_factory=list, init=False)

    def first_training_rows(self) -> Rows:
        """Those of a run without folds."""
        return self.rows.take(sorted(set(self.usable) - set(self.validation)))


def among(subgroups: Groups, rows: Ints | list[int]) -> Groups:
    return {
        dimension: {name: members[rows] for name, members in named.items()}
        for dimension, named in subgroups.items()
    }


def read_dataset(run: TableRun, source: str, reader: TableReader) -> LabelData:
    settings = run.recipe.data
    table = training = reader(source, settings, "train")
    if official := _validation_source(source, settings):
        table += reader(official, settings, "val")
    by_patient = settings.split == "patients" or (settings.split == "grouped" and run.recipe.folds > 1)
    patients = table.patients if by_patient and any(table.patients) else None
    keys = group_keys(table.texts, patients, settings)
    held_out = _fresh_rows(table, training, settings) if official else hold_out(keys, table.strata, settings)
    if not held_out and run.recipe.folds == 1:
        raise InputError(f"{source}: too few rows to hold any out; a label needs two texts or patients")
    if run.task.worst_group_weight and not table.subgroups:
        warn([f"{source} has no group_* columns, so tuning cannot see the task's worst group"])
    # These are used only after training, so a fault in either must show now.
    read_test(run, reader)
    unlabelled = read_unlabelled(run)
    digest = digest_of([[" ".join(text.split()) for text in table.texts], table.answers])
    subgroups = [rows.tolist() for named in table.subgroups.values() for rows in named.values()]
    extras = [patients, subgroups, unlabelled, official and len(training.ids)]
    data = LabelData(
        texts=table.texts,
        groups=keys,
        strata=table.strata,
        usable=training_share(len(table.ids), run.recipe),
        validation=sorted(held_out),
        identity=[digest, *extras] if any(extras) else digest,
        split_seed=settings.split_seed,
        rows=table.cleaned(settings),
        digest=digest,
    )
    if not any(data.rows.texts):
        raise InputError(f"{source}: every text is empty; check the text column")
    return data


def _validation_source(source: str, settings: Data) -> str | None:
    if isinstance(settings.validation, str):
        return settings.validation
    return source if settings.validation and Path(source).is_dir() and has_validation(Path(source)) else None


def _fresh_rows(table: Labelled, training: Labelled, settings: Data) -> set[int]:
    """The rows of the validation table, but for those whose text is trained on."""
    learnt = set() if settings.split == "plain" else set(map(same_text, training.texts))
    official = range(len(training.ids), len(table.ids))
    fresh = {row for row in official if same_text(table.texts[row]) not in learnt}
    if not fresh:
        raise InputError("data.validation: every one of its texts is also in the training table")
    if repeated := len(official) - len(fresh):
        warn([f"not held out, because the training table has their text too: {plural(repeated, 'row')}"])
    return fresh


def read_test(run: TableRun, reader: TableReader) -> Rows | None:
    settings = run.recipe.data
    return reader(settings.test, settings, "test").cleaned(settings) if settings.test else None


def read_unlabelled(run: TableRun) -> list[str]:
    source = run.recipe.pseudo_labels.input
    return read_inputs(run, source).texts if source else []


def read_inputs(run: TableRun, source: str) -> Examples:
    """Rows to predict, as they stand in the table."""
    column = run.recipe.prediction.text_column or run.recipe.data.text_column
    return read_rows(source, with_columns(run.task, column), "test", labelled=False)
