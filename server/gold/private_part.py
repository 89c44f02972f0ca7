"""Which items of the gold are private."""

import hashlib
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from scorer.core.counts import Mask
from scorer.core.gold import PRIVATE, Gold
from scorer.kinds.spans.notes import document_id, read_split
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, plural, shown, some


@dataclass(frozen=True, eq=False)
class Split:
    private: Mask
    method: str


@dataclass(frozen=True)
class SplitChoice:
    """With neither a file nor a share, the pack's own `Usage` column decides."""

    file: Path | None = None
    share: float | None = None
    seed: int | None = None

    @property
    def given(self) -> bool:
        return bool(self.file or self.share)

    def apply(self, gold: Gold[Any]) -> Split:
        marked = np.asarray(gold.usage == PRIVATE)
        if self.given and marked.any():
            raise InputError("The pack's Usage column already marks a private part; leave out the option")
        if self.file:
            return Split(_listed(gold, self.file) & gold.scored, "a split file")
        if self.share:
            # With a seed that can be guessed, participants could work out which items are private.
            seed = secrets.randbelow(10**12) if self.seed is None else self.seed
            return Split(_drawn(gold, self.share, seed), f"{self.share:.0%} of patients, seed {seed}")
        return Split(marked, "the Usage column" if marked.any() else "no private part")


def carried_over(gold: Gold[Any], old: Gold[Any], split: Split) -> Split:
    """The split for a corrected gold. Nothing private becomes public."""
    marked = np.asarray(gold.usage == PRIVATE)
    if not split.private.any():
        return SplitChoice().apply(gold)
    # A spreadsheet may have turned 007 into 7 on the way.
    ids, old_ids = [*map(row_id, gold.ids)], np.array([*map(row_id, old.ids)])
    private = np.isin(ids, old_ids[split.private]) | marked
    if not marked.any():
        # A new item is public only if its patient already is.
        public = old.scored & ~split.private
        known = np.isin(ids, old_ids[public])
        private |= ~known & ~np.isin(gold.patients, np.array(old.patients)[public])
    return Split(private & gold.scored, split.method)


def split_warnings(gold: Gold[Any], split: Split) -> list[str]:
    patients = np.array(gold.patients)
    both = np.intersect1d(patients[split.private], patients[gold.scored & ~split.private])
    return [f"{plural(len(both), 'patient')} in both the public and the private part"] if len(both) else []


def _listed(gold: Gold[Any], file: Path) -> Mask:
    def spelled(name: str) -> str:
        return document_id(name) if gold.task.kind == "spans" else row_id(document_id(name))

    listed, ids = {*map(spelled, read_split(file))}, [*map(spelled, gold.ids)]
    if unknown := sorted(listed - set(ids)):
        raise InputError(
            f"{file}: {plural(len(unknown), 'id')} not in the gold ({some([*map(shown, unknown)])}); "
            "list one private id a line, with no header"
        )
    return np.isin(ids, list(listed))


def _drawn(gold: Gold[Any], share: float, seed: int) -> Mask:
    # A hash, unlike a random generator, gives the same draw under every version of every library.
    patients = sorted(
        set(np.array(gold.patients)[gold.scored]),
        key=lambda patient: hashlib.sha256(f"{seed}:{patient}".encode()).digest(),
    )
    return np.isin(gold.patients, patients[: max(1, round(share * len(patients)))]) & gold.scored
