"""What a label task's HTML report draws."""

import math
from typing import Any

import numpy as np

from scorer.core.scores import Scores
from scorer.kinds.labels.calibration import accuracy_by_coverage, expected_calibration_error, reliability
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.labels.submission import LabelPredictions

_CONFUSED_PAIRS = 15
_MOST_DRAWN_CLASSES = 200
_CURVE_POINTS = 200


def report_page(
    gold: LabelGold, predictions: LabelPredictions, _scores: Scores, _texts: bool
) -> dict[str, Any]:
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
        "calibration": _calibration(gold, predictions),
    }


def _calibration(gold: LabelGold, predictions: LabelPredictions) -> dict[str, Any] | None:
    if predictions.confidence is None:
        return None
    confidence = predictions.confidence[gold.scored]
    correct = (predictions.classes == gold.classes)[gold.scored]
    curve = accuracy_by_coverage(confidence, correct)
    return {
        "ece": expected_calibration_error(confidence, correct),
        "bins": reliability(confidence, correct),
        # Thinned from the end, so that the point of full coverage stays.
        "curve": curve[:: -math.ceil(len(curve) / _CURVE_POINTS)],
    }
