"""Which items of the gold are private."""

import hashlib
import hmac
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from scorer.core.counts import Mask
from scorer.core.gold import PRIVATE, AnyGold, Gold
from scorer.reading.files import Source
from scorer.reading.problems import InputError, plural, shown, some

_BY_USAGE, _UNSPLIT = "the Usage column", "no private part"
_SEEDS = 10**12


@dataclass(frozen=True, eq=False)
class GoldSplit:
    private: Mask
    method: str


@dataclass(frozen=True)
class Sides:
    """Whether each item was private when it was last scored."""

    private: dict[str, bool]
    public_patients: set[str]
    method: str


@dataclass(frozen=True)
class SplitChoice:
    """With neither a file nor a share, the pack's own `Usage` column decides."""

    file: Path | None = None
    share: float | None = None
    seed: int | None = None
    no_private: bool = False

    @property
    def given(self) -> bool:
        return bool(self.file or self.share or self.no_private)

    def seeded(self, secret: str, name: str) -> "SplitChoice":
        """With this gold's own secret seed unless one is given, so that each run draws the same."""
        own = int(hmac.new(secret.encode(), f"private part of {name}".encode(), "sha256").hexdigest(), 16)
        return self if self.seed is not None else replace(self, seed=own % _SEEDS)

    def apply(self, gold: Gold[Any]) -> GoldSplit:
        marked = np.asarray(gold.usage == PRIVATE)
        if self.given and marked.any():
            raise InputError("The pack's Usage column already marks a private part; leave out the option")
        if self.file:
            return GoldSplit(_listed(gold, self.file) & gold.scored, "a split file")
        if self.share:
            # With a seed that can be guessed, participants could work out which items are private.
            seed = secrets.randbelow(_SEEDS) if self.seed is None else self.seed
            return GoldSplit(_drawn(gold, self.share, seed), f"{self.share:.0%} of patients, seed {seed}")
        return GoldSplit(marked, _BY_USAGE if marked.any() else _UNSPLIT)


def private_like(gold: AnyGold, others: Iterable[tuple[AnyGold, Mask]], rest: Mask) -> Mask:
    """An item of another gold keeps its side, and so do its patient's others. `rest` decides the rest."""
    items: dict[int, bool] = {}
    for other, hidden in others:
        for row, theirs in gold.shared_items(other):
            if other.scored[theirs]:
                items[row] = items.get(row, False) or bool(hidden[theirs])
    # A new item is public only if its patient already is.
    patients = {gold.patients[row]: items[row] for row in sorted(items, key=items.__getitem__, reverse=True)}
    private = [items.get(row, patients.get(patient, rest[row])) for row, patient in enumerate(gold.patients)]
    return np.array(private) & gold.scored


def patients_of(gold: AnyGold) -> set[str]:
    return set(np.array(gold.patients)[gold.scored])


def sides_of(history: Sequence[tuple[Gold[Any], GoldSplit]]) -> Sides:
    """From a gold's versions, the latest first. An item that is ignored or left out keeps its last side."""
    items: dict[str, bool] = {}
    public_patients = set()
    for gold, split in history:
        for row in np.flatnonzero(gold.scored):
            # A spreadsheet may have turned 007 into 7 on the way.
            if not items.setdefault(gold.id_key(gold.ids[row]), bool(split.private[row])):
                public_patients.add(gold.patients[row])
    return Sides(items, public_patients, history[0][1].method)


def carried_over(gold: Gold[Any], sides: Sides) -> GoldSplit:
    """The split for a corrected gold: its own Usage column if that marks one, or else the split as it was."""
    if (gold.usage == PRIVATE).any() or not any(sides.private.values()):
        return SplitChoice().apply(gold)
    # A new item is public only if its patient already is.
    private = [
        sides.private.get(gold.id_key(name), patient not in sides.public_patients)
        for name, patient in zip(gold.ids, gold.patients, strict=True)
    ]
    return GoldSplit(np.array(private) & gold.scored, sides.method)


def change_warnings(gold: Gold[Any], split: GoldSplit, sides: Sides) -> Iterator[str]:
    rows = np.flatnonzero(gold.scored)
    moves = Counter((sides.private.get(gold.id_key(gold.ids[row])), bool(split.private[row])) for row in rows)
    if exposed := moves[True, False]:
        yield f"{plural(exposed, 'private item')} will become public"
    if withdrawn := moves[False, True]:
        yield f"{plural(withdrawn, 'public item')} will become private; teams may have seen scores on them"
    if split.method == _BY_USAGE and not (gold.usage == PRIVATE).any():
        kept = plural(int(split.private.sum()), "private item")
        yield (
            f"the new pack marks no row Private, so the board keeps its {kept} "
            "and will differ from offline scores on this pack. Put the Usage column back, "
            "or add --no_private to make every item public"
        )


def split_warnings(gold: Gold[Any], split: GoldSplit) -> list[str]:
    patients = np.array(gold.patients)
    both = np.intersect1d(patients[split.private], patients[gold.scored & ~split.private])
    return [f"{plural(len(both), 'patient')} in both the public and the private part"] if len(both) else []


def _listed(gold: Gold[Any], file: Path) -> Mask:
    listed = {gold.id_key(line.strip()) for line in Source.read(file).text().splitlines()} - {""}
    if not listed:
        raise InputError(f"{file}: the file is empty; list one private id a line")
    ids = [*map(gold.id_key, gold.ids)]
    if unknown := sorted(listed - set(ids)):
        raise InputError(
            f"{file}: {plural(len(unknown), 'id')} not in the gold ({some([*map(shown, unknown)])}); "
            "list one private id a line, with no header"
        )
    return np.isin(ids, list(listed))


def _drawn(gold: Gold[Any], share: float, seed: int) -> Mask:
    # A hash, unlike a random generator, gives the same draw under every version of every library.
    patients = sorted(
        patients_of(gold),
        key=lambda patient: hashlib.sha256(f"{seed}:{patient}".encode()).digest(),
    )
    return np.isin(gold.patients, patients[: max(1, round(share * len(patients)))]) & gold.scored
