"""Linear support vector machines for many labels at once.

This is the model of scikit-learn's `LinearSVC`, solved by the same method, the dual coordinate descent of
Hsieh et al. 2008. That class passes over the rows anew for each label; here one pass serves them all.
"""

import numpy as np
from scipy import sparse
from scipy.linalg.blas import sger

from baselines.progress import tracked
from scorer.core.counts import Floats, Mask

# Training ends once no row's margin is further than this from where the optimum needs it.
_TOLERANCE = 0.01
_FEWEST_PASSES, _MOST_PASSES = 4, 1000


def fit_svms(
    rows: sparse.csr_matrix | np.ndarray, positive: Mask, costs: Floats, visits: int | None, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The weights, features by labels, and the biases. Training also ends after about `visits` rows.

    `positive` is rows by labels, and `costs` weighs the squared hinge loss of each of its cells.
    """
    rows = sparse.hstack([rows, sparse.csr_matrix(np.ones((rows.shape[0], 1)))], "csr", np.float32)
    columns = np.split(rows.indices.astype(np.intp), rows.indptr[1:-1])
    values = np.split(rows.data, rows.indptr[1:-1])
    signs = np.where(positive, np.float32(1), np.float32(-1))
    slack = np.broadcast_to(0.5 / costs, signs.shape).astype(np.float32)
    curvature = slack + np.array([[own @ own] for own in values], np.float32)
    duals = np.zeros_like(signs)
    weights = np.zeros((rows.shape[1], signs.shape[1]), np.float32)
    passes = max(_FEWEST_PASSES, round(visits / len(signs))) if visits else _MOST_PASSES
    generator = np.random.default_rng(seed)
    for _ in tracked(range(min(passes, _MOST_PASSES)), "Training"):
        before = duals.copy()
        for row in generator.permutation(len(signs)).tolist():
            own = weights.take(columns[row], axis=0)
            gradient = signs[row] * (values[row] @ own) - 1 + slack[row] * duals[row]
            step = np.maximum(-gradient / curvature[row], -duals[row])
            duals[row] += step
            # Adds the outer product in place, which numpy cannot.
            weights[columns[row]] = sger(1, step * signs[row], values[row], a=own.T, overwrite_a=True).T
        if np.abs((duals - before) * curvature).max() < _TOLERANCE:
            break
    return weights[:-1], weights[-1]
