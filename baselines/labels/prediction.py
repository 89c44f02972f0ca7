"""From a run's model to a submission, whichever label system it is."""

from collections.abc import Callable, Sequence

import numpy as np

from baselines.labels.assessment import DECISION, Model
from baselines.labels.data import read_inputs
from baselines.labels.decision import Decision
from baselines.labels.rerank import Reranker
from baselines.labels.text import clean
from baselines.run import Run, reading
from baselines.systems import Request
from scorer.core.counts import Floats, Ints
from scorer.core.task import Task
from scorer.kinds.labels.submission import label_submission


def submit(run: Run, request: Request, load_model: Callable[[Run], Model]) -> str:
    inputs = read_inputs(run, request.input)
    reranker = Reranker(run, request) if request.rerank_url or request.rerank_model else None
    decision = stored_decision(run)
    if run.recipe.prediction.decision == "raw":
        decision = Decision.raw(decision.counts)
    texts = [clean(text, run.recipe.data) for text in inputs.texts]
    logits = load_model(run)(texts)
    classes = reranker.choose(texts, decision.merits(logits)) if reranker else decision.classes(logits)
    confidence = decision.confidence(logits, classes) if request.confidence else None
    return submission(run.task, inputs.ids, classes, confidence)


def stored_decision(run: Run) -> Decision:
    with reading(run.folder / DECISION):
        return Decision(**run.read_json(DECISION))


def submission(task: Task, ids: Sequence[str], classes: Ints, confidence: Floats | None) -> str:
    labels = np.array(list(task.labels))[classes].tolist()
    return label_submission(ids, labels, None if confidence is None else confidence.tolist())
