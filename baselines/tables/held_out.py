"""A run's logits on the rows that it held out, as they are stored for tuning and blending."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from baselines.runs.folder import Arrays, Run, reading
from baselines.tables.data import Classes, Rows, among
from scorer.core.counts import Floats, Ints
from scorer.core.gold import Groups
from scorer.reading.problems import InputError

DECISION = "decision.json"
_GROUP = "group "


@dataclass(frozen=True, repr=False)
class HeldOut:
    """All folds together, in the order of the table."""

    numbers: Ints
    ids: list[str]
    classes: Classes
    subgroups: Groups
    logits: Floats
    # The training rows of each of the task's labels, in a fold on average.
    counts: Ints
    # The table's digest: runs that share it can be blended.
    table: bytes

    def only(self, indices: Ints) -> "HeldOut":
        chosen = self.numbers[indices], [self.ids[index] for index in indices], self.classes[indices]
        return HeldOut(*chosen, among(self.subgroups, indices), self.logits[indices], self.counts, self.table)


def held_out_arrays(rows: Rows, logits: Floats, counts: Ints, digest: str) -> Arrays:
    return {
        "logits": logits.astype(np.float32),
        "classes": rows.classes,
        "rows": rows.numbers,
        "ids": np.frombuffer(json.dumps(rows.ids).encode(), np.uint8),
        "counts": counts,
        "table": np.frombuffer(bytes.fromhex(digest), np.uint8),
        **{
            _GROUP + json.dumps([dimension, name]): members
            for dimension, named in rows.subgroups.items()
            for name, members in named.items()
        },
    }


def read_held_out(run: Run) -> HeldOut:
    folds = run.held_out()
    order = np.argsort(np.concatenate([fold["rows"] for fold in folds]))

    def joined(key: str) -> np.ndarray:
        return np.concatenate([fold[key] for fold in folds])[order]

    numbers = joined("rows")
    if "ids" in folds[0]:
        ids = np.concatenate([json.loads(fold["ids"].tobytes()) for fold in folds])[order].tolist()
        counts = np.ceil(np.mean([fold["counts"] for fold in folds], axis=0)).astype(np.int64)
    else:  # A run of format 1 stored neither.
        with reading(run.folder / DECISION):
            ids, counts = [""] * len(numbers), np.array(run.read_json(DECISION)["counts"])
    subgroups: Groups = {}
    for key in sorted(key for key in folds[0] if key.startswith(_GROUP)):
        dimension, name = json.loads(key.removeprefix(_GROUP))
        subgroups.setdefault(dimension, {})[name] = joined(key)
    logits = joined("logits").astype(np.float64)
    return HeldOut(numbers, ids, joined("classes"), subgroups, logits, counts, folds[0]["table"].tobytes())


def shared_held_out(runs: Sequence[Run]) -> list[HeldOut]:
    """Each run's logits on the rows that all of them held out, so that none has trained on any."""
    stored = [read_held_out(run) for run in runs]
    for run, held in zip(runs, stored, strict=True):
        if held.table != stored[0].table:
            raise InputError(
                f"{run.folder}: trained on other --data than {runs[0].folder}; no blend can be tuned"
            )
    rows = reduce(np.intersect1d, (held.numbers for held in stored))
    if 2 * len(rows) < min(len(held.numbers) for held in stored):
        raise InputError(
            "the runs held out different rows; train them with the same data.split and data.split_seed"
        )
    return [held.only(np.flatnonzero(np.isin(held.numbers, rows))) for held in stored]
