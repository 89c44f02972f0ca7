"""A label report's JSON and printed lines."""

from collections.abc import Iterator
from typing import Any

from scorer.core.scores import Scores
from scorer.core.task import LABEL_METRICS
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.labels.submission import LabelPredictions

_METRICS = dict(sorted(LABEL_METRICS.items()))
_MOST_PRINTED_CLASSES = 12


def label_fields(gold: LabelGold, predictions: LabelPredictions, scores: Scores) -> dict[str, Any]:
    fields: dict[str, Any] = {**scores.metrics, "rows": scores.items}
    if worst := scores.worst:
        fields["worst_group"] = {"dimension": worst.dimension, "name": worst.name, "score": worst.score}
        fields["subgroups"] = {dimension: {} for dimension in gold.groups}
        for group in scores.groups:
            fields["subgroups"][group.dimension][group.name] = {"rows": group.items, **group.metrics}
    matrix = gold.confusion(predictions).tolist()
    return fields | {"confusion_matrix": {"labels": list(gold.task.labels), "counts": matrix}}


def headline_lines(report: dict[str, Any]) -> Iterator[str]:
    for metric, title in _METRICS.items():
        yield f"{title + ':':<13}{report[metric]:.4f}"
    yield f"{'Rows:':<13}{report['rows']:,}"
    if parts := [part for part in ("public", "private") if part in report]:
        yield from ("", "Parts:")
        yield from (f"  {part.capitalize():<8} {_figures(report[part])}" for part in parts)
    if worst := report.get("worst_group"):
        yield from ("", f"Worst group: {worst['dimension']} = {worst['name']} ({worst['score']:.4f})")
        for dimension, groups in report["subgroups"].items():
            yield from (
                f"  - {dimension:<8} = {name:<20} {_figures(group)}" for name, group in groups.items()
            )


def confusion_lines(report: dict[str, Any]) -> Iterator[str]:
    labels, counts = report["confusion_matrix"]["labels"], report["confusion_matrix"]["counts"]
    if len(labels) > _MOST_PRINTED_CLASSES:
        yield "The confusion matrix is too wide to print: see --output, or `scorer report`."
        return
    yield "Confusion matrix (gold down, predicted across):"
    yield " " * 7 + "".join(f"{label:>7}" for label in labels)
    for label, row in zip(labels, counts, strict=True):
        yield f"{label:>7}" + "".join(f"{count:>7}" for count in row)


def _figures(part: dict[str, Any]) -> str:
    return f"n={part['rows']:>5}  " + "  ".join(f"{metric}={part[metric]:.4f}" for metric in _METRICS)
