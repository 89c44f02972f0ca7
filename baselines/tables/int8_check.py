"""Settling `prediction.int8 = "auto"`: whether eight-bit layers cost the run any of its validation score."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from baselines.runs.folder import Run
from baselines.tables.data import Rows
from baselines.tables.held_out import HeldOut
from baselines.tables.models import Model
from baselines.tables.rules.rule import Rule
from baselines.tables.settings import TableRecipe
from scorer.kinds.table_task import TableTask

R = TypeVar("R", bound=TableRecipe)
T = TypeVar("T", bound=TableTask)


def settle_int8(
    run: Run[R, T], exact: HeldOut, rows: Rows, rule: Rule, load_model: Callable[[Run[R, T]], Model]
) -> tuple[Run[R, T], HeldOut]:
    """The run as it will predict, and its held-out logits."""
    from baselines.neural.inference import int8_is_safe

    eight_bit, logits = run.overridden(["prediction.int8=true"]), np.empty_like(exact.logits)
    for number, stored in enumerate(run.held_out(), 1):
        part = eight_bit.held_out_model(
            number, "int8 cannot be checked again; set prediction.int8 to true or false"
        )
        texts = rows.take(stored["rows"].tolist()).texts
        logits[np.searchsorted(exact.numbers, stored["rows"])] = load_model(part)(texts)
    safe = int8_is_safe(*(rule.untuned_score(exact, each, exact.counts) for each in (exact.logits, logits)))
    settled = eight_bit if safe else run.overridden(["prediction.int8=false"])
    run.keep_tuned(settled.recipe.prediction)
    return settled, replace(exact, logits=logits) if safe else exact
