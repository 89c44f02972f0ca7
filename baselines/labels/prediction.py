"""From a run's model to a submission, whichever label system it is."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from baselines.labels.data import read_inputs
from baselines.labels.decision import Decision
from baselines.labels.held_out import DECISION
from baselines.labels.models import load_models, mean_logits
from baselines.labels.rerank import Reranker
from baselines.labels.text import clean
from baselines.runs.folder import Run, reading
from baselines.runs.system import Request
from scorer.core.counts import Floats, Ints
from scorer.core.task import Task
from scorer.kinds.labels.submission import label_submission


def predict(run: Run, request: Request) -> str:
    inputs = read_inputs(run, request.input)
    reranker = Reranker(run, request) if request.rerank_url or request.rerank_model else None
    decision = chosen_decision(run)
    texts = [clean(text, run.recipe.data) for text in inputs.texts]
    logits = mean_logits(run, texts)
    classes = reranker.choose(texts, decision.merits(logits)) if reranker else decision.classes(logits)
    confidence = decision.confidence(logits, classes) if request.confidence else None
    return submission(run.task, inputs.ids, classes, confidence)


def load(run: Run) -> Callable[[Sequence[str], bool], list[Any]]:
    models, decision, labels = list(load_models(run)), chosen_decision(run), list(run.task.labels)

    def answer(texts: Sequence[str], probabilities: bool) -> list[Any]:
        logits = mean_logits(run, [clean(text, run.recipe.data) for text in texts], models)
        if probabilities:
            return [dict(zip(labels, row, strict=True)) for row in decision.probabilities(logits).tolist()]
        return [labels[place] for place in decision.classes(logits)]

    return answer


def chosen_decision(run: Run) -> Decision:
    decision = stored_decision(run)
    return Decision.raw(decision.counts) if run.recipe.prediction.decision == "raw" else decision


def stored_decision(run: Run) -> Decision:
    with reading(run.folder / DECISION):
        return Decision(**run.read_json(DECISION))


def submission(task: Task, ids: Sequence[str], classes: Ints, confidence: Floats | None) -> str:
    labels = np.array(list(task.labels))[classes].tolist()
    return label_submission(ids, labels, None if confidence is None else confidence.tolist())
