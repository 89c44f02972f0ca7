"""Blending runs on the rows that all of them held out, or a vote over submission files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from baselines.progress import say
from baselines.runs.folder import Run
from baselines.runs.system import Ensemble, Request
from baselines.tables.data import read_inputs
from baselines.tables.held_out import shared_held_out
from baselines.tables.rules.blend import Blend
from baselines.tables.rules.one_label import OneLabelRule
from baselines.tables.rules.rule import Decision, LabelLists, Rule
from baselines.tables.rules.several_labels import MultilabelRule
from baselines.tables.settings import CutTuning, TableRecipe, TableRun, Tuning
from baselines.tables.sources import read_rows
from baselines.tables.system import TableSystem
from scorer.core.counts import Floats
from scorer.kinds.table_task import MultilabelTask, TableTask
from scorer.reading.problems import InputError


def ensemble(plan: Ensemble[TableRecipe, TableTask]) -> str:
    if plan.support or plan.validation or plan.data:
        raise InputError(f"this is a task of {plan.task.kind}; leave out --support, --validation and --data")
    runs = [member for member in plan.members if isinstance(member, Run)]
    if len(runs) == len(plan.members):
        return _blend([TableSystem.of(run) for run in runs], plan)
    # A submission file has no logits, so with one the members can only vote.
    if plan.select:
        raise InputError("--select needs held-out predictions, which only runs have; name no submission file")
    if plan.request.confidence:
        raise InputError(
            "a vote over submission files has no confidence; leave out --confidence, or blend runs"
        )
    return _vote(plan)


def _blend(systems: Sequence[TableSystem], plan: Ensemble[TableRecipe, TableTask]) -> str:
    ids = read_inputs(systems[0].run, plan.request.input).ids
    # The blend is tuned for the plan's task, which --task can make another than the runs' own.
    rules = [TableSystem.of(replace(system.run, task=plan.task)).rule for system in systems]
    rule = rules[0].for_blend(rules)
    blend, decision = _tuned(systems, rule, by_score=plan.select)
    used = np.flatnonzero(blend.weights).tolist()
    blend = replace(blend, weights=blend.weights[used])
    labels: LabelLists = []
    confidence: list[float] = []
    for members in zip(*(_calibrated_logits(systems[index], plan.request) for index in used), strict=True):
        logits = blend(np.array(members))
        classes = decision.classes(logits)
        labels += rule.label_lists(classes)
        if plan.request.confidence:
            confidence += decision.confidence(logits, classes).tolist()
    return rule.submission(ids, labels, confidence)


def _tuned(systems: Sequence[TableSystem], rule: Rule, *, by_score: bool) -> tuple[Blend, Decision]:
    runs = [system.run for system in systems]
    held, decisions = shared_held_out(runs), [rule.stored(run) for run in runs]
    members = np.array([own.calibrated(one.logits) for one, own in zip(held, decisions, strict=True)])
    blend = rule.blend(members, held[0], np.array([own.counts for own in decisions]), by_score=by_score)
    if not blend.weights.any():
        raise InputError(
            "no member does better than chance on the held-out rows, so there is nothing to blend"
        )
    blended = replace(held[0], logits=blend(members), counts=blend.counts)
    decision = rule.fit(blended)
    for run, one, own, weight in zip(runs, held, decisions, blend.weights, strict=True):
        say(f"{run.folder}: weight {weight:.2f}, {rule.describe(one, own)}")
    say(f"Blend, tuned on {len(blended.logits):,} rows: {rule.describe(blended, decision)}")
    return blend, decision


def _calibrated_logits(system: TableSystem, request: Request) -> Iterator[Floats]:
    texts, decision = read_inputs(system.run, request.input).texts, system.rule.stored(system.run)
    return (decision.calibrated(logits) for _, logits in system.pieces(texts))


def _vote(plan: Ensemble[TableRecipe, TableTask]) -> str:
    task = plan.task
    rule = (
        MultilabelRule(task, CutTuning())
        if isinstance(task, MultilabelTask)
        else OneLabelRule(task, Tuning())
    )
    ids = read_rows(plan.request.input, task, "test", labelled=False).ids

    def answers(member: TableRun | Path) -> LabelLists:
        if isinstance(member, Path):
            return rule.read_submission(ids, member)
        labels, _ = TableSystem.of(member).label(read_inputs(member, plan.request.input).texts, plan.request)
        return labels

    by_row = zip(*map(answers, plan.members), strict=True)
    return rule.submission(ids, [rule.vote(row) for row in by_row])
