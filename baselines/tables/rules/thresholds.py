"""From logits to one label: temperature, logit adjustment and class-wise thresholds, fitted on validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from baselines.runs.cross_fitting import weighted
from baselines.tables.models import NEVER
from baselines.tables.rules.rule import Decision
from scorer.core.counts import Counts, Floats, Ints
from scorer.core.gold import Groups
from scorer.core.scores import score_rows
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.labels.submission import LabelPredictions
from scorer.kinds.table_task import TableTask

_TEMPERATURES = (0.02, 50.0)
_HIGHEST_TAU = 2
_NEUTRAL_THRESHOLD = 0.5
# Nearest to neutral first, so that a tie changes least.
_THRESHOLDS = sorted((np.arange(2, 19) / 20).tolist(), key=lambda value: abs(value - _NEUTRAL_THRESHOLD))
_THRESHOLD_PASSES = 3


@dataclass(frozen=True)
class Thresholds(Decision):
    """A row gets the label whose probability, over prior to the power `tau`, is most above its threshold."""

    thresholds: list[float]
    temperature: float = 1.0
    tau: float = 0.0

    @classmethod
    def raw(cls, counts: Ints | Sequence[int]) -> Self:
        return cls([int(count) for count in counts], [_NEUTRAL_THRESHOLD] * len(counts))

    def probabilities(self, logits: Floats) -> Floats:
        return softmax(self.adjusted_logits(logits), axis=1)

    @staticmethod
    def logits_of(probabilities: Floats) -> Floats:
        return np.log(probabilities)

    def chances(self, logits: Floats) -> Floats:
        """Tau and the thresholds favour some labels for the score's sake, which makes them no likelier."""
        return softmax(logits / self.temperature, axis=1)

    def adjusted_logits(self, logits: Floats) -> Floats:
        adjusted = logits / self.temperature - self.tau * log_prior(self.counts) - np.log(self.thresholds)
        # A label with no training rows is the rarest of all, but nothing speaks for it.
        return np.where(np.array(self.counts) > 0, adjusted, -np.inf)

    def classes(self, logits: Floats) -> Ints:
        return self.adjusted_logits(logits).argmax(axis=1)

    def scale_and_shift(self) -> tuple[float, Floats]:
        return 1 / self.temperature, self.adjusted_logits(np.zeros(len(self.counts))).clip(min=NEVER)


class Judge:
    """The scorer, on rows whose classes are known."""

    def __init__(
        self, task: TableTask, classes: Ints, subgroups: Groups | None = None, balanced: bool = False
    ) -> None:
        labels = np.array(list(task.labels))[classes].tolist()
        self.classes = classes
        self.gold = LabelGold(task, [str(row) for row in range(len(labels))], labels, groups=subgroups)
        self._weights = balancing(classes) if balanced else np.ones(len(classes))

    def count(self, predicted: Ints) -> Counts:
        return weighted(self.gold.count(LabelPredictions(predicted, None, [])), self._weights)

    def score(self, predicted: Ints) -> float:
        """The score that ranks the task."""
        return score_rows(self.gold, self.count(predicted)).score


def balancing(classes: Ints) -> Floats:
    """A weight for each row, with which every class weighs the same."""
    return 1 / np.bincount(classes)[classes]


def log_prior(counts: Ints | Sequence[int]) -> Floats:
    return np.log(np.maximum(counts, 1) / np.sum(counts))


def log_loss(logits: Floats, classes: Ints, counts: Ints) -> float:
    """Over the rows whose label was in training: no setting can make the others likely."""
    rows = np.flatnonzero(np.asarray(counts)[classes] > 0)
    return float(-log_softmax(logits, axis=1)[rows, classes[rows]].sum() / max(1, len(rows)))


def with_temperature(logits: Floats, classes: Ints, counts: Ints) -> Thresholds:
    def loss(log_temperature: float) -> float:
        return log_loss(logits / np.exp(log_temperature), classes, counts)

    best = minimize_scalar(loss, bounds=np.log(_TEMPERATURES), method="bounded").x
    return replace(Thresholds.raw(counts), temperature=float(np.exp(best)) if loss(best) < loss(0) else 1.0)


def with_tau(decision: Thresholds, logits: Floats, judge: Judge, lowest: float) -> Thresholds:
    taus = np.arange(round(10 * lowest), 10 * _HIGHEST_TAU + 1) / 10
    scores = [judge.score(replace(decision, tau=tau).classes(logits)) for tau in taus]
    # F1 jumps with single rows of rare classes, so a value is judged together with its neighbours.
    smoothed = [np.mean(scores[max(0, index - 2) : index + 3]) for index in range(len(scores))]
    return replace(decision, tau=float(max(zip(np.round(smoothed, 12), -abs(taus), taus, strict=True))[2]))


def with_thresholds(decision: Thresholds, logits: Floats, judge: Judge, least_rows: int) -> Thresholds:
    """One class at a time, keeping only what raises the score."""
    indices = np.flatnonzero(np.bincount(judge.classes, minlength=len(decision.counts)) >= least_rows)
    thresholds, adjusted = np.array(decision.thresholds), decision.adjusted_logits(logits)
    best = judge.score(adjusted.argmax(axis=1))
    for _ in range(_THRESHOLD_PASSES):
        before = best
        for index in indices.tolist():
            own = adjusted[:, index] + np.log(thresholds[index])
            adjusted[:, index] = -np.inf
            rival, to_beat = adjusted.argmax(axis=1), adjusted.max(axis=1)
            for value in _THRESHOLDS:
                score = judge.score(np.where(own - np.log(value) > to_beat, index, rival))
                if score > best + 1e-12:
                    thresholds[index], best = value, score
            adjusted[:, index] = own - np.log(thresholds[index])
        if best == before:
            break
    return replace(decision, thresholds=thresholds.tolist())
