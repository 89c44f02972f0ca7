"""What a multi-label report's HTML page draws."""

from collections import defaultdict
from statistics import fmean

import numpy as np

from scorer.core.kind import Json
from scorer.core.scores import Scores
from scorer.kinds.multilabel.gold import MultilabelGold
from scorer.kinds.multilabel.submission import MultilabelPredictions
from scorer.output.summary import commonest


def page_fields(gold: MultilabelGold, predictions: MultilabelPredictions, scores: Scores) -> Json:
    width, answers = len(gold.task.labels), gold.answer_sets(predictions).cells
    in_gold, predicted = (
        np.bincount(cells // width, minlength=len(gold.ids))[gold.scored] for cells in (gold.cells, answers)
    )
    wrong_rows = np.unique(np.setxor1d(gold.cells, answers) // width)
    return {
        "listed": commonest(scores),
        "labels_a_row": (in_gold.mean(), predicted.mean()),
        "wholly_right": 1 - gold.scored[wrong_rows].sum() / scores.items,
        "bands": _frequency_bands(scores),
    }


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
