"""From an uploaded file to the scoring that is stored. No database is touched here."""

import math
from typing import Any

from scorer.core.counts import Counts, Mask
from scorer.core.gold import Gold
from scorer.core.scores import GroupScores, Scores, items_by_label, score_rows
from scorer.reading.files import Source
from scorer.reading.problems import InputError
from server import times
from server.gold.versions import FINAL, PUBLIC, LoadedGold
from server.store.models import Scoring


def score_file(loaded: LoadedGold, source: Source, max_bytes: int, strict: bool = False) -> Scoring:
    """Raises `InputError` with every problem in the file. None of them follows from the gold.

    A new upload is read `strict`ly. A stored one is not, so that no later release takes its score away.
    """
    gold = loaded.gold
    predictions = gold.inputs.read(source, max_bytes, strict=strict)
    counts = gold.count(predictions)
    summary, breakdown = {}, {}
    for part in (PUBLIC, FINAL):
        rows = loaded.rows(part)
        scores = score_rows(gold, counts, rows)
        if not all(map(math.isfinite, [scores.score, *scores.metrics.values()])):
            raise InputError(f"{source.name}: no finite score could be computed; tell the organisers")
        worst = scores.worst and _group(scores.worst)
        summary[part] = {"score": scores.score, "metrics": scores.metrics, "worst": worst}
        breakdown[part] = {
            "groups": [*map(_group, scores.groups)],
            "classes": _classes(gold, counts, rows, scores),
        }
    return Scoring(
        version_id=loaded.version_id,
        score=summary[PUBLIC]["score"],
        scored_at=times.now(),
        problems=[],
        warnings=predictions.warnings,
        summary=summary,
        breakdown=breakdown,
        counts=counts.to_bytes(),
    )


def failed_scoring(loaded: LoadedGold, error: InputError) -> Scoring:
    return Scoring(
        version_id=loaded.version_id,
        scored_at=times.now(),
        problems=error.problems,
        warnings=[],
        summary={},
        breakdown={},
    )


def _group(group: GroupScores) -> dict[str, Any]:
    return {"dimension": group.dimension, "name": group.name, "items": group.items, "score": group.score}


def _classes(gold: Gold[Any], counts: Counts, rows: Mask, scores: Scores) -> list[dict[str, Any]]:
    """Each class's F1, and in how many items the gold has it: that decides whether it may be shown."""
    items = items_by_label(gold, counts, rows)
    return [{"name": each.name, "items": items[each.label], "score": each.f1} for each in scores.classes]
