"""A label report's JSON and printed lines."""

from collections.abc import Iterable, Iterator
from typing import Any

from scorer.core.scores import Scores
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.labels.submission import LabelPredictions
from scorer.output.summary import class_lines, metric_fields, metric_lines

# The whole matrix grows with the square of the classes. Past this, only the cells that hold a row are given.
MOST_MATRIX_CLASSES = 1000
_MOST_PRINTED_CLASSES = 12


def report_fields(gold: LabelGold, predictions: LabelPredictions, scores: Scores) -> dict[str, Any]:
    labels, cells = list(gold.task.labels), gold.confusion(predictions)
    places = range(len(labels))
    if len(labels) <= MOST_MATRIX_CLASSES:
        matrix = {"counts": [[cells.get((row, column), 0) for column in places] for row in places]}
    else:
        matrix = {
            "cells": [[labels[row], labels[column], rows] for (row, column), rows in sorted(cells.items())]
        }
    return metric_fields(gold, scores) | {"confusion_matrix": {"labels": labels, **matrix}}


def report_sections(gold: LabelGold, scores: Scores, report: dict[str, Any]) -> list[Iterable[str]]:
    return [
        metric_lines(gold.scheme, report),
        class_lines("By class:", scores.classes),
        _confusion_lines(report),
    ]


def _confusion_lines(report: dict[str, Any]) -> Iterator[str]:
    labels = report["confusion_matrix"]["labels"]
    if len(labels) > _MOST_PRINTED_CLASSES:
        yield "The confusion matrix is too wide to print: see --output, or `scorer report`."
        return
    yield "Confusion matrix (gold down, predicted across):"
    yield " " * 7 + "".join(f"{label:>7}" for label in labels)
    for label, row in zip(labels, report["confusion_matrix"]["counts"], strict=True):
        yield f"{label:>7}" + "".join(f"{count:>7}" for count in row)
