"""A run's logits on the rows that it held out, as they are stored for tuning and blending."""

import json
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from baselines.runs.folder import Arrays, Run, reading
from baselines.tables.data import Classes, Rows, among
from scorer.core.counts import Floats, Ints, Mask
from scorer.core.gold import Groups
from scorer.reading.numbers import row_id

DECISION = "decision.json"
_GROUP = "group "


@dataclass(frozen=True, repr=False)
class HeldOut:
    """All folds together, in the order of the table."""

    numbers: Ints
    ids: list[str]
    classes: Classes
    subgroups: Groups
    # A number for each row, which the rows of one patient or one text share.
    groups: Ints
    logits: Floats
    # The training rows of each of the task's labels, in a fold on average.
    counts: Ints
    # The table's digest: runs that share it can be blended.
    table: bytes

    def only(self, rows: Mask) -> "HeldOut":
        indices = np.flatnonzero(rows)
        return replace(
            self,
            numbers=self.numbers[rows],
            ids=[self.ids[index] for index in indices],
            classes=self.classes[rows],
            subgroups=among(self.subgroups, indices),
            groups=self.groups[rows],
            logits=self.logits[rows],
        )

    def names(self) -> list[str]:
        """The rows' ids. One that the training and the validation table both have says which it is from."""
        ids = self.ids if any(self.ids) else [*map(str, self.numbers.tolist())]
        times = Counter(map(row_id, ids))
        first = {row_id(name): row for row, name in reversed([*enumerate(ids)])}
        return [
            name if times[row_id(name)] == 1 else f"{'train' if first[row_id(name)] == row else 'val'}:{name}"
            for row, name in enumerate(ids)
        ]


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
    # Runs of formats 1 and 2 stored no groups.
    groups, table = joined("groups") if "groups" in folds[0] else numbers, folds[0]["table"].tobytes()
    return HeldOut(numbers, ids, joined("classes"), subgroups, groups, logits, counts, table)
