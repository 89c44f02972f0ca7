"""Settling `prediction.int8 = "auto"`: whether eight-bit layers cost the run any of its validation score."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from baselines.labels.data import LabelData
from baselines.labels.held_out import HeldOut, read_held_out
from baselines.labels.models import load_part
from baselines.runs.folder import Run


def settled_held_out(
    run: Run, dataset: Callable[[], LabelData], score: Callable[[HeldOut], float]
) -> tuple[Run, HeldOut]:
    """The run as it will predict, and its held-out logits. Only "auto" needs the data."""
    exact = read_held_out(run)
    if getattr(run.recipe.prediction, "int8", False) != "auto":
        return run, exact
    from baselines.neural.inference import int8_is_safe

    eight_bit, logits = run.overridden(["prediction.int8=true"]), np.empty_like(exact.logits)
    for number, stored in enumerate(run.held_out(), 1):
        part = eight_bit.held_out_model(
            number, "int8 cannot be checked again; set prediction.int8 to true or false"
        )
        texts = dataset().rows.take(stored["rows"]).texts
        logits[np.searchsorted(exact.numbers, stored["rows"])] = load_part(part)(texts)
    quantised = replace(exact, logits=logits)
    safe = int8_is_safe(score(exact), score(quantised))
    settled = eight_bit if safe else run.overridden(["prediction.int8=false"])
    run.keep_tuned(settled.recipe.prediction)
    return settled, quantised if safe else exact
