"""Choosing the prediction settings by the scorer's final score on validation."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np

from baselines.progress import tracked
from baselines.run import Run
from baselines.spans.data import Predicted, SpanData, report
from baselines.spans.decoding import check_categories, refined_length
from baselines.spans.settings import Decoding, Prediction, TaggerTuning, Tuning
from scorer.reading.problems import InputError

D = TypeVar("D", bound=Decoding)
# Given the settings so far, the changes to try.
Search = Callable[[Any], list[dict[str, Any]]]

_LENGTH_PERCENTILES = {"min_length": 5, "max_length": 95}
_LENGTH_GRID = (0.5, 0.75, 0.9, 1.0, 1.1, 1.25, 1.5)


def check_tuning(run: Run) -> None:
    """Tuning comes last, so its settings are checked before any training."""
    tuning, prediction = run.recipe.tuning, run.recipe.prediction
    check_categories(prediction.categories(), "prediction", run.task)
    check_categories({limit: getattr(tuning, limit) for limit in _LENGTH_PERCENTILES}, "tuning", run.task)
    for branch, candidates in _view_weights(tuning).items():
        if any(len(weights) != len(prediction.views) or not any(weights) for weights in candidates):
            raise InputError(
                f"tuning.{branch}_weights: each list needs {len(prediction.views)} weights, one for each of "
                "prediction.views, and not all zero; [] turns this search off"
            )


def tune(settings: D, tuning: Tuning, data: SpanData, predict: Callable[[D], Predicted]) -> D:
    """One setting at a time, keeping each change that raises the score."""
    best = report(data.validation, predict(settings)).score
    for search in tracked(list(_searches(tuning, data)), "Tuning"):
        for candidate in [settings.model_copy(update=change) for change in search(settings)]:
            if (score := report(data.validation, predict(candidate)).score) > best:
                settings, best = candidate, score
    return settings


def _searches(tuning: Tuning, data: SpanData) -> Iterator[Search]:
    for branch, candidates in _view_weights(tuning).items():
        yield partial(_reweighted, branch, candidates)
    yield lambda _: [{"outside_bias": bias} for bias in tuning.outside_bias]
    for category in data.validation.task.labels if tuning.thresholds else ():
        yield partial(_for_category, "thresholds", category, tuning.thresholds)
    for limit, percentile in _LENGTH_PERCENTILES.items():
        for category in getattr(tuning, limit):
            yield partial(_for_category, limit, category, _length_grid(data, category, percentile))


def _view_weights(tuning: Tuning) -> dict[str, list[list[float]]]:
    if not isinstance(tuning, TaggerTuning):
        return {}
    return {"anchor": tuning.anchor_weights, "specialist": tuning.specialist_weights}


def _reweighted(branch: str, candidates: list[list[float]], settings: Prediction) -> list[dict[str, Any]]:
    pairings = (zip(settings.views, weights, strict=True) for weights in candidates)
    return [{"views": [view.model_copy(update={branch: new}) for view, new in pairs]} for pairs in pairings]


def _for_category(table: str, category: int, values: list[Any], settings: Decoding) -> list[dict[str, Any]]:
    """No limit at all is tried too."""
    others = {key: value for key, value in getattr(settings, table).items() if key != category}
    return [{table: others}, *({table: others | {category: value}} for value in values)]


def _length_grid(data: SpanData, category: int, percentile: int) -> list[int]:
    lengths = [
        refined_length(data.notes[name], span.start, span.end)
        for name, spans in data.spans.items()
        for span in spans
        if span.category == category
    ]
    if not lengths:
        return []
    tail = float(np.percentile(lengths, percentile))
    return sorted({max(1, round(tail * factor)) for factor in _LENGTH_GRID})
