"""What a span task's HTML report draws."""

import math
from collections import Counter
from typing import Any

from scorer.core.scores import Scores
from scorer.kinds.spans.errors import BOUNDARY_ERRORS, span_errors, span_lengths
from scorer.kinds.spans.gold import NO_SPANS, SpanGold
from scorer.kinds.spans.submission import SpanPredictions
from scorer.kinds.spans.viewer import stretches


def report_page(
    gold: SpanGold, predictions: SpanPredictions, scores: Scores, show_notes: bool
) -> dict[str, Any]:
    errors = span_errors(gold, predictions)
    points = [scores.metrics, *(group.metrics for group in scores.groups)]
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
