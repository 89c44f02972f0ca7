"""From logits to sets of labels: cuts that are fitted on validation by the task's own score."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from baselines.multilabel.data import label_lists
from baselines.multilabel.settings import CutTuning
from baselines.progress import tracked
from scorer.core.counts import Floats, Ints, Mask
from scorer.core.gold import Cohort, Groups
from scorer.core.scores import Scores, score_rows
from scorer.core.task import Task
from scorer.kinds.multilabel.gold import MultilabelGold
from scorer.kinds.multilabel.submission import MultilabelPredictions

# Cuts are tried that give these multiples of the true number of labels.
_AMOUNTS = np.geomspace(0.25, 4, 25)
_OWN_AMOUNTS = (0.7, 0.85, 1.0, 1.2, 1.45)
# In standard deviations of the logits, for each factor of e in a label's frequency.
_LEANS = (0.0, 0.125, 0.25, 0.5, 1.0)
_CALIBRATION_CELLS = 200_000


@dataclass(frozen=True)
class Cuts:
    """A row gets each label whose logit is above that label's cut."""

    counts: list[int]
    cuts: list[float]
    at_least_one: bool = False
    # A probability is the logistic function of `slope` times the logit, plus `shift`.
    slope: float = 1.0
    shift: float = 0.0

    @classmethod
    def raw(cls, counts: Any) -> "Cuts":
        return cls([int(count) for count in counts], [0.0] * len(counts))

    def margins(self, logits: Floats) -> Floats:
        # Nothing speaks for a label without training rows.
        return logits - np.where(np.array(self.counts) > 0, self.cuts, np.inf)

    def chosen(self, logits: Floats) -> Mask:
        margins = self.margins(logits)
        chosen = margins > 0
        if self.at_least_one:
            chosen[np.arange(len(chosen)), margins.argmax(axis=1)] = True
        return chosen

    def calibrated(self, logits: Floats) -> Floats:
        return self.slope * logits + self.shift

    def probabilities(self, logits: Floats) -> Floats:
        return expit(self.calibrated(logits)) * (np.array(self.counts) > 0)


class SetJudge:
    """The scorer, on rows whose labels are known. Predictions are flat indices into rows by labels."""

    def __init__(self, task: Task, classes: Mask, subgroups: Groups) -> None:
        self.classes = classes
        ids = [str(row) for row in range(len(classes))]
        self.gold = MultilabelGold(task, ids, label_lists(task, classes), Cohort(groups=subgroups))

    def scores(self, cells: Ints) -> Scores:
        return score_rows(self.gold, self.gold.count(MultilabelPredictions(cells, [])))

    def score(self, cells: Ints) -> float:
        return self.scores(cells).score


def fit_cuts(judge: SetJudge, logits: Floats, counts: Any, settings: CutTuning) -> Cuts:
    cuts, _ = shared_cut(judge, logits, counts, settings)
    frequent = (judge.classes.sum(axis=0) >= settings.threshold_rows) & (np.asarray(counts) > 0)
    return _calibrated(_own_cuts(cuts, np.flatnonzero(frequent), judge, logits), judge, logits)


def shared_cut(judge: SetJudge, logits: Floats, counts: Any, settings: CutTuning) -> tuple[Cuts, float]:
    """The best single cut, perhaps lowered for the rarer labels, and its score."""
    raw, known = Cuts.raw(counts), np.asarray(counts) > 0
    frequency = np.log(np.maximum(counts, 1)) * logits[:, known].std()
    # A cut is placed by the labels that count: the others may be far more, or far fewer.
    task = judge.gold.task
    counted = known & np.isin(list(task.labels), task.scored_labels or list(task.labels))
    counted = counted if counted.any() else known
    candidates = []
    for lean in _LEANS if settings.logit_adjustment else _LEANS[:1]:
        margins = replace(raw, cuts=(lean * frequency).tolist()).margins(logits)
        levels = _levels(margins[:, counted], judge.classes[:, counted].sum() * _AMOUNTS)
        cells = np.flatnonzero(margins > levels.min())
        likeliest = margins.argmax(axis=1) + np.arange(len(margins)) * len(known)
        for always in (False, True) if settings.at_least_one else (False,):
            each = (cells[margins.flat[cells] > level] for level in levels)
            scores = [judge.score(np.union1d(own, likeliest) if always else own) for own in each]
            # F1 jumps with single rows, so of equal scores the one with the best neighbours wins.
            around = np.convolve(np.pad(scores, 1, "edge"), [1, 1, 1], "valid")
            best = max(range(len(levels)), key=lambda place: (scores[place], around[place]))
            cuts = (lean * frequency + levels[best]).tolist()
            candidates.append((replace(raw, cuts=cuts, at_least_one=always), scores[best]))
    return max(candidates, key=lambda candidate: candidate[1])


def _levels(values: Floats, amounts: Any) -> Floats:
    """For each amount, a level midway between two values, with that many of them above it."""
    return np.quantile(values, np.clip(1 - np.round(amounts) / values.size, 0, 1), method="midpoint")


def _own_cuts(cuts: Cuts, places: Ints, judge: SetJudge, logits: Floats) -> Cuts:
    """One label at a time, keeping only what raises the score."""
    rows, width = logits.shape
    levels, cells = list(cuts.cuts), np.flatnonzero(cuts.chosen(logits))
    start = best = judge.score(cells)
    for place in tracked(places.tolist(), "Tuning"):
        others = cells[cells % width != place]
        for level in _levels(logits[:, place], judge.classes[:, place].sum() * np.array(_OWN_AMOUNTS)):
            candidate = np.union1d(others, np.arange(rows)[logits[:, place] > level] * width + place)
            if (score := judge.score(candidate)) > best + 1e-12:
                levels[place], cells, best = float(level), candidate, score
    own = replace(cuts, cuts=levels)
    # The search left `at_least_one` aside, and that can undo its gain.
    return own if judge.score(np.flatnonzero(own.chosen(logits))) > start else cuts


def _calibrated(cuts: Cuts, judge: SetJudge, logits: Floats) -> Cuts:
    """Platt scaling, pooled over the labels. A sample of the absent ones stands for them all."""
    known = np.array(cuts.counts) > 0
    values, present = logits[:, known].ravel(), judge.classes[:, known].ravel()
    if present.all() or not present.any():
        return cuts
    every = 1 + len(values) // _CALIBRATION_CELLS
    kept = present | (np.random.default_rng(0).integers(every, size=len(values), dtype=np.int32) == 0)
    weights = np.where(present[kept], 1, every)
    platt = LogisticRegression(C=100).fit(values[kept, None], present[kept], sample_weight=weights)
    return replace(cuts, slope=max(float(platt.coef_[0, 0]), 1e-3), shift=float(platt.intercept_[0]))
