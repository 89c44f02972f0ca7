"""What the systems that read tables share: a model is a function from cleaned texts to logits."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from baselines.labels.data import Rows
from baselines.labels.held_out import held_out_arrays
from baselines.runs.folder import Run
from baselines.runs.system import Fitted, system_of
from scorer.core.counts import Floats, Ints
from scorer.reading.files import MEGABYTE

# A row of logits for each text, with a column for each of the task's labels.
Model = Callable[[Sequence[str]], Floats]
_TIMED_ROWS = 16


def load_part(part: Run, *siblings: Run) -> Model:
    system: Any = system_of(part)
    return system.load_model(part, *siblings)


def before_tuning(part: Run) -> Run:
    """Until tuning has settled `prediction.int8 = "auto"`, a model predicts without int8."""
    unsettled = getattr(part.recipe.prediction, "int8", False) == "auto"
    return part.overridden(["prediction.int8=false"]) if unsettled else part


def load_models(run: Run) -> Iterable[Model]:
    """One at a time, so that only one fold's need be in memory. Folds on a frozen encoder share it."""
    if getattr(run.recipe.model, "frozen", False):
        return [load_part(*run.parts())]
    return map(load_part, run.parts())


def mean_logits(run: Run, texts: Sequence[str], models: Iterable[Model] | None = None) -> Floats:
    return np.mean([model(texts) for model in models or load_models(run)], axis=0)


def fitted(
    model: Model, train: Rows, held_out: Rows, counts: Ints, digest: str, known: Floats | None = None
) -> Fitted:
    """The model's logits on the held-out rows, and how fast it gives them. A refit has neither.

    If those logits are `known` already, the model is only timed, on a few of the rows.
    """
    if not len(held_out):
        return Fitted({}, {})
    started = time.perf_counter()
    logits = model(held_out.texts if known is None else held_out.texts[:_TIMED_ROWS])
    speed = round(len(logits) / (time.perf_counter() - started), 1)
    figures = {"training_rows": len(train), "rows_per_second": speed}
    return Fitted(figures, held_out_arrays(held_out, logits if known is None else known, counts, digest))


def megabytes(paths: Iterable[Path]) -> float:
    return round(sum(path.stat().st_size for path in paths) / MEGABYTE, 3)
