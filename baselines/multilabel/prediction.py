"""From a multi-label run's models to label sets, whichever system it is."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from baselines.labels.data import read_inputs
from baselines.labels.held_out import DECISION
from baselines.labels.models import Model, load_models, mean_logits
from baselines.labels.text import clean
from baselines.multilabel.data import label_lists
from baselines.multilabel.decision import Cuts
from baselines.runs.folder import Run, reading
from baselines.runs.system import Request
from scorer.core.counts import Floats
from scorer.kinds.multilabel.submission import multilabel_submission

# With thousands of labels, the logits of a whole test set would not fit in memory.
_CELLS_AT_ONCE = 20_000_000


def predict(run: Run, request: Request) -> str:
    inputs = read_inputs(run, request.input)
    return multilabel_submission(inputs.ids, load(run)(inputs.texts, False))


def load(run: Run) -> Callable[[Sequence[str], bool], list[Any]]:
    models, cuts, labels = list(load_models(run)), chosen_cuts(run), list(run.task.labels)

    def answer(texts: Sequence[str], probabilities: bool) -> list[Any]:
        pieces = logits_in_pieces(run, texts, models)
        if probabilities:
            rows = (row for logits in pieces for row in cuts.probabilities(logits).tolist())
            return [dict(zip(labels, row, strict=True)) for row in rows]
        return [own for logits in pieces for own in label_lists(run.task, cuts.chosen(logits))]

    return answer


def logits_in_pieces(run: Run, texts: Sequence[str], models: Sequence[Model]) -> Iterator[Floats]:
    size = max(1, _CELLS_AT_ONCE // len(run.task.labels))
    for start in range(0, len(texts), size):
        yield mean_logits(run, [clean(text, run.recipe.data) for text in texts[start : start + size]], models)


def stored_cuts(run: Run) -> Cuts:
    with reading(run.folder / DECISION):
        return Cuts(**run.read_json(DECISION))


def chosen_cuts(run: Run) -> Cuts:
    cuts = stored_cuts(run)
    return Cuts.raw(cuts.counts) if run.recipe.prediction.decision == "raw" else cuts
