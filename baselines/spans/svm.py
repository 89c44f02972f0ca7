"""One-against-the-rest support vector machines, all trained in the same passes over the tokens.

The objective is that of scikit-learn's `LinearSVC`, which reads the tokens anew for every tag and so
takes minutes on a corpus of MedDec's size.
"""

from typing import Any

import numpy as np
from scipy import sparse

from baselines.progress import tracked
from baselines.spans.tags import Scores
from scorer.core.counts import Mask

_LARGEST_BATCH = 2048
# A small corpus gets smaller batches, so that it too has this many steps in a pass.
_FEWEST_STEPS = 32
_PASSES = 3
_RATE = 0.15


def fit_machines(rows: Any, targets: Mask, cost: float, seed: int) -> tuple[Scores, Scores]:
    """Weights (features by tags) and biases that minimise the squared hinge loss, by AdaGrad."""
    count, width = rows.shape
    rng = np.random.default_rng(seed)
    size = min(_LARGEST_BATCH, max(1, count // _FEWEST_STEPS))
    steps = [*range(0, count, size)] * _PASSES
    weights = np.zeros((width + 1, targets.shape[1]), dtype=np.float32)
    squares = np.ones_like(weights)
    # Each occurrence of a feature bears an equal part of its penalty, so a step touches no other feature.
    totals = np.append(np.ones(count, dtype=np.float32) @ rows, count).astype(np.float32)
    penalties = 1 / (2 * cost * totals.clip(min=1))
    for step, first in enumerate(tracked(steps, "Training")):
        if not first:
            order = rng.permutation(count)
        chosen = order[first : first + size]
        batch = rows[chosen]
        used, indices, occurrences = np.unique(batch.indices, return_inverse=True, return_counts=True)
        batch = sparse.csr_matrix((batch.data, indices, batch.indptr), shape=(len(chosen), len(used)))
        used, occurrences = np.append(used, width), np.append(occurrences, len(chosen)).astype(np.float32)
        own = weights[used]
        signs = np.where(targets[chosen], np.float32(1), np.float32(-1))
        errors = -signs * np.maximum(1 - signs * (batch @ own[:-1] + own[-1]), 0)
        gradient = np.vstack([batch.T @ errors, errors.sum(axis=0)])
        gradient += own * (penalties[used] * occurrences)[:, None]
        squares[used] = total = squares[used] + gradient**2
        weights[used] = own - _RATE * min(1, 2 - 2 * step / len(steps)) * gradient / np.sqrt(total)
    return weights[:-1], weights[-1]
