"""Additive per-item counts: the one thing that every score is computed from."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
# The cells of one block: their items, their columns within the block, and their values.
Entries = tuple[Ints, Ints, Floats]

OUTCOMES = ("tp", "fp", "fn")

# The first release stored no names. After each label's outcomes, its span counts had these columns.
_FIRST_RELEASE_SPAN_COLUMNS = {"token_f1": 1, "has_tokens": 1, "strict": 3}


class Columns:
    """Named blocks of columns, in order. `tp`, `fp` and `fn` have a column for each label."""

    def __init__(self, widths: Mapping[str, int]) -> None:
        self.widths = dict(widths)
        self.starts = dict(zip(widths, accumulate(widths.values(), initial=0), strict=False))
        self.width = sum(widths.values())

    @classmethod
    def for_labels(cls, labels: int, **more: int) -> "Columns":
        return cls(dict.fromkeys(OUTCOMES, labels) | more)

    def take(self, totals: Floats, name: str) -> Floats:
        """One block of the last axis, as a view."""
        return totals[..., self.starts[name] : self.starts[name] + self.widths[name]]


@dataclass(frozen=True, eq=False)
class Counts:
    """A sparse items-by-columns matrix, sorted by column."""

    item: Ints
    column: Ints
    value: Floats
    columns: Columns

    @property
    def width(self) -> int:
        return self.columns.width

    @classmethod
    def from_entries(cls, item: Ints, column: Ints, value: Floats, columns: Columns) -> "Counts":
        order = np.argsort(column, kind="stable")
        return cls(item[order], column[order], value[order], columns)

    @classmethod
    def from_blocks(cls, columns: Columns, blocks: Mapping[str, Entries]) -> "Counts":
        placed = [
            (item, columns.starts[name] + index, value) for name, (item, index, value) in blocks.items()
        ]
        item, column, value = map(np.concatenate, zip(*placed, strict=True))
        return cls.from_entries(item, column, value, columns)

    def block(self, name: str) -> Entries:
        start = self.columns.starts[name]
        part = slice(*np.searchsorted(self.column, [start, start + self.columns.widths[name]]))
        return self.item[part], self.column[part] - start, self.value[part]

    def total(self, rows: Mask) -> Floats:
        return np.bincount(self.column, self.value * rows[self.item], self.width).astype(np.float64)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        names = json.dumps(self.columns.widths)
        np.savez_compressed(buffer, item=self.item, column=self.column, value=self.value, names=names)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, columns: Columns) -> "Counts":
        """Stored counts, matched by name to the columns that their gold has now."""
        with np.load(io.BytesIO(data)) as stored:
            if "names" in stored:
                written = Columns(json.loads(str(stored["names"])))
            else:
                labels, spans = divmod(int(stored["width"]), 3)
                written = (
                    Columns.for_labels(labels - 1, **_FIRST_RELEASE_SPAN_COLUMNS)
                    if spans
                    else Columns.for_labels(labels)
                )
            counts = cls(stored["item"], stored["column"], stored["value"], written)
        if not columns.widths.items() <= written.widths.items():
            raise ValueError("These counts lack a column that their gold has; score the file again")
        return cls.from_blocks(columns, {name: counts.block(name) for name in columns.widths})


def entries_of(matrix: Floats) -> Entries:
    """The cells of an items-by-columns matrix, or of one column, that are not 0."""
    by_column = matrix.reshape(len(matrix), -1).T
    index, item = np.nonzero(by_column)
    return item, index, by_column[index, item].astype(np.float64)


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Division that gives 0 where the denominator is 0."""
    return numerator / np.where(denominator == 0, 1, denominator) * (denominator != 0)


def precision_recall_f1(tp: Floats, fp: Floats, fn: Floats) -> tuple[Floats, Floats, Floats]:
    # This order of operations is the official script's; 2TP/(2TP+FP+FN) differs in the last digit.
    precision, recall = ratio(tp, tp + fp), ratio(tp, tp + fn)
    return precision, recall, ratio(2 * precision * recall, precision + recall)
