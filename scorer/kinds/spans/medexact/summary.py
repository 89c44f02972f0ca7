"""The report's JSON and printed lines, laid out as the official script's are."""

from collections.abc import Iterable, Iterator
from typing import Any

from scorer.core.scores import Scores
from scorer.kinds.spans.gold import BY_CATEGORY, SpanGold
from scorer.kinds.spans.submission import SpanPredictions
from scorer.output.summary import class_lines, part_lines

# The name of the metric, and of the built-in task.
MEDEXACT = "medexact"
_RULE = "=" * 50


def report_fields(gold: SpanGold, predictions: SpanPredictions, scores: Scores) -> dict[str, Any]:
    metrics = scores.metrics
    fields: dict[str, Any] = {
        "span_f1": {
            "precision": metrics["span_precision"],
            "recall": metrics["span_recall"],
            "f1": metrics["span_f1"],
        },
        "token_f1": metrics["token_f1"],
        "statistics": gold.file_counts(predictions) | {"files_with_text": len(gold.ids)},
    }
    if scores.worst:
        subgroups: dict[str, dict[str, Any]] = {dimension: {} for dimension in gold.groups}
        for group in scores.groups:
            figures = {name: group.metrics[name] for name in ("span_f1", "token_f1", "base_score")}
            subgroups[group.dimension][group.name] = {
                "n_files": group.items,
                "n_spans": group.support,
                **figures,
            }
        fields["shared_task"] = {
            "base_score": metrics["base_score"],
            "worst_group_score": scores.worst.score,
            "final_score": scores.score,
            "subgroups": subgroups,
        }
    return fields | {"unofficial": {"strict_span_f1": metrics["strict_span_f1"]}}


def report_sections(gold: SpanGold, scores: Scores, report: dict[str, Any]) -> list[Iterable[str]]:
    categories = class_lines(BY_CATEGORY, scores.classes)
    title = "MedDec Shared Task" if gold.task.name == MEDEXACT else f"{gold.task.title}:"
    rest = [f"Strict span F1 (unofficial, by position): {scores.metrics['strict_span_f1']:.4f}"]
    return [_official_lines(title, report), categories, [*rest, *part_lines(gold.scheme, report)]]


def _official_lines(title: str, report: dict[str, Any]) -> Iterator[str]:
    yield from (_RULE, f"{title} Evaluation Results", _RULE)
    yield from ("", "Span F1:", f"  {report['span_f1']['f1']:.4f}")
    yield from ("", "Token F1:", f"  {report['token_f1']:.4f}")
    if final := report.get("shared_task"):
        yield from ("", "Shared-task final scoring (uses stats.csv):")
        yield f"  Base score:        {final['base_score']:.4f}"
        yield f"  Worst group score: {final['worst_group_score']:.4f}"
        yield f"  Final score:       {final['final_score']:.4f}"
        yield from ("", "Worst-group candidates (base_score by subgroup):")
        for dimension, groups in final["subgroups"].items():
            for name, group in groups.items():
                yield (
                    f"  - {dimension:<8} = {name:<20} n={group['n_spans']:>3}  "
                    f"base={group['base_score']:.4f}  span_f1={group['span_f1']:.4f}  "
                    f"token_f1={group['token_f1']:.4f}"
                )
    yield _RULE
