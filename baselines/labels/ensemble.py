"""Blending label runs, with weights fitted on the validation rows that all of them held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize

from baselines.labels.assessment import VALIDATION
from baselines.labels.data import read_inputs
from baselines.labels.decision import Judge, log_loss, log_prior, tune
from baselines.labels.prediction import stored_decision, submission
from baselines.labels.settings import Tuning
from baselines.labels.sources import read_rows
from baselines.labels.text import clean
from baselines.progress import say
from baselines.run import Run
from baselines.systems import Ensemble
from scorer.commandline import warn
from scorer.core.counts import Floats, Ints
from scorer.evaluation import read_predictions
from scorer.kinds.labels.submission import LabelInputs
from scorer.reading.problems import InputError

# Draws the weights towards an even blend, as much as this many rows would.
_EVENNESS = 10.0


@dataclass(frozen=True)
class Blend:
    """A weighted sum of calibrated logits. `lean` makes up for members that ignore label frequency."""

    weights: Floats
    lean: float
    counts: Sequence[int]

    def __call__(self, members: Floats) -> Floats:
        return np.tensordot(self.weights, members, axes=1) + self.lean * log_prior(self.counts)

    @classmethod
    def fit(cls, members: Floats, classes: Ints, counts: Sequence[int]) -> "Blend":
        """By log loss, which a small validation split can estimate far better than F1."""

        def loss(values: Floats) -> float:
            blended = cls(values[:-1], values[-1], counts)(members)
            return log_loss(blended, classes, counts) + _EVENNESS * float(values[:-1].var()) / len(classes)

        even = np.append(np.full(len(members), 1 / len(members)), 0.0)
        best = minimize(loss, even, bounds=[(0, None)] * len(members) + [(-2, 2)]).x
        return cls(best[:-1], float(best[-1]), counts)


def ensemble(plan: Ensemble) -> str:
    if plan.support or plan.validation:
        raise InputError("this is a task of labels; leave out --support and --validation")
    if plan.data:
        warn(["--data is not used: label runs keep their own validation logits"])
    runs = [member for member in plan.members if isinstance(member, Run)]
    if len(runs) < len(plan.members):
        return _vote(plan)
    ids = read_inputs(runs[0], plan.request.input).ids
    members, classes = _shared_validation(runs)
    # A label is blended only if every member has learnt it.
    counts = np.min([stored_decision(run).counts for run in runs], axis=0).tolist()
    blend = Blend.fit(members, classes, counts)
    balanced = any(run.recipe.tuning.balanced for run in runs)
    settings = Tuning(temperature=False, logit_adjustment=True, balanced=balanced)
    decision = tune(plan.task, blend(members), classes, counts, settings)
    judge = Judge(plan.task, classes)
    for run, own, weight in zip(runs, members, blend.weights, strict=True):
        alone = stored_decision(run)
        score = judge.score(alone.classes(own * alone.temperature))
        say(f"{run.folder}: weight {weight:.2f}, validation score {score:.4f}")
    score = judge.score(decision.classes(blend(members)))
    say(f"Blend, tuned on {len(classes):,} rows: tau {decision.tau:g}, validation score {score:.4f}")
    logits = blend(
        np.array([_logits(run, plan.request.input) / stored_decision(run).temperature for run in runs])
    )
    chosen = decision.classes(logits)
    confidence = decision.confidence(logits, chosen) if plan.request.confidence else None
    return submission(plan.task, ids, chosen, confidence)


def _shared_validation(runs: Sequence[Run]) -> tuple[Floats, Ints]:
    """Each run's calibrated logits on the rows that none was trained on, and those rows' classes."""
    stored = [run.read_arrays(VALIDATION) for run in runs]
    for run, arrays in zip(runs, stored, strict=True):
        if not np.array_equal(arrays["table"], stored[0]["table"]):
            raise InputError(
                f"{run.folder}: trained on other --data than {runs[0].folder}; no blend can be tuned"
            )
    rows = reduce(np.intersect1d, (arrays["rows"] for arrays in stored))
    if 2 * len(rows) < min(len(arrays["rows"]) for arrays in stored):
        raise InputError(
            "the runs held out different rows; train them with the same data.split and data.split_seed"
        )
    members = [
        arrays["logits"][np.isin(arrays["rows"], rows)] / stored_decision(run).temperature
        for run, arrays in zip(runs, stored, strict=True)
    ]
    return np.array(members, dtype=np.float64), stored[0]["classes"][np.isin(stored[0]["rows"], rows)]


def _logits(run: Run, source: str) -> Floats:
    system: Any = run.system.load()
    return system.load_model(run)([clean(text, run.recipe.data) for text in read_inputs(run, source).texts])


def _vote(plan: Ensemble) -> str:
    """A submission file has no logits, so each member has one vote. The earlier member breaks a tie."""
    if plan.request.confidence:
        raise InputError(
            "a vote over submission files has no confidence; leave out --confidence, or blend runs"
        )
    ids = read_rows(plan.request.input, plan.task, "test", labelled=False).ids

    def classes(member: Run | Path) -> Ints:
        if isinstance(member, Run):
            return stored_decision(member).classes(_logits(member, plan.request.input))
        return read_predictions(LabelInputs(plan.task, ids), member).classes

    votes = np.array([classes(member) for member in plan.members])
    agreeing = (votes[:, None] == votes).sum(axis=1)
    return submission(plan.task, ids, votes[agreeing.argmax(axis=0), np.arange(len(ids))], None)
