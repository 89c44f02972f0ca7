"""The confusions and calibration in a label task's reports."""

import math
from collections.abc import Iterator

import numpy as np

from scorer.core.kind import Json
from scorer.kinds.labels.calibration import accuracy_by_coverage, expected_calibration_error, reliability
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.labels.submission import LabelPredictions

# The whole matrix grows with the square of the classes. Past this, only the cells that hold a row are given.
MOST_MATRIX_CLASSES = 1000
_MOST_PRINTED_CLASSES = 12
_CONFUSED_PAIRS = 15
_MOST_DRAWN_CLASSES = 200
_CURVE_POINTS = 200


def confusion_matrix(gold: LabelGold, predictions: LabelPredictions) -> Json:
    labels, cells = list(gold.task.labels), gold.confusion(predictions)
    if len(labels) > MOST_MATRIX_CLASSES:
        filled = [[labels[row], labels[column], rows] for (row, column), rows in sorted(cells.items())]
        return {"labels": labels, "cells": filled}
    indices = range(len(labels))
    counts = [[cells.get((row, column), 0) for column in indices] for row in indices]
    return {"labels": labels, "counts": counts}


def confusion_lines(matrix: Json) -> Iterator[str]:
    labels = matrix["labels"]
    if len(labels) > _MOST_PRINTED_CLASSES:
        yield "The confusion matrix is too wide to print: see --output, or `scorer report`."
        return
    yield "Confusion matrix (gold down, predicted across):"
    yield " " * 7 + "".join(f"{label:>7}" for label in labels)
    for label, row in zip(labels, matrix["counts"], strict=True):
        yield f"{label:>7}" + "".join(f"{count:>7}" for count in row)


def confusion_cells(gold: LabelGold, predictions: LabelPredictions) -> Json:
    labels = list(gold.task.labels)
    support = np.bincount(gold.classes[gold.scored]).tolist()
    cells = [
        {
            "row": row,
            "column": column,
            "gold": labels[row],
            "predicted": labels[column],
            "rows": rows,
            "share": rows / support[row],
        }
        for (row, column), rows in sorted(gold.confusion(predictions).items())
    ]
    confused = sorted(
        (cell for cell in cells if cell["row"] != cell["column"]), key=lambda cell: -cell["rows"]
    )
    return {
        "cells": cells if len(labels) <= _MOST_DRAWN_CLASSES else [],
        "confused": confused[:_CONFUSED_PAIRS],
    }


def calibration(gold: LabelGold, predictions: LabelPredictions) -> Json | None:
    if predictions.confidence is None:
        return None
    confidence = gold.own(predictions.confidence)[gold.scored]
    correct = (gold.own(predictions.classes) == gold.classes)[gold.scored]
    curve = accuracy_by_coverage(confidence, correct)
    return {
        "ece": expected_calibration_error(confidence, correct),
        "bins": reliability(confidence, correct),
        # Thinned from the end, so that the point of full coverage stays.
        "curve": curve[:: -math.ceil(len(curve) / _CURVE_POINTS)],
    }
