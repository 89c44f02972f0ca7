"""The quick system: TF-IDF of words or character n-grams, under a linear model or nearest neighbours."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from baselines.labels.assessment import tune
from baselines.labels.data import LabelData, class_counts, read
from baselines.labels.models import Model, fitted, megabytes
from baselines.labels.neighbours import Neighbours
from baselines.labels.ngrams import NEVER, Tfidf, count_ngrams, sparse_matrix
from baselines.labels.prediction import load, predict
from baselines.labels.pseudo import pseudo_labelled
from baselines.labels.settings import Linear, Ngrams
from baselines.labels.svm import fit_svms
from baselines.progress import say
from baselines.runs.folder import Run, reading
from baselines.runs.system import Fitted, Fold
from scorer.core.counts import Floats, Ints
from scorer.reading.problems import InputError

__all__ = ["check", "export", "fit", "load", "predict", "pseudo_labelled", "read", "tune"]

_WEIGHTS, _VOCABULARY = "model.safetensors", "vocabulary.json"


@dataclass(frozen=True, repr=False)
class LinearModel:
    features: Tfidf
    weights: Any
    bias: Any

    def __call__(self, texts: Sequence[str]) -> Floats:
        margins = self.features(texts) @ self.weights
        return ((margins.toarray() if sparse.issparse(margins) else margins) + self.bias).astype(np.float64)

    def arrays(self) -> dict[str, Any]:
        return {"weights": self.weights, "bias": self.bias}


def check(run: Run, data: LabelData) -> None:
    """Reading the data has checked all that this system needs."""


def fit(part: Run, data: LabelData, fold: Fold) -> Fitted:
    train, held_out = data.rows.take(fold.train), data.rows.take(fold.held_out)
    say(f"Fitting on {len(train):,} rows, with {len(held_out):,} held out")
    counts = class_counts(train, part.task)
    model = _learn(part, *tfidf_of(data, fold, part.recipe.model), train.classes, counts)
    result = fitted(model, train, held_out, counts, data.digest)
    return Fitted(result.figures | save_model(part, model.features, model.arrays()), result.outputs)


def tfidf_of(data: LabelData, fold: Fold, settings: Ngrams) -> tuple[Tfidf, Any]:
    """All rows are counted once, but a fold's vocabulary and weights come from its training rows alone."""
    if not data.ngrams:
        data.ngrams.extend(count_ngrams(data.rows.texts, settings))
    counts, names = data.ngrams
    return Tfidf.fit(counts[list(fold.train)], names, settings)


def _learn(part: Run, features: Tfidf, rows: Any, classes: Ints, counts: Ints) -> LinearModel | Neighbours:
    settings: Linear = part.recipe.model
    if settings.best_features:
        features, rows = features.best(rows, classes, settings.best_features)
    if settings.learner == "neighbours":
        return Neighbours(features, rows[np.argsort(classes, kind="stable")], counts, settings.neighbours)
    if settings.learner == "logistic":
        row_weights = counts[classes] ** -settings.weight_power
        learner = LogisticRegression(C=settings.c, max_iter=2000)
        weights, bias = class_weights(
            learner.fit(rows, classes, row_weights / row_weights.mean()), len(counts)
        )
        return LinearModel(features, np.ascontiguousarray(weights.T), bias)
    # As in scikit-learn: one machine tells two labels apart, with the rows of both balanced.
    positive, present = classes[:, None] == np.arange(len(counts)), np.count_nonzero(counts)
    balanced = (len(classes) / present / counts[classes])[:, None]
    costs = settings.c * (balanced if present == 2 else np.where(positive, balanced, 1))
    weights, bias = fit_svms(rows, positive, costs, settings.visits, part.recipe.seed)
    share = np.float32(0.5 if present == 2 else 1)
    return LinearModel(features, share * weights, np.where(counts > 0, share * bias, np.float32(NEVER)))


def save_model(part: Run, features: Tfidf, arrays: dict[str, Any]) -> dict[str, Any]:
    """Returns its size, for the run's metrics."""
    part.write_json(_VOCABULARY, features.vocabulary)
    part.write_arrays(_WEIGHTS, {"idf": features.idf, **arrays})
    return {
        "parameters": sum(arrays[name].size for name in ("weights", "bias") if name in arrays),
        "megabytes": megabytes([part.folder / _WEIGHTS, part.folder / _VOCABULARY]),
    }


@contextmanager
def stored_model(part: Run) -> Iterator[tuple[Tfidf, dict[str, Any]]]:
    """What `save_model` was given. Arrays that do not fit together are reported as damage."""
    arrays, vocabulary = part.read_arrays(_WEIGHTS), part.read_json(_VOCABULARY)
    with reading(part.folder / _WEIGHTS):
        if len(vocabulary) != len(arrays["idf"]):
            raise ValueError("the weights are of another vocabulary")
        yield Tfidf(part.recipe.model, vocabulary, arrays["idf"]), arrays


def load_model(part: Run) -> Model:
    with stored_model(part) as (features, arrays):
        if part.recipe.model.learner == "neighbours":
            known = sparse_matrix(arrays, len(features.vocabulary))
            return Neighbours(features, known, arrays["counts"], part.recipe.model.neighbours)
        return LinearModel(features, arrays["weights"], arrays["bias"])


def export(run: Run, folder: Path) -> None:
    raise InputError(
        f"{run.folder}: a model of n-grams is no transformer, so a pipeline cannot load it; "
        "use baselines.load(RUN) in Python, or train a neural recipe"
    )


def class_weights(learner: Any, classes: int) -> tuple[Any, Any]:
    """A fitted scikit-learn model's weights and bias, with a row for each of the task's labels."""
    weights = np.zeros((classes, learner.coef_.shape[1]), np.float32)
    bias = np.full(classes, NEVER, np.float32)
    # Two classes share one row, which is the second's margin over the first.
    signs = np.array([-0.5, 0.5]) if len(learner.classes_) == 2 else np.ones(1)
    weights[learner.classes_] = signs[:, None] * learner.coef_
    bias[learner.classes_] = signs * learner.intercept_
    return weights, bias
