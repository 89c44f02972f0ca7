"""An ensemble of runs and submission files, with its support threshold tuned on validation."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from baselines.progress import say
from baselines.run import Run
from baselines.spans.data import Predicted, read_gold, read_input, report, submission
from baselines.spans.tags import Found
from baselines.spans.voting import vote
from baselines.systems import Ensemble
from scorer.core.task import Task
from scorer.evaluation import read_predictions
from scorer.kinds.spans.submission import OtherSplitError, SpanInputs
from scorer.reading.problems import InputError, plural, shown, some

_HALF = 0.5
_THRESHOLDS = [step / 20 for step in range(1, 21)]
# So that --support 0.67 asks for two members of three.
_ROUNDING = 0.005


def ensemble(plan: Ensemble) -> str:
    if plan.data and plan.support:
        raise InputError("--support takes the place of tuning on --data; give one of them")
    if plan.validation and not plan.data:
        raise InputError("--validation needs --data, whose validation gold scores those files")
    notes = read_input(plan.request)
    # Files are read first, so that a bad one is refused before any model runs.
    files = {path: _read_file(path, notes, plan.task) for path in plan.members if isinstance(path, Path)}
    if plan.data:
        support = _tuned_support(plan, plan.data)
    else:
        support = plan.support or _HALF
        say(f"Not tuned: keeping the spans that at least {support:.0%} of the members find")
    members = [_predict(one, notes) if isinstance(one, Run) else files[one] for one in plan.members]
    if not plan.data:
        members = [_certain(member) for member in members]
    return submission(_supported(_votes(members), support))


def _tuned_support(plan: Ensemble, data: str) -> float:
    files = [member for member in plan.members if isinstance(member, Path)]
    if plan.validation and len(plan.validation) != len(files):
        raise InputError(f"give --validation once for each member that is a file: {len(files)} in all")
    gold = read_gold(plan.task, data, "val")
    notes = gold.inputs.notes
    advice = "to tune, give each file's predictions for the validation notes with --validation"
    read = iter([_read_file(path, notes, plan.task, advice) for path in plan.validation or files])
    members = [_predict(member, notes) if isinstance(member, Run) else next(read) for member in plan.members]
    for member, predicted in zip(plan.members, members, strict=True):
        name = member.folder if isinstance(member, Run) else member
        say(f"{name}: validation score {report(gold, predicted).score:.4f}")
    votes = _votes(members)
    scores = {support: report(gold, _supported(votes, support)).score for support in _THRESHOLDS}
    best = max(scores, key=lambda support: (scores[support], -abs(support - _HALF)))
    say(f"Ensemble: validation score {scores[best]:.4f}, at support {best:g}")
    return best


def _predict(run: Run, notes: Mapping[str, str]) -> Predicted:
    system: Any = run.system.load()
    return system.find_spans(run, notes)


def _read_file(
    path: Path, notes: dict[str, str], task: Task, advice: str = "choose the notes with --split_file"
) -> Predicted:
    try:
        documents = read_predictions(SpanInputs(task, notes, split=list(notes)), path).documents
    except OtherSplitError:
        documents = {}
    # An absent entry would pass for a vote against every span.
    if absent := [shown(name) for name in notes if name not in documents]:
        raise InputError(f"{path}: no entry for {plural(len(absent), 'note')} ({some(absent)}); {advice}")
    return {
        name: [Found(span.start, span.end, span.category, 1.0) for span in documents[name].spans]
        for name in notes
    }


def _certain(predicted: Predicted) -> Predicted:
    return {name: [span._replace(confidence=1.0) for span in spans] for name, spans in predicted.items()}


def _votes(members: Sequence[Predicted]) -> Predicted:
    return {name: vote([member[name] for member in members]) for name in members[0]}


def _supported(votes: Predicted, support: float) -> Predicted:
    return {name: [span for span in votes[name] if span.confidence >= support - _ROUNDING] for name in votes}
