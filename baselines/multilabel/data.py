"""A multi-label table, in any of the scorer's layouts, as training data."""

from typing import Any

import numpy as np

from baselines.labels.data import LabelData, Labelled, read_dataset
from baselines.labels.sources import find_table, people
from baselines.runs.folder import Run
from scorer.core.task import Task
from scorer.kinds.labels.rows import text_columns
from scorer.kinds.multilabel.submission import cells_of
from scorer.kinds.multilabel.tables import LabelSetReader
from scorer.reading.files import Source
from scorer.reading.problems import InputError, Problems


def read(run: Run, source: str) -> LabelData:
    data = read_dataset(run, source, read_label_sets)
    if not data.first_training_rows().classes.any():
        raise InputError(f"{source}: no training row has a label; check the label column")
    if run.recipe.folds == 1 and not data.rows.classes[list(data.validation)].any():
        raise InputError(
            f"{source}: no validation row has a label; raise data.validation_share, or set folds"
        )
    return data


def read_label_sets(source: str, task: Task, split: str) -> Labelled:
    path = find_table(source, split)
    if not path:
        raise InputError(f"{source}: no table of {split} rows; multi-label data must be a CSV or TSV file")
    reader, problems = LabelSetReader(Source.read(path), task, gold=True), Problems()
    columns = reader.cohort_columns(())
    found = reader.read({"text": text_columns(task), **columns.required}, columns.optional, problems)
    problems.raise_any()
    classes = np.zeros((len(found.ids), len(task.labels)), bool)
    classes.flat[cells_of(task, enumerate(found.labels))] = True
    # Most labels are too rare to be shared out, so the split is a plain random one.
    strata = [0] * len(classes)
    texts = found.table.columns["text"]
    return Labelled(found.ids, texts, found.labels, classes, strata, *people(found.table, columns, task))


def label_lists(task: Task, chosen: Any) -> list[list[int]]:
    """From a matrix of rows by labels to each row's label ids."""
    labels = np.array(list(task.labels))
    return [labels[row].tolist() for row in chosen]


def positive_weights(counts: Any, rows: int, balance: float) -> Any:
    """For each label, how much one of its rows weighs against a row without it."""
    return (np.maximum(rows - counts, 1) / np.maximum(counts, 1)) ** balance
