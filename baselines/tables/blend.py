"""A weighted sum of several members' calibrated logits, and the choice of its weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from baselines.runs.cross_fitting import Step, Tuned, cross_fit
from baselines.runs.ensemble_selection import select
from baselines.tables.held_out import HeldOut
from baselines.tables.rules.rule import Rule
from baselines.tables.rules.thresholds import log_loss, log_prior
from scorer.core.counts import Floats, Ints, Mask

# Draws the weights towards an even blend, as much as this many rows would.
_EVENNESS = 10.0
# Tables round a small probability to 0, which would let one member rule a label out.
_LEAST = 1e-6


@dataclass(frozen=True)
class Blend:
    weights: list[float]
    # Each member's logits are multiplied by one of these, so that none gains by being too sure.
    scales: list[float]

    def __call__(self, members: Floats) -> Floats:
        return np.tensordot(np.multiply(self.weights, self.scales), members, axes=1)

    def only(self, members: Sequence[int]) -> "Blend":
        return Blend([self.weights[index] for index in members], [self.scales[index] for index in members])


def member_logits(rule: Rule, probabilities: Floats | Sequence[Floats]) -> Floats:
    return rule.decision_type.logits_of(np.clip(probabilities, _LEAST, 1 - _LEAST))


def fit_blend(members: Floats, held: HeldOut, rule: Rule, *, by_score: bool) -> Tuned[Blend]:
    """The members weigh the same, unless other weights win."""
    raw, judge = rule.decision_type.raw(held.counts), rule.judge(held)

    def even(rows: Mask) -> Blend:
        each = (rule.calibration(replace(held, logits=logits).only(rows)) for logits in members)
        return Blend([1 / len(members)] * len(members), [own.scale_and_shift()[0] for own in each])

    def selected(blend: Blend, rows: Mask) -> Blend:
        own, logits = rule.judge(held.only(rows)), members[:, rows]

        def score(weights: Floats) -> float:
            return own.score(raw.classes(replace(blend, weights=weights.tolist())(logits)))

        return replace(blend, weights=select(len(members), score).tolist())

    def likeliest(blend: Blend, rows: Mask) -> Blend:
        calibrated = members[:, rows] * np.array(blend.scales)[:, None, None]
        weights = likeliest_weights(calibrated, held.classes[rows], held.counts)
        return replace(blend, weights=(weights / weights.sum()).tolist()) if weights.any() else blend

    steps: dict[str, Step[Blend]] = {}
    if by_score or rule.one_label:
        steps["weights"] = selected if by_score else likeliest
    return cross_fit(
        even,
        steps,
        judge.gold,
        lambda blend: judge.count(raw.classes(blend(members))),
        held.groups,
        rule.tuning,
    )


def likeliest_weights(members: Floats, classes: Ints, counts: Ints) -> Floats:
    """For one label a row, by log loss, which a small validation split estimates far better than F1.

    The labels' prior is weighed too, or a member would lose weight for favouring rare labels on purpose.
    """

    def loss(values: Floats) -> float:
        blended = np.tensordot(values[:-1], members, axes=1) + values[-1] * log_prior(counts)
        return log_loss(blended, classes, counts) + _EVENNESS * float(values[:-1].var()) / len(classes)

    even = np.append(np.full(len(members), 1 / len(members)), 0.0)
    return minimize(loss, even, bounds=[(0, None)] * len(members) + [(-2, 2)]).x[:-1]
