"""From logits to labels: temperature, logit adjustment and class-wise thresholds, fitted on validation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from baselines.labels.settings import Tuning
from baselines.progress import tracked
from scorer.core.counts import Floats, Ints
from scorer.core.gold import Groups
from scorer.core.scores import score_rows
from scorer.core.task import Task
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.labels.submission import LabelPredictions

_TEMPERATURES = (0.02, 50.0)
_HIGHEST_TAU = 2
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

    def __init__(
        self, task: Task, classes: Ints, subgroups: Groups | None = None, balanced: bool = False
    ) -> None:
        labels = np.array(list(task.labels))[classes].tolist()
        self.classes = classes
        self.gold = LabelGold(task, [str(row) for row in range(len(labels))], labels, groups=subgroups)
        self._weights = 1 / np.bincount(classes)[classes] if balanced else np.ones(len(classes))

    def score(self, predicted: Ints) -> float:
        """The score that ranks the task."""
        counts = self.gold.count(LabelPredictions(predicted, None, []))
        return score_rows(self.gold, replace(counts, value=counts.value * self._weights[counts.item])).score


def log_prior(counts: Any) -> Floats:
    return np.log(np.maximum(counts, 1) / np.sum(counts))


def log_loss(logits: Floats, classes: Ints, counts: Any) -> float:
    """Over the rows whose label was in training: no setting can make the others likely."""
    rows = np.flatnonzero(np.asarray(counts)[classes] > 0)
    return float(-log_softmax(logits, axis=1)[rows, classes[rows]].sum() / max(1, len(rows)))


def fit_decision(judge: Judge, logits: Floats, counts: Any, settings: Tuning) -> Decision:
    decision = Decision.raw(counts)
    if settings.temperature:
        decision = replace(decision, temperature=_temperature(logits, judge.classes, counts))
    if settings.logit_adjustment:
        decision = replace(decision, tau=_tau(decision, logits, judge, settings.lowest_tau))
    frequent = np.flatnonzero(np.bincount(judge.classes, minlength=len(counts)) >= settings.threshold_rows)
    return _with_thresholds(decision, frequent, logits, judge) if settings.thresholds else decision


def _temperature(logits: Floats, classes: Ints, counts: Any) -> float:
    def loss(log_temperature: float) -> float:
        return log_loss(logits / np.exp(log_temperature), classes, counts)

    best = minimize_scalar(loss, bounds=np.log(_TEMPERATURES), method="bounded").x
    return float(np.exp(best)) if loss(best) < loss(0) else 1.0


def _tau(decision: Decision, logits: Floats, judge: Judge, lowest: float) -> float:
    taus = np.arange(round(10 * lowest), 10 * _HIGHEST_TAU + 1) / 10
    scores = [judge.score(replace(decision, tau=tau).classes(logits)) for tau in taus]
    # F1 jumps with single rows of rare classes, so a value is judged together with its neighbours.
    smoothed = [np.mean(scores[max(0, place - 2) : place + 3]) for place in range(len(scores))]
    return float(max(zip(np.round(smoothed, 12), -abs(taus), taus, strict=True))[2])


def _with_thresholds(decision: Decision, places: Ints, logits: Floats, judge: Judge) -> Decision:
    """One class at a time, keeping only what raises the score."""
    thresholds, merits = np.array(decision.thresholds), decision.merits(logits)
    best = judge.score(merits.argmax(axis=1))
    for _ in range(_THRESHOLD_PASSES):
        before = best
        for place in tracked(places.tolist(), "Tuning"):
            own = merits[:, place] + np.log(thresholds[place])
            merits[:, place] = -np.inf
            rival, to_beat = merits.argmax(axis=1), merits.max(axis=1)
            for value in _THRESHOLDS:
                score = judge.score(np.where(own - np.log(value) > to_beat, place, rival))
                if score > best + 1e-12:
                    thresholds[place], best = value, score
            merits[:, place] = own - np.log(thresholds[place])
        if best == before:
            break
    return replace(decision, thresholds=thresholds.tolist())
