"""An ensemble of runs and submission files, tuned only on notes that no member trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from baselines.progress import say
from baselines.runs.ensemble_selection import select
from baselines.runs.folder import Run, digest_of
from baselines.runs.system import Ensemble
from baselines.runs.text_hashes import seen
from baselines.spans.answers import Predicted, read_file, read_input, report, submission
from baselines.spans.data import LabelledNotes, read_labelled, read_spans
from baselines.spans.held_out import kept_spans
from baselines.spans.settings import SpanRecipe, SpanRun
from baselines.spans.system import SpanSystem
from baselines.spans.voting import vote
from scorer.cli.shared import warn
from scorer.core.counts import Floats
from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.task import SpanTask
from scorer.reading.problems import InputError, plural

SpanEnsemble = Ensemble[SpanRecipe, SpanTask]
_HALF = 0.5
_SUPPORTS = [step / 20 for step in range(1, 21)]
# So that --support 0.67 asks for two members of three.
_ROUNDING = 0.005


def ensemble(plan: SpanEnsemble) -> str:
    plan = replace(plan, task=replace(plan.task, tokenizer=plan.tokenizer or plan.task.tokenizer))
    data = _tuning_data(plan)
    notes = read_input(plan.request)
    # Files are read first, so that a bad one is refused before any model runs.
    files = {
        path: read_file(path, notes, plan.task, "choose the notes with --split_file")
        for path in plan.members
        if isinstance(path, Path)
    }
    if data:
        weights, support = _tuned(plan, data)
    else:
        weights, support = np.ones(len(plan.members)), plan.support or _HALF
        say(f"Not tuned: keeping the spans that at least {support:.0%} of the members find")
    chosen = [member for member, weight in zip(plan.members, weights, strict=True) if weight]
    members = [SpanSystem.of(one).finder()(notes) if isinstance(one, Run) else files[one] for one in chosen]
    if not data:
        members = [_certain(member) for member in members]
    agreed = _supported(_votes(members, weights[weights > 0]), support)
    return submission(plan.task, agreed, plan.request.confidence)


def _tuning_data(plan: SpanEnsemble) -> str | None:
    if plan.support and (plan.data or plan.select):
        option = "--data" if plan.data else "--select"
        raise InputError(f"--support takes the place of tuning with {option}; give one of them")
    sources = (member.source for member in plan.members if isinstance(member, Run) and plan.select)
    data = plan.data or next(filter(None, sources), None)
    if not data and (plan.validation or plan.select):
        option = "--select" if plan.select else "--validation"
        raise InputError(f"{option} needs --data, whose gold scores the members' held-out predictions")
    return data


def _tuned(plan: SpanEnsemble, data: str) -> tuple[Floats, float]:
    files = [member for member in plan.members if isinstance(member, Path)]
    if plan.validation and len(plan.validation) != len(files):
        raise InputError(f"give --validation once for each member that is a file: {len(files)} in all")
    labelled = read_labelled(plan.task, data, needs_validation=bool(files))
    gold = labelled.gold(_fair_items(plan, labelled, data))
    notes = gold.inputs.notes
    advice = "to tune, give each file's predictions for the validation notes with --validation"
    read_files = iter([read_file(path, notes, plan.task, advice) for path in plan.validation or files])
    members = [_held_out(one, notes) if isinstance(one, Run) else next(read_files) for one in plan.members]
    names = [member.folder if isinstance(member, Run) else member for member in plan.members]
    for name, predicted in zip(names, members, strict=True):
        say(f"{name}: validation score {report(gold, predicted).score:.4f}")
    weights = np.ones(len(members))
    if plan.select:
        weights = select(len(members), lambda tried: _best_support(gold, _votes(members, tried))[0])
        say(
            "Weights: "
            + ", ".join(f"{name} {weight:.2f}" for name, weight in zip(names, weights, strict=True))
        )
    score, support = _best_support(gold, _votes(members, weights))
    say(f"Ensemble: validation score {score:.4f}, at support {support:g}, on {plural(len(notes), 'note')}")
    return weights, support


def _fair_items(plan: SpanEnsemble, labelled: LabelledNotes, data: str) -> list[int]:
    """The validation notes and those that every member held out, less any that a member has only learnt."""
    notes = dict(zip(labelled.names, labelled.texts, strict=True))
    held_by_all = np.full(len(notes), all(isinstance(member, Run) for member in plan.members))
    fair = np.ones(len(notes), dtype=bool)
    for run in (member for member in plan.members if isinstance(member, Run)):
        kept = kept_spans(run, notes)
        held = np.array([name in kept for name in notes])
        held_by_all &= held
        if (learnt := seen(run, labelled.texts)) is not None:
            fair &= held | ~np.array(learnt)
        elif digest_of(read_spans(run, data).identity) != run.data_digest:
            warn(
                [
                    f"{run.folder} is too old to say what it trained on, and {data} is not its own data. "
                    "If it trained on these validation notes, the tuning flatters it"
                ]
            )
    offered = held_by_all | np.isin(np.arange(len(notes)), labelled.validation)
    if not (offered & fair).any():
        raise InputError(
            f"{data}: every validation note is one that a member trained on, so nothing can be tuned; "
            "train the members on one split or with --set folds=5, or give --support in place of tuning"
        )
    if lost := int((offered & ~fair).sum()):
        say(f"Tuning leaves out {plural(lost, 'validation note')} that a member trained on")
    return np.flatnonzero(offered & fair).tolist()


def _held_out(run: SpanRun, notes: Mapping[str, str]) -> Predicted:
    kept = kept_spans(run, notes)
    others = {name: text for name, text in notes.items() if name not in kept}
    return {**kept, **(SpanSystem.of(run).finder()(others) if others else {})}


def _best_support(gold: SpanGold, votes: Predicted) -> tuple[float, float]:
    """The best score, and the support nearest to a half that gives it."""
    scores: dict[int, tuple[float, float]] = {}
    for support in sorted(_SUPPORTS, key=lambda support: abs(support - _HALF)):
        kept = _supported(votes, support)
        if (count := sum(map(len, kept.values()))) not in scores:
            scores[count] = report(gold, kept).score, support
    return max(scores.values(), key=lambda pair: pair[0])


def _certain(predicted: Predicted) -> Predicted:
    return {name: [span._replace(confidence=1.0) for span in spans] for name, spans in predicted.items()}


def _votes(members: Sequence[Predicted], weights: Floats) -> Predicted:
    return {name: vote([member[name] for member in members], weights.tolist()) for name in members[0]}


def _supported(votes: Predicted, support: float) -> Predicted:
    return {name: [span for span in votes[name] if span.confidence >= support - _ROUNDING] for name in votes}
