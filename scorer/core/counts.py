"""Additive per-item counts: the one thing that every score is computed from."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Counts:
    """A sparse items-by-columns matrix, sorted by column. The kind of task says what a column counts."""

    item: Ints
    column: Ints
    value: Floats
    width: int

    @classmethod
    def from_entries(cls, item: Ints, column: Ints, value: Floats, width: int) -> "Counts":
        order = np.argsort(column, kind="stable")
        return cls(item[order], column[order], value[order], width)

    @classmethod
    def from_dense(cls, matrix: Floats) -> "Counts":
        column, item = np.nonzero(matrix.T)
        return cls(item, column, matrix[item, column], matrix.shape[1])

    def total(self, rows: Mask) -> Floats:
        return np.bincount(self.column, self.value * rows[self.item], self.width).astype(np.float64)

    def weighted_totals(self, weights: NDArray[np.float32], rows: Mask) -> Floats:
        """One row of totals for each column of the items-by-resamples `weights`."""
        kept = rows[self.item]
        item, value = self.item[kept], self.value[kept]
        bounds = np.searchsorted(self.column[kept], np.arange(self.width + 1))
        totals = np.zeros((self.width, weights.shape[1]))
        for column in np.flatnonzero(np.diff(bounds)):
            part = slice(bounds[column], bounds[column + 1])
            totals[column] = value[part] @ weights[item[part]]
        return totals.T

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, item=self.item, column=self.column, value=self.value, width=self.width)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Counts":
        with np.load(io.BytesIO(data)) as stored:
            return cls(stored["item"], stored["column"], stored["value"], int(stored["width"]))


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Division that gives 0 where the denominator is 0."""
    return numerator / np.where(denominator == 0, 1, denominator) * (denominator != 0)


def precision_recall_f1(tp: Floats, fp: Floats, fn: Floats) -> tuple[Floats, Floats, Floats]:
    # This order of operations is the official script's; 2TP/(2TP+FP+FN) differs in the last digit.
    precision, recall = ratio(tp, tp + fp), ratio(tp, tp + fn)
    return precision, recall, ratio(2 * precision * recall, precision + recall)


def class_outcomes(gold: Ints, predicted: Ints, classes: int) -> Floats:
    """True positives, false positives and false negatives (rows) of each class (columns)."""
    tp = np.bincount(gold[gold == predicted], minlength=classes)
    fp = np.bincount(predicted, minlength=classes) - tp
    fn = np.bincount(gold, minlength=classes) - tp
    return np.array([tp, fp, fn], dtype=np.float64)
