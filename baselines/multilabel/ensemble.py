"""Blending multi-label runs on the rows that all of them held out, or a vote over submission files."""

from pathlib import Path

import numpy as np

from baselines.labels.data import read_inputs
from baselines.labels.ensemble import blended_runs, shared_counts
from baselines.labels.held_out import shared_held_out
from baselines.labels.models import load_models
from baselines.labels.sources import read_rows
from baselines.multilabel.data import label_lists
from baselines.multilabel.decision import SetJudge, fit_cuts, shared_cut
from baselines.multilabel.prediction import load, logits_in_pieces, stored_cuts
from baselines.multilabel.settings import CutTuning
from baselines.progress import say
from baselines.runs.ensemble_selection import select
from baselines.runs.folder import Run
from baselines.runs.system import Ensemble
from scorer.core.counts import Floats, Ints
from scorer.kinds.multilabel.submission import MultilabelInputs, cells_of, multilabel_submission
from scorer.tasks.evaluation import read_predictions


def ensemble(plan: Ensemble) -> str:
    runs = blended_runs(plan)
    if not runs:
        return _vote(plan)
    ids = read_inputs(runs[0], plan.request.input).ids
    held, own = shared_held_out(runs), [stored_cuts(run) for run in runs]
    members = np.array([cuts.calibrated(one.logits) for one, cuts in zip(held, own, strict=True)])
    each = np.array([cuts.counts for cuts in own])
    judge = SetJudge(plan.task, held[0].classes, held[0].subgroups)

    def score(weights: Floats) -> float:
        blended = np.tensordot(weights, members, axes=1)
        return shared_cut(judge, blended, shared_counts(each, weights), CutTuning(logit_adjustment=False))[1]

    weights = select(len(runs), score) if plan.select else np.full(len(runs), 1 / len(runs))
    blended = np.tensordot(weights, members, axes=1)
    cuts = fit_cuts(judge, blended, shared_counts(each, weights), runs[0].recipe.tuning)
    for run, one, alone, weight in zip(runs, held, own, weights, strict=True):
        figure = judge.score(np.flatnonzero(alone.chosen(one.logits)))
        say(f"{run.folder}: weight {weight:.2f}, validation score {figure:.4f}")
    figure = judge.score(np.flatnonzero(cuts.chosen(blended)))
    say(f"Blend, tuned on {len(blended):,} rows: validation score {figure:.4f}")
    used = np.flatnonzero(weights)
    streams = [
        logits_in_pieces(run, read_inputs(run, plan.request.input).texts, list(load_models(run)))
        for run in (runs[place] for place in used)
    ]
    labels = []
    for pieces in zip(*streams, strict=True):
        calibrated = [own[place].calibrated(piece) for place, piece in zip(used, pieces, strict=True)]
        labels += label_lists(plan.task, cuts.chosen(np.tensordot(weights[used], calibrated, axes=1)))
    return multilabel_submission(ids, labels)


def _vote(plan: Ensemble) -> str:
    """A row gets the labels that at least half of the members give it."""
    ids = read_rows(plan.request.input, plan.task, "test", labelled=False).ids

    def cells(member: Run | Path) -> Ints:
        if isinstance(member, Path):
            return read_predictions(MultilabelInputs(plan.task, ids), member).cells
        return cells_of(
            plan.task, enumerate(load(member)(read_inputs(member, plan.request.input).texts, False))
        )

    given, votes = np.unique(np.concatenate([*map(cells, plan.members)]), return_counts=True)
    chosen = np.zeros((len(ids), len(plan.task.labels)), bool)
    chosen.flat[given[2 * votes >= len(plan.members)]] = True
    return multilabel_submission(ids, label_lists(plan.task, chosen))
