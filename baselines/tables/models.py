"""What the systems that read tables share: a model is a function from cleaned texts to logits."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from baselines.runs.folder import R, Run, T
from baselines.runs.system import Fitted
from baselines.tables.data import Rows
from baselines.tables.held_out import held_out_arrays
from baselines.tables.settings import NetworkRecipe
from scorer.core.counts import Floats, Ints
from scorer.reading.files import MEGABYTE

# A row of logits for each text, with a column for each of the task's labels.
Model = Callable[[Sequence[str]], Floats]
# The logit of a label that training did not see.
NEVER = -1000.0
_TIMED_ROWS = 16


def int8_is_unsettled(run: Run) -> bool:
    return isinstance(run.recipe, NetworkRecipe) and run.recipe.prediction.int8 == "auto"


def before_tuning(part: Run[R, T]) -> Run[R, T]:
    """Until tuning has settled `prediction.int8 = "auto"`, a model predicts without int8."""
    return part.overridden(["prediction.int8=false"]) if int8_is_unsettled(part) else part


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
