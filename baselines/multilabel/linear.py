"""The quick multi-label system: TF-IDF, and a linear support vector machine for each label."""

from typing import Any

import numpy as np
from scipy import sparse

from baselines.labels.data import LabelData
from baselines.labels.linear import LinearModel, check, export, save_model, stored_model, tfidf_of
from baselines.labels.models import fitted
from baselines.labels.ngrams import sparse_arrays, sparse_matrix
from baselines.labels.svm import fit_svms
from baselines.multilabel.assessment import tune
from baselines.multilabel.data import positive_weights, read
from baselines.multilabel.prediction import load, predict
from baselines.multilabel.settings import SparseLinear
from baselines.progress import say, tracked
from baselines.runs.folder import Run
from baselines.runs.system import Fitted, Fold

__all__ = ["check", "export", "fit", "load", "predict", "read", "tune"]

# Their weights are dense while they train.
_LABELS_AT_ONCE = 128


def fit(part: Run, data: LabelData, fold: Fold) -> Fitted:
    settings: SparseLinear = part.recipe.model
    train, held_out = data.rows.take(fold.train), data.rows.take(fold.held_out)
    say(f"Fitting on {len(train):,} rows, with {len(held_out):,} held out")
    features, rows = tfidf_of(data, fold, settings)
    counts = train.classes.sum(axis=0)
    own_weight = positive_weights(counts, len(train), settings.balance)
    blocks, biases = [], []
    for start in tracked(range(0, len(counts), _LABELS_AT_ONCE), "Training"):
        some = slice(start, start + _LABELS_AT_ONCE)
        costs = settings.c * np.where(train.classes[:, some], own_weight[some], 1)
        weights, bias = fit_svms(rows, train.classes[:, some], costs, settings.visits, part.recipe.seed)
        weights[np.abs(weights) < settings.smallest_weight] = 0
        blocks.append(sparse.csr_matrix(weights * (counts[some] > 0)))
        biases.append(bias)
    # A label that only another fold has seen keeps the logit of a plain "no", so that folds can be averaged.
    bias = np.where(counts > 0, np.concatenate(biases), -1).astype(np.float32)
    model = LinearModel(features, sparse.hstack(blocks, "csr"), bias)
    result = fitted(model, train, held_out, counts, data.digest)
    arrays: dict[str, Any] = sparse_arrays(model.weights) | {"bias": bias}
    return Fitted(result.figures | save_model(part, features, arrays), result.outputs)


def load_model(part: Run) -> LinearModel:
    with stored_model(part) as (features, arrays):
        return LinearModel(features, sparse_matrix(arrays, len(arrays["bias"])), arrays["bias"])
