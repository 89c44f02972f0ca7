"""Greedy ensemble selection (Caruana et al. 2004, "Ensemble Selection from Libraries of Models")."""

from collections.abc import Callable

import numpy as np

from baselines.progress import tracked
from scorer.core.counts import Floats

_ROUNDS = 12


def select(members: int, score: Callable[[Floats], float]) -> Floats:
    """Weights that sum to 1. Each round adds the member that helps most, even one that is already in.

    The best round wins. The first is the best member alone, so the result never scores below that.
    """
    known: dict[tuple[float, ...], float] = {}

    def judged(picks: Floats) -> float:
        weights = picks / picks.sum()
        if (key := tuple(weights)) not in known:
            known[key] = score(weights)
        return known[key]

    rounds = [np.zeros(members)]
    for _ in tracked(range(max(_ROUNDS, members)), "Selecting"):
        rounds.append(max(rounds[-1] + np.eye(members), key=judged))
    best = max(rounds[1:], key=judged)
    return best / best.sum()
