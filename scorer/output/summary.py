"""The parts of a report's JSON and printed lines that every kind can share."""

from collections.abc import Iterator
from typing import Any

from scorer.core.gold import Gold
from scorer.core.metrics import Scheme
from scorer.core.scores import ClassScores, Scores

_MOST_LISTED = 100


def metric_fields(gold: Gold[Any], scores: Scores) -> dict[str, Any]:
    items = f"{gold.item}s"
    fields: dict[str, Any] = {**scores.metrics, items: scores.items}
    if worst := scores.worst:
        fields["worst_group"] = {"dimension": worst.dimension, "name": worst.name, "score": worst.score}
        fields["subgroups"] = {dimension: {} for dimension in gold.groups}
        for group in scores.groups:
            fields["subgroups"][group.dimension][group.name] = {items: group.items, **group.metrics}
    return fields


def metric_lines(scheme: Scheme, report: dict[str, Any]) -> Iterator[str]:
    items = f"{scheme.item}s"
    width = 2 + max(len(metric.title) for metric in scheme.metrics.values())
    for metric in scheme.metrics.values():
        yield f"{metric.title + ':':<{width}}{report[metric.name]:.4f}"
    yield f"{items.capitalize() + ':':<{width}}{report[items]:,}"
    yield from part_lines(scheme, report)
    if worst := report.get("worst_group"):
        yield from ("", f"Worst group: {worst['dimension']} = {worst['name']} ({worst['score']:.4f})")
        for dimension, groups in report["subgroups"].items():
            for name, group in groups.items():
                yield f"  - {dimension:<8} = {name:<20} {_figures(scheme, group)}"


def part_lines(scheme: Scheme, report: dict[str, Any]) -> Iterator[str]:
    if parts := [part for part in ("public", "private") if part in report]:
        yield from ("", "Parts:")
    for part in parts:
        score = "" if scheme.score_is_headline else f"  score={report[part]['score']:.4f}"
        yield f"  {part.capitalize():<8} {_figures(scheme, report[part])}{score}"


def class_lines(title: str, classes: list[ClassScores]) -> Iterator[str]:
    yield title
    yield "  label  precision  recall      f1    gold  predicted  name"
    for row in classes:
        # The name comes last, since right-to-left text would reorder the columns after it.
        yield (
            f"{row.label:>7}{row.precision:>11.4f}{row.recall:>8.4f}{row.f1:>8.4f}"
            f"{row.support:>8}{row.predicted:>11}  {row.name}"
        )


def label_lines(title: str, scores: Scores) -> Iterator[str]:
    """As `class_lines`, where there may be thousands of classes."""
    listed = sorted(commonest(scores), key=lambda each: each.label)
    cut = f" (the {len(listed)} commonest; --output saves all)" if len(listed) < len(scores.classes) else ""
    return class_lines(f"{title}{cut}:", listed)


def commonest(scores: Scores) -> list[ClassScores]:
    return sorted(scores.classes, key=lambda each: (-each.support, -each.predicted))[:_MOST_LISTED]


def _figures(scheme: Scheme, part: dict[str, Any]) -> str:
    shown = (f"{metric.name}={part[metric.name]:.4f}" for metric in scheme.metrics.values() if metric.public)
    return f"n={part[f'{scheme.item}s']:>5}  " + "  ".join(shown)
