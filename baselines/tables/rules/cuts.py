"""From logits to sets of labels: cuts that are fitted on validation by the task's own score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from baselines.tables.rules.rule import Decision, LabelLists
from scorer.core.counts import Counts, Floats, Ints, Mask
from scorer.core.gold import Cohort, Groups
from scorer.core.scores import score_rows
from scorer.kinds.multilabel.gold import MultilabelGold
from scorer.kinds.multilabel.submission import MultilabelPredictions
from scorer.kinds.table_task import MultilabelTask

# Cuts are tried that give these multiples of the true number of labels.
_AMOUNTS = np.geomspace(0.25, 4, 25)
_OWN_AMOUNTS = (0.7, 0.85, 1.0, 1.2, 1.45)
# In standard deviations of the logits, for each factor of e in a label's frequency.
LEANS = (0.0, 0.125, 0.25, 0.5, 1.0)
# The logit to which `at_least_one` lifts a row's likeliest label.
_JUST_ABOVE = 1e-3
_CALIBRATION_CELLS = 200_000
# The exported shift of a label without training rows. A lower one would overflow the pipeline's sigmoid.
_NEVER = -50.0


@dataclass(frozen=True)
class Cuts(Decision):
    """A row gets each label whose logit is above that label's cut."""

    cuts: list[float]
    at_least_one: bool = False
    # A probability is the logistic function of `slope` times the logit's lead over its cut.
    slope: float = 1.0

    @classmethod
    def raw(cls, counts: Ints | Sequence[int]) -> Self:
        return cls([int(count) for count in counts], [0.0] * len(counts))

    def margins(self, logits: Floats) -> Floats:
        # Nothing speaks for a label without training rows.
        return self.slope * (logits - np.where(np.array(self.counts) > 0, self.cuts, np.inf))

    def adjusted_logits(self, logits: Floats) -> Floats:
        margins = self.margins(logits)
        if self.at_least_one:
            likeliest = np.arange(len(margins)), margins.argmax(axis=1)
            margins[likeliest] = margins[likeliest].clip(min=_JUST_ABOVE)
        return margins

    def classes(self, logits: Floats) -> Mask:
        return self.adjusted_logits(logits) > 0

    def probabilities(self, logits: Floats) -> Floats:
        return expit(self.adjusted_logits(logits))

    @staticmethod
    def logits_of(probabilities: Floats) -> Floats:
        return logit(probabilities)

    def scale_and_shift(self) -> tuple[float, Floats]:
        return self.slope, self.margins(np.zeros(len(self.cuts))).clip(min=_NEVER)


def label_lists(task: MultilabelTask, chosen: Mask) -> LabelLists:
    labels = np.array(list(task.labels))
    return [labels[row].tolist() for row in chosen]


def positive_weights(counts: Ints, rows: int, balance: float) -> Floats:
    """For each label, how much one of its rows weighs against a row without it."""
    return (np.maximum(rows - counts, 1) / np.maximum(counts, 1)) ** balance


class SetJudge:
    """The scorer, on rows whose labels are known. Cells are flat indices into rows by labels."""

    def __init__(self, task: MultilabelTask, classes: Mask, subgroups: Groups) -> None:
        self.classes = classes
        ids = [str(row) for row in range(len(classes))]
        self.gold = MultilabelGold(task, ids, label_lists(task, classes), Cohort(groups=subgroups))

    def count(self, chosen: Mask) -> Counts:
        return self.gold.count(MultilabelPredictions(np.flatnonzero(chosen), []))

    def score(self, chosen: Mask) -> float:
        return self.score_cells(np.flatnonzero(chosen))

    def score_cells(self, cells: Ints) -> float:
        return score_rows(self.gold, self.gold.count(MultilabelPredictions(cells, []))).score


def with_shared_cut(start: Cuts, logits: Floats, judge: SetJudge, leans: Sequence[float] = (0.0,)) -> Cuts:
    """The best single cut. A lean lowers it for the rarer labels."""
    counts = start.counts
    raw, known = Cuts.raw(counts), np.asarray(counts) > 0
    frequency = np.log(np.maximum(counts, 1)) * logits[:, known].std()
    # A cut is placed by the labels that count: the others may be far more, or far fewer.
    task = judge.gold.task
    counted = known & np.isin(list(task.labels), task.scored_labels or list(task.labels))
    counted = counted if counted.any() else known
    candidates = []
    for lean in leans:
        margins = replace(raw, cuts=(lean * frequency).tolist()).margins(logits)
        levels = _levels(margins[:, counted], judge.classes[:, counted].sum() * _AMOUNTS)
        cells = np.flatnonzero(margins > levels.min())
        likeliest = margins.argmax(axis=1) + np.arange(len(margins)) * len(known)
        each = (cells[margins.flat[cells] > level] for level in levels)
        scores = [
            judge.score_cells(np.union1d(own, likeliest) if start.at_least_one else own) for own in each
        ]
        # F1 jumps with single rows, so of equal scores the one with the best neighbours wins.
        around = np.convolve(np.pad(scores, 1, "edge"), [1, 1, 1], "valid")
        best = max(range(len(levels)), key=lambda index: (scores[index], around[index]))
        candidates.append((replace(start, cuts=(lean * frequency + levels[best]).tolist()), scores[best]))
    return max(candidates, key=lambda candidate: candidate[1])[0]


def _levels(values: Floats, amounts: Floats) -> Floats:
    """For each amount, a level midway between two values, with that many of them above it."""
    return np.quantile(values, np.clip(1 - np.round(amounts) / values.size, 0, 1), method="midpoint")


def with_own_cuts(cuts: Cuts, logits: Floats, judge: SetJudge, least_rows: int) -> Cuts:
    """One label at a time, keeping only what raises the score."""
    frequent = (judge.classes.sum(axis=0) >= max(1, least_rows)) & (np.array(cuts.counts) > 0)
    rows, width = logits.shape
    levels, cells = list(cuts.cuts), np.flatnonzero(cuts.classes(logits))
    best = judge.score_cells(cells)
    for index in np.flatnonzero(frequent).tolist():
        others = cells[cells % width != index]
        for level in _levels(logits[:, index], judge.classes[:, index].sum() * np.array(_OWN_AMOUNTS)):
            candidate = np.union1d(others, np.arange(rows)[logits[:, index] > level] * width + index)
            if (score := judge.score_cells(candidate)) > best + 1e-12:
                levels[index], cells, best = float(level), candidate, score
    return replace(cuts, cuts=levels)


def with_slope(logits: Floats, classes: Mask, counts: Ints) -> Cuts:
    """Platt scaling's slope, pooled over the labels. A sample of the absent ones stands for them all."""
    cuts, known = Cuts.raw(counts), np.asarray(counts) > 0
    values, present = logits[:, known].ravel(), classes[:, known].ravel()
    if present.all() or not present.any():
        return cuts
    every = 1 + len(values) // _CALIBRATION_CELLS
    kept = present | (np.random.default_rng(0).integers(every, size=len(values), dtype=np.int32) == 0)
    weights = np.where(present[kept], 1, every)
    platt = LogisticRegression(C=100).fit(values[kept, None], present[kept], sample_weight=weights)
    return replace(cuts, slope=max(float(platt.coef_[0, 0]), 1e-3))
