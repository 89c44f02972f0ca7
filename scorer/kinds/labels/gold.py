"""Label gold, and the counts behind accuracy and F1."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from scorer.core.counts import Counts, Floats, Ints, Mask, precision_recall_f1, ratio
from scorer.core.gold import IGNORED, PRIVATE, PUBLIC, Gold, Groups
from scorer.core.task import Task
from scorer.kinds.labels.rows import ID_COLUMNS, PATIENT_COLUMNS, label_columns, read_ids, read_labels
from scorer.kinds.labels.submission import LabelInputs, LabelPredictions
from scorer.reading.files import Source
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, Problems, plural
from scorer.reading.tables import Table, find_header, header_name, read_table

MAX_GROUPS = 100
_ID_LIKE = re.compile(r"|index|idx|\w{1,20}_id")
_OPTIONAL_COLUMNS = {"id": ID_COLUMNS, "usage": ["Usage"], "patient": PATIENT_COLUMNS}


class LabelGold(Gold[LabelPredictions]):
    inputs: LabelInputs

    def __init__(
        self,
        task: Task,
        ids: list[str],
        labels: Sequence[int],
        patients: Sequence[str] | None = None,
        usage: Sequence[str] | None = None,
        groups: Groups | None = None,
        warnings: list[str] | None = None,
    ) -> None:
        usage = usage or [PUBLIC] * len(ids)
        super().__init__(LabelInputs(task, ids), patients or ids, usage, groups or {}, warnings or [])
        self.labels = list(labels)
        self.classes: Ints = np.array([task.positions[label] for label in labels])

    @classmethod
    def read(cls, task: Task, source: Source, group_columns: Sequence[str] = ()) -> "LabelGold":
        required = {"label": label_columns(task)}
        header = find_header(source, required).names
        dimensions = {name.removeprefix("group_"): name for name in header if name.split("_")[0] == "group"}
        asked = {header_name(name).removeprefix("group_"): name for name in group_columns}
        dimensions |= asked
        required |= {f"{dimension} group": [name] for dimension, name in dimensions.items()}
        like_ids = [name for name in header if _ID_LIKE.fullmatch(name) and name not in PATIENT_COLUMNS]
        table = read_table(source, required, _OPTIONAL_COLUMNS | {"other id": like_ids})
        problems = Problems()
        ids = read_ids(table, problems)
        labels = read_labels(table.columns["label"], task, table.where, problems)
        usage = _read_usage(table, problems)
        problems.raise_any()
        # Sorted, so that the order of the file's rows changes neither the digest nor a resample.
        order = sorted(range(len(ids)), key=lambda row: (len(ids[row]), ids[row]))
        patients = table.columns.get("patient", ids)
        warnings: list[str] = []
        if "id" not in table.columns and [*map(row_id, table.columns.get("other id", ids))] != ids:
            warnings.append(
                f"{table.name}: no Id column, so the rows are numbered from 0 as they stand; "
                f"if the {like_ids[0] or 'unnamed'} column holds their ids, name it Id"
            )
        groups = {}
        for name in sorted(dimensions):
            try:
                groups[name] = _read_groups(table, name, order, warnings)
            except InputError as error:
                if name in asked:
                    raise
                warnings.append(f"{error}. It is left out")
        return cls(
            task,
            [ids[row] for row in order],
            [labels[row] for row in order],
            [row_id(patients[row]) or f"row {ids[row]}" for row in order],
            [usage[row] for row in order],
            groups,
            warnings,
        )

    @property
    def headline(self) -> str:
        return self.task.metric

    def count(self, predictions: LabelPredictions) -> Counts:
        labels = len(self.task.labels)
        right = np.flatnonzero(predictions.classes == self.classes)
        wrong = np.flatnonzero(predictions.classes != self.classes)
        item = np.concatenate([right, wrong, wrong])
        column = np.concatenate(
            [self.classes[right], labels + predictions.classes[wrong], 2 * labels + self.classes[wrong]]
        )
        return Counts.from_entries(item, column, np.ones(len(item)), 3 * labels)

    def aggregate(self, totals: Floats) -> dict[str, Floats]:
        tp, fp, fn = self.outcomes(totals)
        f1 = precision_recall_f1(tp, fp, fn)[2]
        rows = (tp + fn).sum(axis=-1)
        return {
            "accuracy": ratio(tp.sum(axis=-1), rows),
            # Over the labels in gold or predictions, as scikit-learn has it.
            "macro_f1": ratio(f1.sum(axis=-1), (tp + fp + fn > 0).sum(axis=-1)),
            "weighted_f1": ratio((f1 * (tp + fn)).sum(axis=-1), rows),
        }

    def confusion(self, predictions: LabelPredictions) -> Ints:
        """Scored rows by gold label (down) and predicted label (across), over all the task's labels."""
        labels = len(self.task.labels)
        cells = (self.classes * labels + predictions.classes)[self.scored]
        return np.bincount(cells, minlength=labels * labels).reshape(labels, labels)

    def answers(self) -> Any:
        return self.labels


def _read_usage(table: Table, problems: Problems) -> list[str]:
    usage = [cell.strip().capitalize() for cell in table.columns.get("usage", [PUBLIC] * len(table.lines))]
    for row, part in enumerate(usage):
        if part not in (PUBLIC, PRIVATE, IGNORED):
            problems.add(table.where(row), f"Usage must be {PUBLIC}, {PRIVATE} or {IGNORED}")
    if set(usage) == {IGNORED}:
        problems.add(table.name, f"every row is {IGNORED}, so there is no gold to score")
    return usage


def _read_groups(table: Table, dimension: str, order: list[int], warnings: list[str]) -> dict[str, Mask]:
    cells = [row_id(table.columns[f"{dimension} group"][row]) for row in order]
    spellings = {cell.casefold(): cell for cell in sorted(set(cells), reverse=True) if cell}
    if not 0 < len(spellings) <= MAX_GROUPS:
        raise InputError(
            f"{table.name}: group column {dimension} has {len(spellings):,} values; use 1 to {MAX_GROUPS}"
        )
    if blank := cells.count(""):
        warnings.append(f"{table.name}: no {dimension}, so no such group, for {plural(blank, 'row')}")
    folded = np.array([cell.casefold() for cell in cells])
    return {name: folded == key for key, name in sorted(spellings.items())}
