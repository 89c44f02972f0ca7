"""A multi-label report's printed lines, and what its HTML page draws."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

import numpy as np

from scorer.core.kind import Json
from scorer.core.scores import ClassScores, Scores
from scorer.kinds.multilabel.gold import MultilabelGold
from scorer.kinds.multilabel.submission import MultilabelPredictions
from scorer.output.summary import class_lines

_MOST_LISTED_LABELS = 100


def label_lines(scores: Scores) -> Iterable[str]:
    listed = sorted(_commonest(scores), key=lambda each: each.label)
    cut = f" (the {len(listed)} commonest; --output saves all)" if len(listed) < len(scores.classes) else ""
    return class_lines(f"By label{cut}:", listed)


def page_fields(gold: MultilabelGold, predictions: MultilabelPredictions, scores: Scores) -> Json:
    width = len(gold.task.labels)
    in_gold, predicted = (
        np.bincount(cells // width, minlength=len(gold.ids))[gold.scored]
        for cells in (gold.cells, predictions.cells)
    )
    wrong_rows = np.unique(np.setxor1d(gold.cells, predictions.cells) // width)
    return {
        "listed": _commonest(scores),
        "labels_a_row": (in_gold.mean(), predicted.mean()),
        "wholly_right": 1 - gold.scored[wrong_rows].sum() / scores.items,
        "bands": _frequency_bands(scores),
    }


def _commonest(scores: Scores) -> list[ClassScores]:
    return sorted(scores.classes, key=lambda each: (-each.support, -each.predicted))[:_MOST_LISTED_LABELS]


def _frequency_bands(scores: Scores) -> list[Json]:
    """The labels that the gold has in 1 to 9 rows, in 10 to 99, and so on."""
    by_digits = defaultdict(list)
    for each in scores.classes:
        if each.support:
            by_digits[len(str(each.support))].append(each.f1)
    return [
        {"least": 10 ** (digits - 1), "most": 10**digits - 1, "labels": len(f1s), "f1": fmean(f1s)}
        for digits, f1s in sorted(by_digits.items())
    ]
