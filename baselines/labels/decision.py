"""From logits to labels: temperature, logit adjustment and class-wise thresholds, fitted on validation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from baselines.labels.settings import Tuning
from scorer.core.counts import Floats, Ints
from scorer.core.task import Task
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.labels.submission import LabelPredictions

_TEMPERATURES = (0.02, 50.0)
_TAUS = np.arange(21) / 10
_NEUTRAL_THRESHOLD = 0.5
# Nearest to neutral first, so that a tie changes least.
_THRESHOLDS = sorted((np.arange(2, 19) / 20).tolist(), key=lambda value: abs(value - _NEUTRAL_THRESHOLD))
_THRESHOLD_PASSES = 3


@dataclass(frozen=True)
class Decision:
    """A row gets the label whose probability, over prior to the power `tau`, is most above its threshold."""

    counts: list[int]
    thresholds: list[float]
    temperature: float = 1.0
    tau: float = 0.0

    @classmethod
    def raw(cls, counts: Any) -> "Decision":
        return cls([int(count) for count in counts], [_NEUTRAL_THRESHOLD] * len(counts))

    def probabilities(self, logits: Floats) -> Floats:
        return softmax(logits / self.temperature, axis=1)

    def merits(self, logits: Floats) -> Floats:
        merits = logits / self.temperature - self.tau * log_prior(self.counts) - np.log(self.thresholds)
        # A label with no training rows is the rarest of all, but nothing speaks for it.
        return np.where(np.array(self.counts) > 0, merits, -np.inf)

    def classes(self, logits: Floats) -> Ints:
        return self.merits(logits).argmax(axis=1)

    def confidence(self, logits: Floats, classes: Ints) -> Floats:
        return self.probabilities(logits)[np.arange(len(classes)), classes]


class Judge:
    """The scorer, on rows whose classes are known."""

    def __init__(self, task: Task, classes: Ints, balanced: bool = False) -> None:
        labels = np.array(list(task.labels))[classes].tolist()
        self.gold = LabelGold(task, [str(row) for row in range(len(labels))], labels)
        weights = 1 / np.bincount(classes)[classes] if balanced else np.ones(len(classes))
        self._weights = weights.astype(np.float32)[:, None]

    def score(self, predicted: Ints) -> float:
        counts = self.gold.count(LabelPredictions(predicted, None, []))
        (totals,) = counts.weighted_totals(self._weights, self.gold.scored)
        return float(self.gold.aggregate(totals)[self.gold.headline])


def log_prior(counts: Any) -> Floats:
    return np.log(np.maximum(counts, 1) / np.sum(counts))


def log_loss(logits: Floats, classes: Ints, counts: Any) -> float:
    """Over the rows whose label was in training: no setting can make the others likely."""
    rows = np.flatnonzero(np.asarray(counts)[classes] > 0)
    return float(-log_softmax(logits, axis=1)[rows, classes[rows]].sum() / max(1, len(rows)))


def tune(task: Task, logits: Floats, classes: Ints, counts: Any, settings: Tuning) -> Decision:
    decision, judge = Decision.raw(counts), Judge(task, classes, settings.balanced)
    if settings.temperature:
        decision = replace(decision, temperature=_temperature(logits, classes, counts))
    if settings.logit_adjustment:
        decision = replace(decision, tau=_tau(decision, logits, judge))
    return _with_thresholds(decision, logits, judge) if settings.thresholds else decision


def _temperature(logits: Floats, classes: Ints, counts: Any) -> float:
    def loss(log_temperature: float) -> float:
        return log_loss(logits / np.exp(log_temperature), classes, counts)

    best = minimize_scalar(loss, bounds=np.log(_TEMPERATURES), method="bounded").x
    return float(np.exp(best)) if loss(best) < loss(0) else 1.0


def _tau(decision: Decision, logits: Floats, judge: Judge) -> float:
    scores = [judge.score(replace(decision, tau=tau).classes(logits)) for tau in _TAUS]
    # F1 jumps with single rows of rare classes, so a value is judged together with its neighbours.
    smoothed = [np.mean(scores[max(0, place - 2) : place + 3]) for place in range(len(scores))]
    return float(_TAUS[np.argmax(np.round(smoothed, 12))])


def _with_thresholds(decision: Decision, logits: Floats, judge: Judge) -> Decision:
    """One class at a time, keeping only what raises the score."""
    best = judge.score(decision.classes(logits))
    for _ in range(_THRESHOLD_PASSES):
        before = decision
        for place in range(len(decision.thresholds)):
            for value in _THRESHOLDS:
                thresholds = [*decision.thresholds[:place], value, *decision.thresholds[place + 1 :]]
                candidate = replace(decision, thresholds=thresholds)
                if (score := judge.score(candidate.classes(logits))) > best + 1e-12:
                    decision, best = candidate, score
        if decision == before:
            break
    return decision
