"""A blend of runs and tables of probabilities, or a vote with submission files."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from baselines.progress import say
from baselines.runs.folder import Run
from baselines.tables.blend import fit_blend, member_logits
from baselines.tables.data import read_inputs
from baselines.tables.members import TableEnsemble, read_members
from baselines.tables.rules.one_label import OneLabelRule
from baselines.tables.rules.rule import LabelLists, Rule, cross_fitted
from baselines.tables.rules.several_labels import MultilabelRule
from baselines.tables.settings import CutTuning, TableRun, Tuning
from baselines.tables.sources import read_rows
from baselines.tables.system import TableSystem
from scorer.kinds.table_task import MultilabelTask
from scorer.reading.problems import InputError, plural

_TO_BLEND = "a table of probabilities, with its held-out twin as --validation"


def ensemble(plan: TableEnsemble) -> str:
    task = plan.task
    if plan.support or (plan.data and plan.runs):
        option = "--support" if plan.support else "--data, since a run has the labels of its held-out rows"
        raise InputError(f"this is a task of {task.kind}; leave out {option}")
    plain = (
        MultilabelRule(task, CutTuning())
        if isinstance(task, MultilabelTask)
        else OneLabelRule(task, Tuning())
    )
    # The blend is tuned for the plan's task, which --task can make another than the runs' own.
    rule = plain.for_blend([TableSystem.of(replace(run, task=task)).rule for run in plan.runs])
    source = plan.request.input
    ids = (
        read_inputs(plan.runs[0], source) if plan.runs else read_rows(source, task, "test", labelled=False)
    ).ids
    return _vote(plan, ids, rule) if plan.files and not plan.validation else _blend(plan, ids, rule)


def _blend(plan: TableEnsemble, ids: list[str], rule: Rule) -> str:
    held, members = read_members(plan, ids, rule)
    logits = member_logits(rule, [member.held_out for member in members])
    blends = fit_blend(logits, held, rule, by_score=plan.select)
    # With each row blended as the other rows chose, the blend is tuned as any model is.
    blended = replace(held, logits=blends.spliced(lambda blend, rows: blend(logits[:, rows])))
    decisions = rule.fit(blended)
    blends.announce()
    decisions.announce()
    raw = rule.decision_type.raw(held.counts)
    for member, own, weight in zip(members, logits, blends.final.weights, strict=True):
        say(f"{member.name}: weight {weight:.2f}, {rule.describe(held, raw.classes(own))}")
    score = rule.describe(held, cross_fitted(decisions, blended.logits).classes)
    say(f"Blend, tuned on {plural(len(held.ids), 'row')}: {score}")

    used = np.flatnonzero(blends.final.weights).tolist()
    labels: LabelLists = []
    confidence: list[float] = []
    for pieces in zip(*(members[index].predict() for index in used), strict=True):
        decided = decisions.final.decide(blends.final.only(used)(member_logits(rule, pieces)))
        labels += rule.label_lists(decided.classes)
        if plan.request.confidence:
            confidence += decided.confidence().tolist()
    return rule.submission(ids, labels, confidence)


def _vote(plan: TableEnsemble, ids: list[str], rule: Rule) -> str:
    """A submission file has no probabilities, so with one the members can only vote."""
    if plan.select or plan.data or plan.request.confidence:
        option = "--select" if plan.select else "--data" if plan.data else "--confidence"
        raise InputError(f"a vote cannot use {option}; leave it out, or give each file as {_TO_BLEND}")

    def read(path: Path) -> LabelLists:
        try:
            return rule.read_submission(ids, path)
        except InputError as error:
            advice = f"{path} was read as a submission. To blend it, give it as {_TO_BLEND}"
            raise InputError([*error.problems, advice], error.total + 1) from None

    def predict(run: TableRun) -> LabelLists:
        return TableSystem.of(run).label(read_inputs(run, plan.request.input).texts, plan.request)[0]

    files = {path: read(path) for path in plan.files}
    for name, own in plan.voters():
        if rule.vote([[int(same)] for same in own]) == [1]:
            raise InputError(
                f"the others could never outvote {name}, so the result would be its own answers; "
                f"add a member, or give each file as {_TO_BLEND}"
            )
    members = [predict(member) if isinstance(member, Run) else files[member] for member in plan.members]
    voted = [rule.vote(row) for row in zip(*members, strict=True)]
    for name, answers in zip(plan.names, members, strict=True):
        outvoted = sum(sorted(one) != other for one, other in zip(answers, voted, strict=True))
        say(f"{name}: outvoted on {outvoted:,} of {plural(len(ids), 'row')}")
    return rule.submission(ids, voted)
