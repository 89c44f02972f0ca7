"""Label submissions (`Id,Predicted`): reading and checking them against the test ids, and writing them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scorer.core.counts import Floats, Ints
from scorer.kinds.labels.rows import only_other_column, read_ids, read_labels
from scorer.kinds.samples import sample_ids
from scorer.kinds.table_task import id_columns
from scorer.kinds.tabular import TableInputs
from scorer.reading.files import Source
from scorer.reading.numbers import plain, row_id
from scorer.reading.problems import InputError, Problems, shown
from scorer.reading.tables import (
    Roles,
    Table,
    column_name,
    find_header,
    header_name,
    read_table,
    table_text,
)

_PLAIN_NAMES, _GOLD_NAMES = ("Predicted", "prediction"), ("label", "condition_label")
PREDICTION_COLUMNS = _PLAIN_NAMES + _GOLD_NAMES
_PREDICTION_LIKE = re.compile("pred|hat$|guess|output|hypothesis")


@dataclass(frozen=True, eq=False, repr=False)
class LabelPredictions:
    """For each of the inputs' ids, the position of its predicted label among the task's labels."""

    classes: Ints
    confidence: Floats | None
    warnings: list[str]


class LabelInputs(TableInputs[LabelPredictions]):
    def parse(self, source: Source) -> LabelPredictions:
        problems = Problems()
        own = [self.task.prediction_column] if self.task.prediction_column else []
        names = [*own, *PREDICTION_COLUMNS, *only_other_column(source, self.task)]
        columns = {"id": id_columns(self.task), "prediction": [*dict.fromkeys(names)]}
        doubts = _column_doubts(source, columns, own)
        table = read_table(source, columns, {"confidence": ["Confidence"]}, limited=True, faults=problems)
        ids = [*map(row_id, read_ids(table, problems))]
        order, classes = self._check(ids, table.columns["prediction"], source.name, table.where, problems)
        confidence, warnings = _read_confidence(table)
        return LabelPredictions(classes, None if confidence is None else confidence[order], doubts + warnings)

    def accept(self, predictions: Any) -> LabelPredictions:
        ids = self._ids_in(predictions, "label")
        cells = [*map(plain, predictions.values())]
        _, classes = self._check(ids, cells, "predictions", lambda row: f"id {shown(ids[row])}", Problems())
        return LabelPredictions(classes, None, [])

    def sample(self) -> Source:
        first = self.task.written(next(iter(self.task.labels)))
        return Source("sample.csv", label_submission(sample_ids(self.ids), [first] * len(self.ids)).encode())

    def _check(
        self,
        ids: list[str],
        cells: Sequence[object],
        file: str,
        where: Callable[[int], str],
        problems: Problems,
    ) -> tuple[Ints, Ints]:
        self._check_ids(ids, file, where, problems, mend="give every row a label")
        labels = read_labels(cells, self.task, where, problems)
        problems.raise_any()
        order = np.argsort([self._rows[name] for name in ids])
        return order, np.array([self.task.positions[label] for label in labels])[order]


def _column_doubts(source: Source, columns: Roles, own: list[str]) -> list[str]:
    """A dump of validation results has its gold under `label`, and would score a perfect 1."""
    names = set(find_header(source, columns).names)
    if column_name(names, own):
        return []
    plain_names = names & {*map(header_name, _PLAIN_NAMES)}
    if len(plain_names) > 1:
        both = " and ".join(sorted(plain_names))
        raise InputError(f"{source.name}: two columns could hold the predictions, {both}; keep one")
    others = names - {"", *map(header_name, columns["id"]), "confidence", *_GOLD_NAMES}
    if not others or plain_names or names.isdisjoint(_GOLD_NAMES):
        return []
    advice = f"name the column of predictions {[*own, 'Predicted'][0]}"
    if rivals := sorted(filter(_PREDICTION_LIKE.search, others)):
        both = f"{column_name(names, _GOLD_NAMES)} and {rivals[0][:40]}"
        raise InputError(f"{source.name}: two columns could hold the predictions, {both}; {advice}")
    return [f"{source.name}: the label column is read as the predictions; if it is not, {advice}"]


def _read_confidence(table: Table) -> tuple[Floats | None, list[str]]:
    if "confidence" not in table.columns:
        return None, []
    values = np.array([_probability(cell) for cell in table.columns["confidence"]])
    faulty = np.flatnonzero(~((values >= 0) & (values <= 1)))
    if len(faulty):
        # No score depends on this column, so a fault in it is no reason to refuse the file.
        return None, [
            f"{table.where(int(faulty[0]))}: Confidence is not from 0 to 1, so the column is ignored"
        ]
    return values, []


def _probability(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return float("nan")


def label_submission(
    ids: Sequence[str], labels: Sequence[int | str], confidence: Sequence[float] | None = None
) -> str:
    """The text of a submission file. `labels` are as `Task.written` gives them."""
    if confidence is None:
        return table_text(["Id", "Predicted"], zip(ids, labels, strict=True))
    rounded = [f"{value:.6f}" for value in confidence]
    return table_text(["Id", "Predicted", "Confidence"], zip(ids, labels, rounded, strict=True))
