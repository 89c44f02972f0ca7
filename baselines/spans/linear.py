"""The quick span system: a linear support vector machine on each token's features."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from baselines.progress import tracked
from baselines.run import Run
from baselines.spans.data import Predicted, SpanData, read_data, read_input, submission, validation_metrics
from baselines.spans.decoding import Scored, check_categories, decode, ranked, within_lengths
from baselines.spans.features import token_features, token_offsets
from baselines.spans.settings import Decoding
from baselines.spans.tags import encode, tag_count
from baselines.spans.tuning import check_tuning, tune
from baselines.systems import Request
from scorer.core.task import Task

WEIGHTS = "model.safetensors"
# Margins times this behave roughly as logits do.
_SHARPNESS = 3.0
_NEVER = -1e4


def train(run: Run, data: str) -> dict[str, Any]:
    check_tuning(run)
    corpus = read_data(run, data)
    run.begin(corpus.identity())
    model = _fit(run, corpus)
    scored = _score(model, corpus.validation_notes)
    tuned = tune(run.recipe.prediction, run.recipe.tuning, corpus, lambda new: _spans(scored, new, run.task))
    run.write_arrays(WEIGHTS, model)
    run.keep_tuned(tuned)
    metrics = validation_metrics(corpus.validation, _spans(scored, tuned, run.task))
    return metrics | {"parameters": model["weights"].size}


def predict(run: Run, request: Request) -> str:
    return submission(find_spans(run, read_input(request)))


def find_spans(run: Run, notes: Mapping[str, str]) -> Predicted:
    check_categories(run.recipe.prediction.categories(), "prediction", run.task)
    return _spans(_score(run.read_arrays(WEIGHTS), notes), run.recipe.prediction, run.task)


def _fit(run: Run, corpus: SpanData) -> dict[str, Any]:
    rows = sparse.vstack([token_features(text) for text in tracked([*corpus.notes.values()], "Reading")])
    tags = np.concatenate(
        [
            encode(*token_offsets(text), corpus.spans[name], run.task.positions)
            for name, text in corpus.notes.items()
        ]
    )
    features = np.unique(rows.indices)
    rows = _columns(rows, features).astype(np.float64)
    weights = np.zeros((len(features), tag_count(len(run.task.labels))), dtype=np.float32)
    bias = np.full(weights.shape[1], _NEVER, dtype=np.float32)
    for tag in tracked(np.unique(tags).tolist(), "Training"):
        if (tags == tag).all():
            bias[tag] = 0
            continue
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            machine = LinearSVC(C=run.recipe.cost, dual=True, tol=0.05, random_state=run.recipe.seed)
            machine.fit(rows, tags == tag)
        weights[:, tag], bias[tag] = machine.coef_[0], machine.intercept_[0]
    return {"features": features, "weights": weights.astype(np.float16), "bias": bias}


def _columns(rows: Any, features: Any) -> Any:
    """The rows, with a column for each of these sorted features and none for others."""
    places = np.searchsorted(features, rows.indices).clip(max=len(features) - 1).astype(np.int32)
    values = rows.data * (features[places] == rows.indices)
    return sparse.csr_matrix((values, places, rows.indptr), shape=(rows.shape[0], len(features)))


def _score(model: dict[str, Any], notes: Mapping[str, str]) -> dict[str, Scored]:
    weights = model["weights"].astype(np.float32)
    scored = {}
    for name, text in tracked([*notes.items()], "Predicting"):
        margins = _columns(token_features(text), model["features"]) @ weights + model["bias"]
        scored[name] = Scored(text, *token_offsets(text), _SHARPNESS * margins)
    return scored


def _spans(scored: Mapping[str, Scored], settings: Decoding, task: Task) -> Predicted:
    decoded = decode(scored, settings, task)
    return {name: ranked(within_lengths(scored[name].text, decoded[name], settings)) for name in decoded}
