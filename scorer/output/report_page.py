"""The HTML report: gathers each kind's analyses and fills in its template."""

import math
from collections import Counter
from typing import Any

import jinja2
import numpy as np

from scorer.core.task import LABEL_METRICS
from scorer.evaluation import Report
from scorer.kinds.labels.calibration import accuracy_by_coverage, expected_calibration_error, reliability
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.labels.submission import LabelPredictions
from scorer.kinds.spans.errors import BOUNDARY_ERRORS, span_errors, span_lengths
from scorer.kinds.spans.gold import NO_SPANS, SpanGold
from scorer.kinds.spans.submission import SpanPredictions
from scorer.kinds.spans.viewer import stretches
from scorer.stats.intervals import Uncertainty

_CONFUSED_PAIRS = 15
_CURVE_POINTS = 200


def report_page(report: Report, estimate: Uncertainty, title: str, show_notes: bool) -> str:
    gold = report.gold
    if isinstance(gold, SpanGold):
        analyses = _span_analyses(report, gold, report.predictions, show_notes)
    else:
        assert isinstance(gold, LabelGold)
        analyses = _label_analyses(gold, report.predictions)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("scorer.output"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "score": "{:.4f}".format,
        "count": "{:,}".format,
        "percent": "{:.0%}".format,
        "p_value": lambda p: "< 0.001" if p < 0.001 else f"{p:.3f}",
    }
    return templates.get_template(f"{gold.task.kind}.html").render(
        title=title, task=gold.task, report=report, scores=report.scores, estimate=estimate, **analyses
    )


def _span_analyses(
    report: Report, gold: SpanGold, predictions: SpanPredictions, show_notes: bool
) -> dict[str, Any]:
    errors = span_errors(gold, predictions)
    points = [report.scores.metrics, *(group.metrics for group in report.scores.groups)]
    f1s = [point[metric] for point in points for metric in ("span_f1", "token_f1")]
    notes = {
        name: stretches(
            document.text, document.markup.refined, predictions.documents.get(name, NO_SPANS).refined
        )
        for name, document in gold.documents.items()
        if show_notes
    }
    return {
        "outcomes": errors.outcomes,
        "all_outcomes": sum(errors.outcomes.values(), Counter[str]()),
        "boundaries": {kind: errors.boundaries[kind] for kind in BOUNDARY_ERRORS},
        "lengths": span_lengths(gold),
        "f1_range": (
            max(0, math.floor(min(f1s) * 20 - 0.2)) / 20,
            min(20, math.ceil(max(f1s) * 20 + 0.2)) / 20,
        ),
        "notes": notes,
    }


def _label_analyses(gold: LabelGold, predictions: LabelPredictions) -> dict[str, Any]:
    labels = list(gold.task.labels)
    matrix = gold.confusion(predictions)
    cells = [
        {
            "row": row,
            "column": column,
            "gold": labels[row],
            "predicted": labels[column],
            "rows": int(matrix[row, column]),
            "share": float(matrix[row, column] / matrix[row].sum()),
        }
        for row, column in np.argwhere(matrix).tolist()
    ]
    confused = sorted(
        (cell for cell in cells if cell["row"] != cell["column"]), key=lambda cell: -cell["rows"]
    )
    return {
        "metrics": LABEL_METRICS,
        "cells": cells,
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
