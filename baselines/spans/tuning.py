"""Choosing the prediction settings by the task's own score on the held-out notes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import Any, TypeVar

import numpy as np

from baselines.runs.cross_fitting import cross_fit, group_numbers
from baselines.runs.system import Metrics
from baselines.spans.answers import Predicted, report, validation_metrics
from baselines.spans.data import SpanData
from baselines.spans.decoding import Scored, check_categories, scored_length
from baselines.spans.held_out import keep_spans
from baselines.spans.settings import Decoding, SpanRun, SpanTuning, TaggerPrediction, TaggerTuning
from baselines.spans.tags import Found, Tagset
from scorer.core.counts import Counts, Mask
from scorer.core.scores import score_rows
from scorer.kinds.spans.task import SpanTask
from scorer.reading.problems import InputError

D = TypeVar("D", bound=Decoding)
# Given the settings so far, the changes to try.
Search = Callable[[Any], list[dict[str, Any]]]

_LENGTH_PERCENTILES = {"min_length": 5, "max_length": 95}
_LENGTH_GRID = (0.5, 0.75, 0.9, 1.0, 1.1, 1.25, 1.5)


def check_tuning(run: SpanRun) -> None:
    """Tuning comes last, so its settings are checked before any training."""
    tuning, prediction = run.recipe.tuning, run.recipe.prediction
    check_categories(prediction.categories(), "prediction", run.task)
    check_categories({limit: getattr(tuning, limit) for limit in _LENGTH_PERCENTILES}, "tuning", run.task)
    views = len(prediction.views) if isinstance(prediction, TaggerPrediction) else 1
    for branch, candidates in _view_weights(tuning).items():
        if any(len(weights) != views or not any(weights) for weights in candidates):
            raise InputError(
                f"tuning.{branch}_weights: each list needs {views} weights, one for each of "
                "prediction.views, and not all zero; [] turns this search off"
            )


def tune_run(
    run: SpanRun,
    data: SpanData,
    held_out: Mapping[int, Scored],
    settings: D,
    decode: Callable[[Mapping[str, Scored], D, SpanTask], Predicted],
) -> Metrics:
    """Keeps the tuned settings, and the cross-fitted spans, in the run. Returns its metrics."""
    gold = data.labelled.gold(list(held_out))
    notes = dict(zip(gold.ids, held_out.values(), strict=True))
    training = [item for item in data.usable if item not in held_out] or data.usable
    tuning, groups = run.recipe.tuning, group_numbers([data.groups[item] for item in held_out])
    known: dict[str, Counts] = {}

    def count(candidate: D) -> Counts:
        """Every part tries much the same candidates, so each is decoded once."""
        if (key := candidate.model_dump_json()) not in known:
            known[key] = report(gold, decode(notes, candidate, run.task)).counts
        return known[key]

    def step(own: Sequence[Search], start: D, rows: Mask) -> D:
        return tune(start, own, lambda candidate: score_rows(gold, count(candidate), rows).score)

    steps = {name: partial(step, own) for name, own in searches(tuning, data, training).items()}
    tuned = cross_fit(lambda _: settings, steps, gold, count, groups, tuning)
    tuned.announce()
    predicted: dict[str, Sequence[Found]] = {}
    for own, part in zip(tuned.by_part, tuned.parts, strict=True):
        predicted |= decode(dict(compress(notes.items(), part)), own, run.task)
    run.keep_tuned(tuned.final)
    keep_spans(run, gold.inputs.notes, predicted)
    return validation_metrics(gold, predicted) | tuned.metrics()


def tune(settings: D, searches: Sequence[Search], score: Callable[[D], float]) -> D:
    """One search at a time, keeping each change that raises the score."""
    best = score(settings)
    for search in searches:
        for candidate in [settings.model_copy(update=change) for change in search(settings)]:
            if candidate != settings and (tried := score(candidate)) > best:
                settings, best = candidate, tried
    return settings


def searches(tuning: SpanTuning, data: SpanData, training: Sequence[int]) -> dict[str, list[Search]]:
    """The steps that the recipe asks for. Each is kept or dropped as a whole."""
    steps: dict[str, list[Search]] = {}
    for branch, candidates in _view_weights(tuning).items():
        if candidates:
            steps[f"{branch}_weights"] = [partial(_reweighted, branch, candidates)]
    if tuning.outside_bias or tuning.overlaps or tuning.repeats:
        steps["decoding"] = [partial(_decodings, tuning)]
    if tuning.thresholds:
        categories = Tagset.of(data.labelled.task).categories
        steps["thresholds"] = [
            partial(_for_category, "thresholds", own, tuning.thresholds) for own in categories
        ]
    for limit, percentile in _LENGTH_PERCENTILES.items():
        for category in getattr(tuning, limit):
            lengths = _length_grid(data, training, category, percentile)
            steps.setdefault(limit, []).append(partial(_for_category, limit, category, lengths))
    return steps


def _decodings(tuning: SpanTuning, settings: Decoding) -> list[dict[str, Any]]:
    """These are searched together, since the best bias depends on the decoding."""
    return [
        {"overlaps": overlaps, "repeats": repeats, "outside_bias": bias}
        for overlaps in dict.fromkeys([settings.overlaps, *tuning.overlaps])
        for repeats in dict.fromkeys([settings.repeats, *tuning.repeats])
        for bias in dict.fromkeys([settings.outside_bias, *tuning.outside_bias])
    ]


def _view_weights(tuning: SpanTuning) -> dict[str, list[list[float]]]:
    if not isinstance(tuning, TaggerTuning):
        return {}
    return {"anchor": tuning.anchor_weights, "specialist": tuning.specialist_weights}


def _reweighted(
    branch: str, candidates: list[list[float]], settings: TaggerPrediction
) -> list[dict[str, Any]]:
    pairings = (zip(settings.views, weights, strict=True) for weights in candidates)
    return [{"views": [view.model_copy(update={branch: new}) for view, new in pairs]} for pairs in pairings]


def _for_category(table: str, category: int, values: list[Any], settings: Decoding) -> list[dict[str, Any]]:
    """No limit at all is tried too."""
    others = {key: value for key, value in getattr(settings, table).items() if key != category}
    return [{table: others}, *({table: others | {category: value}} for value in values)]


def _length_grid(data: SpanData, training: Sequence[int], category: int, percentile: int) -> list[int]:
    lengths = [
        scored_length(data.texts[item], span.start, span.end, data.labelled.task)
        for item in training
        for span in data.targets[item]
        if span.category == category
    ]
    if not lengths:
        return []
    tail = float(np.percentile(lengths, percentile))
    return sorted({max(1, round(tail * factor)) for factor in _LENGTH_GRID})
