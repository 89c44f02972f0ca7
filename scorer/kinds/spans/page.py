"""What a span task's HTML report draws."""

import math
from collections import Counter
from typing import Any

from scorer.core.scores import Scores
from scorer.kinds.spans.errors import BOUNDARY_ERRORS, span_errors, span_lengths
from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.markup import is_refined
from scorer.kinds.spans.submission import SpanPredictions
from scorer.kinds.spans.viewer import stretches


def report_page(
    gold: SpanGold, predictions: SpanPredictions, scores: Scores, show_notes: bool
) -> dict[str, Any]:
    errors = span_errors(gold, predictions)
    sides = zip(gold.inputs.notes.items(), gold.truth, gold.predicted(predictions), strict=True)
    notes = {
        name: stretches(text, truth.refined, predicted.refined)
        for (name, text), truth, predicted in sides
        if show_notes
    }
    return {
        "outcomes": errors.outcomes,
        "all_outcomes": sum(errors.outcomes.values(), Counter[str]()),
        "boundaries": {kind: errors.boundaries[kind] for kind in BOUNDARY_ERRORS},
        "lengths": span_lengths(gold),
        "refined": is_refined(gold.task),
        "f1_range": _f1_range(scores) if is_refined(gold.task) and scores.groups else None,
        "notes": notes,
    }


def _f1_range(scores: Scores) -> tuple[float, float]:
    """Round limits for the plot of the subgroups' span F1 against their token F1."""
    points = [scores.metrics, *(group.metrics for group in scores.groups)]
    f1s = [point[metric] for point in points for metric in ("span_f1", "token_f1")]
    return max(0, math.floor(min(f1s) * 20 - 0.2)) / 20, min(20, math.ceil(max(f1s) * 20 + 0.2)) / 20
