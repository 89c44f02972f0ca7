"""What a span task's HTML report draws."""

from collections import Counter
from typing import Any

from scorer.core.scores import Scores
from scorer.kinds.spans.errors import BOUNDARY_ERRORS, span_errors, span_lengths
from scorer.kinds.spans.gold import SpanGold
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
        **gold.page_fields(scores),
        "notes": notes,
    }
