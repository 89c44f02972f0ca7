"""Blending label runs, with weights fitted on the validation rows that all of them held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from baselines.labels.data import read_inputs
from baselines.labels.decision import Judge, fit_decision, log_loss, log_prior
from baselines.labels.held_out import shared_held_out
from baselines.labels.models import mean_logits
from baselines.labels.prediction import stored_decision, submission
from baselines.labels.settings import Tuning
from baselines.labels.sources import read_rows
from baselines.labels.text import clean
from baselines.progress import say
from baselines.runs.ensemble_selection import select
from baselines.runs.folder import Run
from baselines.runs.system import Ensemble
from scorer.core.counts import Floats, Ints
from scorer.kinds.labels.submission import LabelInputs
from scorer.reading.problems import InputError
from scorer.tasks.evaluation import read_predictions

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

    @classmethod
    def select(cls, members: Floats, judge: Judge, each: Ints, settings: Tuning) -> "Blend":
        """By the task's own score, each candidate with the logit adjustment that suits it."""

        def blend(weights: Floats) -> "Blend":
            return cls(weights, 0.0, shared_counts(each, weights))

        def score(weights: Floats) -> float:
            logits = blend(weights)(members)
            return judge.score(fit_decision(judge, logits, blend(weights).counts, settings).classes(logits))

        return blend(select(len(members), score))


def shared_counts(each: Ints, weights: Floats) -> list[int]:
    """From each member's training rows by label. A blend gives a label only if all in it have learnt it."""
    return each[weights > 0].min(axis=0).tolist()


def ensemble(plan: Ensemble) -> str:
    runs = blended_runs(plan)
    if not runs:
        return _vote(plan)
    ids = read_inputs(runs[0], plan.request.input).ids
    held = shared_held_out(runs)
    decisions = [stored_decision(run) for run in runs]
    members = np.array([one.logits / own.temperature for one, own in zip(held, decisions, strict=True)])
    each = np.array([own.counts for own in decisions])
    balanced = any(run.recipe.tuning.balanced for run in runs)
    judge = Judge(plan.task, held[0].classes, held[0].subgroups, balanced)
    lowest_tau = min(run.recipe.tuning.lowest_tau for run in runs)
    settings = Tuning(temperature=False, logit_adjustment=True, lowest_tau=lowest_tau)
    if plan.select:
        blend = Blend.select(members, judge, each, settings)
    else:
        blend = Blend.fit(members, judge.classes, each.min(axis=0).tolist())
    decision = fit_decision(judge, blend(members), blend.counts, settings)
    plain = Judge(plan.task, held[0].classes, held[0].subgroups)

    def scores(chosen: Ints) -> str:
        tuned_on = f" ({judge.score(chosen):.4f} balanced)" if balanced else ""
        return f"validation score {plain.score(chosen):.4f}{tuned_on}"

    for run, one, own, weight in zip(runs, held, decisions, blend.weights, strict=True):
        say(f"{run.folder}: weight {weight:.2f}, {scores(own.classes(one.logits))}")
    blended = scores(decision.classes(blend(members)))
    say(f"Blend, tuned on {len(judge.classes):,} rows: tau {decision.tau:g}, {blended}")
    unused = np.zeros((len(ids), len(plan.task.labels)))
    outputs = [
        _logits(run, plan.request.input) / own.temperature if weight else unused
        for run, own, weight in zip(runs, decisions, blend.weights, strict=True)
    ]
    logits = blend(np.array(outputs))
    chosen = decision.classes(logits)
    confidence = decision.confidence(logits, chosen) if plan.request.confidence else None
    return submission(plan.task, ids, chosen, confidence)


def blended_runs(plan: Ensemble) -> list[Run]:
    """The members, if all are runs. A submission file has no logits, so with one they can only vote."""
    if plan.support or plan.validation or plan.data:
        raise InputError(f"this is a task of {plan.task.kind}; leave out --support, --validation and --data")
    runs = [member for member in plan.members if isinstance(member, Run)]
    if len(runs) == len(plan.members):
        return runs
    if plan.select:
        raise InputError("--select needs held-out predictions, which only runs have; name no submission file")
    if plan.request.confidence:
        raise InputError(
            "a vote over submission files has no confidence; leave out --confidence, or blend runs"
        )
    return []


def _logits(run: Run, source: str) -> Floats:
    return mean_logits(run, [clean(text, run.recipe.data) for text in read_inputs(run, source).texts])


def _vote(plan: Ensemble) -> str:
    """Each member has one vote. The earlier member breaks a tie."""
    ids = read_rows(plan.request.input, plan.task, "test", labelled=False).ids

    def classes(member: Run | Path) -> Ints:
        if isinstance(member, Run):
            return stored_decision(member).classes(_logits(member, plan.request.input))
        return read_predictions(LabelInputs(plan.task, ids), member).classes

    votes = np.array([classes(member) for member in plan.members])
    agreeing = (votes[:, None] == votes).sum(axis=1)
    return submission(plan.task, ids, votes[agreeing.argmax(axis=0), np.arange(len(ids))], None)
