"""The members of a blend. A run and a table each give probabilities, for the input and for held-out rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np

from baselines.runs.cross_fitting import group_numbers
from baselines.runs.folder import Run
from baselines.runs.system import Ensemble
from baselines.tables.data import read_inputs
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
    twins = iter(plan.validation)
    members = [
        _run_member(one, *runs[one.folder], plan.request.input)
        if isinstance(one, Run)
        else _table_member(one, next(twins), ids, known, plan.task)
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
    if not plan.data:
        raise InputError("give --data: the labelled table that has the rows of the --validation files")
    table, settings = rule.read_table(plan.data, Data(), "train"), Data()
    rows = table.cleaned(settings)
    groups = group_numbers(group_keys(table.texts, table.patients, settings))
    counts, logits = rule.counts(rows).clip(min=1), np.empty((len(rows), 0))
    return HeldOut(rows.numbers, rows.ids, rows.classes, rows.subgroups, groups, logits, counts, b"")


def _run_member(run: TableRun, held: HeldOut, probabilities: Floats, source: str) -> BlendMember:
    def predict() -> Iterable[Floats]:
        return TableSystem.of(run).probabilities(read_inputs(run, source).texts)

    return BlendMember(run.folder, held.numbers, probabilities, predict)


def _table_member(path: Path, twin: Path, ids: Sequence[str], known: HeldOut, task: TableTask) -> BlendMember:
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
    rows, size = np.array([given[name] for name in wanted]), rows_at_once(task)
    probabilities = np.array([held_out[name] for name in names if name in held_out])
    return BlendMember(
        path, known.numbers[present], probabilities, lambda: np.split(rows, range(size, len(rows), size))
    )
