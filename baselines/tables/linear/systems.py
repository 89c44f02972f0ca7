"""The quick systems: TF-IDF of words or character n-grams, under a linear model or nearest neighbours."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from baselines.progress import say, tracked
from baselines.runs.folder import Arrays, Run, reading
from baselines.runs.system import Fitted, Fold
from baselines.tables.data import Classes, LabelData
from baselines.tables.linear.neighbours import Neighbours
from baselines.tables.linear.ngrams import Tfidf, count_ngrams, sparse_arrays, sparse_matrix
from baselines.tables.linear.svm import fit_svms
from baselines.tables.models import NEVER, Model, fitted, megabytes
from baselines.tables.rules.cuts import positive_weights
from baselines.tables.rules.one_label import OneLabelRule
from baselines.tables.rules.several_labels import MultilabelRule
from baselines.tables.settings import LinearClassifierRecipe, MultilabelLinearRecipe, NgramRecipe, Ngrams
from baselines.tables.system import T, TableSystem
from scorer.core.counts import Floats, Ints
from scorer.kinds.table_task import MultilabelTask, TableTask

R = TypeVar("R", bound=NgramRecipe)
# Their weights are dense while they train.
_LABELS_AT_ONCE = 128
_WEIGHTS, _VOCABULARY = "model.safetensors", "vocabulary.json"


@dataclass(frozen=True, repr=False)
class LinearModel:
    features: Tfidf
    weights: np.ndarray | sparse.csr_matrix
    bias: np.ndarray

    def __call__(self, texts: Sequence[str]) -> Floats:
        margins = self.features(texts) @ self.weights
        return ((margins.toarray() if sparse.issparse(margins) else margins) + self.bias).astype(np.float64)

    def arrays(self) -> Arrays:
        weights = sparse_arrays(self.weights) if sparse.issparse(self.weights) else {"weights": self.weights}
        return weights | {"bias": self.bias}


class NgramSystem(TableSystem[R, T]):
    @abstractmethod
    def learn(
        self, features: Tfidf, rows: sparse.csr_matrix, classes: Classes, counts: Ints
    ) -> LinearModel | Neighbours:
        """From the training rows' features and classes, and the rows of each label."""

    @abstractmethod
    def restore(self, features: Tfidf, arrays: Arrays) -> Model:
        """From the `arrays` of what `learn` gave."""

    def fit(self, part: Run[R, T], data: LabelData, fold: Fold) -> Fitted:
        train, held_out = data.rows.take(fold.train), data.rows.take(fold.held_out)
        say(f"Fitting on {len(train):,} rows, with {len(held_out):,} held out")
        counts = self.rule.counts(train)
        model = self.learn(*_tfidf(data, fold, part.recipe.model), train.classes, counts)
        result, arrays = fitted(model, train, held_out, counts, data.digest), model.arrays()
        part.write_json(_VOCABULARY, model.features.vocabulary)
        part.write_arrays(_WEIGHTS, {"idf": model.features.idf, **arrays})
        size = {
            "parameters": sum(arrays[name].size for name in ("weights", "bias") if name in arrays),
            "megabytes": megabytes([part.folder / _WEIGHTS, part.folder / _VOCABULARY]),
        }
        return Fitted({**result.figures, **size}, result.outputs)

    def load_model(self, part: Run[R, T]) -> Model:
        arrays, vocabulary = part.read_arrays(_WEIGHTS), part.read_json(_VOCABULARY)
        # Arrays that do not fit together are reported as damage.
        with reading(part.folder / _WEIGHTS):
            if len(vocabulary) != len(arrays["idf"]):
                raise ValueError("the weights are of another vocabulary")
            return self.restore(Tfidf(part.recipe.model, vocabulary, arrays["idf"]), arrays)


class LinearClassifier(NgramSystem[LinearClassifierRecipe, TableTask]):
    @property
    def rule(self) -> OneLabelRule:
        return OneLabelRule(self.run.task, self.run.recipe.tuning)

    def learn(
        self, features: Tfidf, rows: sparse.csr_matrix, classes: Classes, counts: Ints
    ) -> LinearModel | Neighbours:
        settings = self.run.recipe.model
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
        weights, bias = fit_svms(rows, positive, costs, settings.visits, self.run.recipe.seed)
        share = np.float32(0.5 if present == 2 else 1)
        return LinearModel(features, share * weights, np.where(counts > 0, share * bias, np.float32(NEVER)))

    def restore(self, features: Tfidf, arrays: Arrays) -> Model:
        settings = self.run.recipe.model
        if settings.learner == "neighbours":
            known = sparse_matrix(arrays, len(features.vocabulary))
            return Neighbours(features, known, arrays["counts"], settings.neighbours)
        return LinearModel(features, arrays["weights"], arrays["bias"])


class LinearMultilabel(NgramSystem[MultilabelLinearRecipe, MultilabelTask]):
    """A linear support vector machine for each label."""

    @property
    def rule(self) -> MultilabelRule:
        return MultilabelRule(self.run.task, self.run.recipe.tuning)

    def learn(self, features: Tfidf, rows: sparse.csr_matrix, classes: Classes, counts: Ints) -> LinearModel:
        settings = self.run.recipe.model
        own_weight = positive_weights(counts, len(classes), settings.balance)
        blocks, biases = [], []
        for start in tracked(range(0, len(counts), _LABELS_AT_ONCE), "Training"):
            some = slice(start, start + _LABELS_AT_ONCE)
            costs = settings.c * np.where(classes[:, some], own_weight[some], 1)
            weights, bias = fit_svms(rows, classes[:, some], costs, settings.visits, self.run.recipe.seed)
            weights[np.abs(weights) < settings.smallest_weight] = 0
            blocks.append(sparse.csr_matrix(weights * (counts[some] > 0)))
            biases.append(bias)
        # A label that only another fold has seen keeps the logit of a plain "no", for the folds' mean.
        bias = np.where(counts > 0, np.concatenate(biases), -1).astype(np.float32)
        return LinearModel(features, sparse.hstack(blocks, "csr"), bias)

    def restore(self, features: Tfidf, arrays: Arrays) -> Model:
        return LinearModel(features, sparse_matrix(arrays, len(arrays["bias"])), arrays["bias"])


def _tfidf(data: LabelData, fold: Fold, settings: Ngrams) -> tuple[Tfidf, sparse.csr_matrix]:
    """All rows are counted once, but a fold's vocabulary and weights come from its training rows alone."""
    if not data.ngrams:
        data.ngrams.extend(count_ngrams(data.rows.texts, settings))
    counts, names = data.ngrams
    return Tfidf.fit(counts[list(fold.train)], names, settings)


def class_weights(learner: LogisticRegression, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """A fitted scikit-learn model's weights and bias, with a row for each of the task's labels."""
    weights = np.zeros((classes, learner.coef_.shape[1]), np.float32)
    bias = np.full(classes, NEVER, np.float32)
    # Two classes share one row, which is the second's margin over the first.
    signs = np.array([-0.5, 0.5]) if len(learner.classes_) == 2 else np.ones(1)
    weights[learner.classes_] = signs[:, None] * learner.coef_
    bias[learner.classes_] = signs * learner.intercept_
    return weights, bias
