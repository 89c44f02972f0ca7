"""A weighted sum of several runs' calibrated logits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from scorer.core.counts import Floats, Ints

# Draws the weights towards an even blend, as much as this many rows would.
_EVENNESS = 10.0


@dataclass(frozen=True)
class Blend:
    weights: Floats
    counts: Ints
    # The weight of the labels' log prior, which makes up for members that ignore label frequency.
    prior_weight: float = 0.0

    def __call__(self, members: Floats) -> Floats:
        blended = np.tensordot(self.weights, members, axes=1)
        return blended + self.prior_weight * log_prior(self.counts) if self.prior_weight else blended

    @classmethod
    def weighted(cls, weights: Floats, counts: Ints) -> "Blend":
        """`counts` has a row for each member. A blend gives a label only if all in it have learnt it."""
        return cls(weights, counts[weights > 0].min(axis=0))

    @classmethod
    def fit(cls, members: Floats, classes: Ints, counts: Ints) -> "Blend":
        """For one label a row, by log loss, which a small validation split estimates far better than F1."""

        def loss(values: Floats) -> float:
            blended = cls(values[:-1], counts, values[-1])(members)
            return log_loss(blended, classes, counts) + _EVENNESS * float(values[:-1].var()) / len(classes)

        even = np.append(np.full(len(members), 1 / len(members)), 0.0)
        best = minimize(loss, even, bounds=[(0, None)] * len(members) + [(-2, 2)]).x
        return cls(best[:-1], counts, float(best[-1]))


def log_prior(counts: Ints | Sequence[int]) -> Floats:
    return np.log(np.maximum(counts, 1) / np.sum(counts))


def log_loss(logits: Floats, classes: Ints, counts: Ints) -> float:
    """Over the rows whose label was in training: no setting can make the others likely."""
    rows = np.flatnonzero(np.asarray(counts)[classes] > 0)
    return float(-log_softmax(logits, axis=1)[rows, classes[rows]].sum() / max(1, len(rows)))
