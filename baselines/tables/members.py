"""The members of a blend. A run and a table each give probabilities, for the input and for held-out rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np

from baselines.runs.cross_fitting import group_numbers
from baselines.runs.folder import Run
from baselines.runs.system import Ensemble
from baselines.tables.blend import member_logits
from baselines.tables.data import Classes, read_inputs
from baselines.tables.held_out import HeldOut
from baselines.tables.probabilities import read_probabilities
from baselines.tables.rules.rule import Rule
from baselines.tables.settings import Data, TableRecipe, TableRun
from baselines.tables.splitting import group_keys
from baselines.tables.system import TableSystem, rows_at_once
from scorer.core.counts import Floats, Ints
from scorer.kinds.table_task import TableTask
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, plural, shown, some

TableEnsemble = Ensemble[TableRecipe, TableTask]
# In standard errors, how far above chance a twin must agree with its rows' labels.
_LEAST_AGREEMENT = 2.0


@dataclass(frozen=True, repr=False)
class BlendMember:
    name: Path
    # The held-out rows that it has, in order, as their numbers in the training table.
    numbers: Ints
    held_out: Floats
    # Its probabilities for the input, a piece at a time. A run's model is loaded only for these.
    predict: Callable[[], Iterable[Floats]]


def read_members(plan: TableEnsemble, ids: Sequence[str], rule: Rule) -> tuple[HeldOut, list[BlendMember]]:
    """The rows that every member held out, and the members with only those."""
    runs = {run.folder: TableSystem.of(run).held_out_probabilities() for run in plan.runs}
    known = _same_table({folder: held for folder, (held, _) in runs.items()}) or _labelled(plan, rule)
    if plan.files:
        # Another model may know labels that the training rows lack.
        known = replace(known, counts=known.counts.clip(min=1))
    twins = iter(plan.validation)
    members = [
        _run_member(one, *runs[one.folder], plan.request.input)
        if isinstance(one, Run)
        else _table_member(one, next(twins), ids, known, plan.task, rule)
        for one in plan.members
    ]
    shared = reduce(np.intersect1d, (member.numbers for member in members))
    if 2 * len(shared) < min(len(member.numbers) for member in members):
        raise InputError(
            "the members held out different rows; train them with the same data.split and data.split_seed"
        )
    return known.only(np.isin(known.numbers, shared)), [
        replace(member, numbers=shared, held_out=member.held_out[np.isin(member.numbers, shared)])
        for member in members
    ]


def _same_table(runs: dict[Path, HeldOut]) -> HeldOut | None:
    """The first run's rows. A blend may give any label that one of the runs has learnt."""
    if not runs:
        return None
    (folder, first), *others = runs.items()
    for other, held in others:
        if held.table != first.table:
            raise InputError(f"{other}: trained on other --data than {folder}; no blend can be tuned")
    return replace(first, counts=np.max([held.counts for held in runs.values()], axis=0))


def _labelled(plan: TableEnsemble, rule: Rule) -> HeldOut:
    """Where no member is a run, the rows of --data stand in for a run's held-out rows."""
    if not plan.data or Path(plan.data).is_dir():
        raise InputError("give --data: the one labelled table that has the rows of the --validation files")
    table, settings = rule.read_table(plan.data, Data(), "train"), Data()
    rows = table.cleaned(settings)
    groups = group_numbers(group_keys(table.texts, table.patients, settings))
    counts, logits = rule.counts(rows), np.empty((len(rows), 0))
    return HeldOut(rows.numbers, rows.ids, rows.classes, rows.subgroups, groups, logits, counts, b"")


def _run_member(run: TableRun, held: HeldOut, probabilities: Floats, source: str) -> BlendMember:
    def predict() -> Iterable[Floats]:
        return TableSystem.of(run).probabilities(read_inputs(run, source).texts)

    return BlendMember(run.folder, held.numbers, probabilities, predict)


def _table_member(
    path: Path, twin: Path, ids: Sequence[str], known: HeldOut, task: TableTask, rule: Rule
) -> BlendMember:
    if path.resolve() == twin.resolve():
        raise InputError(f"{path}: given as its own --validation, which must be for rows with known labels")
    given, wanted = read_probabilities(path, task), [*map(row_id, ids)]
    if strays := [*map(shown, sorted(given.keys() ^ set(wanted)))]:
        raise InputError(
            f"{path}: its ids are not those of --input; only one has {plural(len(strays), 'id')} "
            f"({some(strays)})"
        )
    held_out, names = read_probabilities(twin, task), [*map(row_id, known.names())]
    present = np.array([name in held_out for name in names])
    # Two splits that are both numbered from 0 overlap by chance, and would be matched wrongly.
    if not present.all() and present.sum() < len(held_out):
        raise InputError(
            f"{twin}: has only {present.sum():,} of the {plural(len(names), 'row')} to tune on, and others "
            "beside them; give it the ids that `baselines predict RUN --held_out` lists, or those of --data"
        )
    held, probabilities = (
        known.only(present),
        np.array([held_out[name] for name in names if name in held_out]),
    )
    if _agreement(probabilities, held.classes) <= _LEAST_AGREEMENT:
        raise InputError(
            f"{twin}: does no better than chance on the {plural(len(held.ids), 'row')} to tune on; check "
            "that its ids mean the rows that `baselines predict RUN --held_out` lists"
        )
    rows = np.array([given[name] for name in wanted])
    # A run's probabilities have its cuts in them. Another model's best cut is seldom at a half.
    logits = member_logits(rule, probabilities)
    if not rule.one_label and (tuned := rule.fit(replace(held, logits=logits))).kept:
        probabilities = tuned.spliced(lambda decision, part: decision.probabilities(logits[part]))
        rows = tuned.final.probabilities(member_logits(rule, rows))
    size = rows_at_once(task)
    return BlendMember(
        path, held.numbers, probabilities, lambda: np.split(rows, range(size, len(rows), size))
    )


def _agreement(probabilities: Floats, classes: Classes) -> float:
    """Their covariance, in standard errors. It is near 0 where the ids are those of other rows."""
    truth = classes if classes.ndim > 1 else classes[:, None] == np.arange(probabilities.shape[1])
    products = ((truth - truth.mean(axis=0)) * (probabilities - probabilities.mean(axis=0))).sum(axis=1)
    return float(products.sum() / (np.linalg.norm(products) + 1e-12))
