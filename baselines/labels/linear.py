"""The quick system: TF-IDF of words or character n-grams, under a class-balanced linear model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from baselines.labels.assessment import assess, megabytes
from baselines.labels.data import Rows, read_corpus
from baselines.labels.prediction import submit
from baselines.labels.settings import Linear
from baselines.progress import say
from baselines.run import Run, is_main_process, reading
from baselines.systems import Request
from scorer.core.counts import Floats
from scorer.reading.problems import InputError

_WEIGHTS, _VOCABULARY = "model.safetensors", "vocabulary.json"
# The logit of a label that training did not see.
_NEVER = -1000.0


@dataclass(frozen=True)
class LinearModel:
    vectorizer: TfidfVectorizer
    weights: Any
    bias: Any

    def __call__(self, texts: Sequence[str]) -> Floats:
        return (self.vectorizer.transform(texts) @ self.weights + self.bias).astype(np.float64)


def train(run: Run, data: str) -> dict[str, Any] | None:
    corpus = read_corpus(run, data)
    run.begin(corpus.digest)
    if not is_main_process():
        return None
    say(f"Fitting on {len(corpus.train):,} rows, with {len(corpus.validation):,} held out")
    model = held_out_model = _fit(run, corpus.train, data)
    if run.recipe.model.refit:
        say(f"Fitting again on all {len(corpus.both):,} rows")
        model = _fit(run, corpus.both, data)
    run.write_json(_VOCABULARY, model.vectorizer.get_feature_names_out().tolist())
    run.write_arrays(_WEIGHTS, {"idf": model.vectorizer.idf_, "weights": model.weights, "bias": model.bias})
    return assess(run, corpus, model, held_out_model) | {
        "parameters": model.weights.size + model.bias.size,
        "megabytes": megabytes([run.folder / _WEIGHTS, run.folder / _VOCABULARY]),
    }


def predict(run: Run, request: Request) -> str:
    return submit(run, request, load_model)


def load_model(run: Run) -> LinearModel:
    arrays = run.read_arrays(_WEIGHTS)
    with reading(run.folder / _VOCABULARY):
        vectorizer = _vectorizer(run.recipe.model, vocabulary=run.read_json(_VOCABULARY))
        vectorizer.idf_ = arrays["idf"]
    return LinearModel(vectorizer, arrays["weights"], arrays["bias"])


def _vectorizer(settings: Linear, **options: Any) -> TfidfVectorizer:
    return TfidfVectorizer(
        analyzer={"words": "word", "characters": "char_wb"}[settings.ngrams],
        ngram_range=(settings.shortest, settings.longest),
        sublinear_tf=True,
        dtype=np.float32,
        **options,
    )


def _fit(run: Run, rows: Rows, source: str) -> LinearModel:
    settings: Linear = run.recipe.model
    vectorizer = _vectorizer(settings, min_df=settings.min_rows, max_features=settings.max_features)
    try:
        features = vectorizer.fit_transform(rows.texts)
    except ValueError:
        raise InputError(
            f"{source}: no n-gram of {settings.ngrams} occurs in {settings.min_rows} or more training rows; "
            "check the text column, or lower model.min_rows"
        ) from None
    learner = {"logistic": LogisticRegression, "svm": LinearSVC}[settings.learner](
        C=settings.c, class_weight="balanced", max_iter=2000, random_state=run.recipe.seed
    )
    weights, bias = class_weights(learner.fit(features, rows.classes), len(run.task.labels))
    return LinearModel(vectorizer, np.ascontiguousarray(weights.T), bias)


def class_weights(learner: Any, classes: int) -> tuple[Any, Any]:
    """A fitted scikit-learn model's weights and bias, with a row for each of the task's labels."""
    weights = np.zeros((classes, learner.coef_.shape[1]), np.float32)
    bias = np.full(classes, _NEVER, np.float32)
    # Two classes share one row, which is the second's margin over the first.
    signs = np.array([-0.5, 0.5]) if len(learner.classes_) == 2 else np.ones(1)
    weights[learner.classes_] = signs[:, None] * learner.coef_
    bias[learner.classes_] = signs * learner.intercept_
    return weights, bias
