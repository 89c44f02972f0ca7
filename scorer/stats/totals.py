"""Counts summed under many weightings of the items at once. Resampling spends most of its time here."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scorer.core.counts import Counts, Floats, Mask

# Items by resamples. A byte holds how often one patient is drawn, and bytes are quick to gather.
Weights = NDArray[np.uint8]

# Counts that fill one cell in so many are quicker to multiply as a full matrix.
_DENSE = 12
# So many gathered weights stay in the processor's cache.
_GATHERED = 150_000


def weighted_totals(counts: Counts, weights: Weights, rows: Mask) -> Floats:
    """One row of totals over the chosen items for each column of `weights`."""
    kept = rows[counts.item]
    item, column, value = counts.item[kept], counts.column[kept], counts.value[kept]
    if len(item) * _DENSE >= (chosen := int(rows.sum())) * counts.width:
        cells = column * chosen + (np.cumsum(rows) - 1)[item]
        matrix = np.bincount(cells, value, counts.width * chosen).astype(np.float64, copy=False)
        return (matrix.reshape(counts.width, chosen) @ weights[rows].astype(np.float64)).T
    # Single precision is twice as fast, and exact for whole numbers under 2**24.
    precision: Any = np.float32 if (value % 1 == 0).all() else np.float64
    bounds = np.searchsorted(column, np.arange(counts.width + 1))
    lengths = np.diff(bounds)
    totals = np.zeros((counts.width, weights.shape[1]))
    # Columns of like length are padded to the longest and summed together: there may be thousands.
    waiting = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    while len(waiting):
        steps = np.arange(lengths[waiting[0]])
        columns, waiting = np.split(waiting, [max(1, _GATHERED // (len(steps) * weights.shape[1]))])
        entries = np.minimum(bounds[columns, None] + steps, len(item) - 1)
        values = (value[entries] * (steps < lengths[columns, None])).astype(precision)
        stride = max(1, _GATHERED // weights.shape[1])
        for start in range(0, len(steps), stride):
            part = slice(start, start + stride)
            gathered = weights.take(item[entries[:, part]], axis=0).astype(precision)
            totals[columns] += (values[:, None, part] @ gathered)[:, 0]
    return totals.T
