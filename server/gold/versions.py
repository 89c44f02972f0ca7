"""Gold in the database: storing a pack with its split, and loading it to score with."""

import hashlib
import threading
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from scorer.core.counts import Mask
from scorer.core.gold import Gold
from scorer.core.metrics import Scheme
from scorer.core.task import Task
from scorer.reading.files import Source
from scorer.reading.problems import InputError, plural
from scorer.tasks.packs import read_pack
from server import times
from server.errors import NotFound
from server.event import audit
from server.event.event import Event
from server.gold.private_part import GoldSplit
from server.store.models import GoldVersion

PUBLIC, FINAL = "public", "final"
# By fingerprint, for every gold that this process has unpacked.
_OUTLINES: dict[str, "Outline"] = {}
_UNPACKING = threading.Lock()
# For each open event, the last gold that it used under each name.
_LOADED: WeakKeyDictionary[Event, dict[str, "LoadedGold"]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Outline:
    """What pages need of a gold, without its answers."""

    scheme: Scheme
    # By part, then by dimension: how many items each subgroup has.
    group_sizes: dict[str, dict[str, dict[str, int]]]


@dataclass(frozen=True, eq=False, repr=False)
class StoredGold:
    """A version as the database holds it, which can be sent to another process."""

    version_id: int
    name: str
    fingerprint: str
    pack: bytes
    private_ids: list[str]
    method: str

    @classmethod
    def of(cls, version: GoldVersion) -> "StoredGold":
        return cls(
            version.id, version.name, version.fingerprint, version.pack, version.private_ids, version.split
        )

    def load(self) -> "LoadedGold":
        gold, private = read_pack(Source(f"gold {self.name}", self.pack)), set(self.private_ids)
        return LoadedGold(
            self, gold, GoldSplit(np.array([name in private for name in gold.ids]), self.method)
        )


@dataclass(frozen=True, eq=False, repr=False)
class LoadedGold:
    stored: StoredGold
    gold: Gold[Any]
    split: GoldSplit

    @property
    def version_id(self) -> int:
        return self.stored.version_id

    @property
    def fingerprint(self) -> str:
        return self.stored.fingerprint

    def rows(self, part: str) -> Mask:
        """Final results are on the private part, or on everything if there is none."""
        private = self.split.private
        return private if part == FINAL and private.any() else self.gold.scored & ~private

    def group_sizes(self, part: str) -> dict[str, dict[str, int]]:
        rows = self.rows(part)
        return {
            dimension: {name: int((members & rows).sum()) for name, members in groups.items()}
            for dimension, groups in self.gold.groups.items()
        }


def is_same_task(one: Task, other: Task) -> bool:
    return (one.name, one.kind) == (other.name, other.kind)


def new_version(name: str, pack: Source, gold: Gold[Any], split: GoldSplit) -> GoldVersion:
    public = gold.scored & ~split.private
    if not public.any():
        raise InputError(
            f"{pack.name}: no item would be public. To show no scores at all, keep no private part "
            'and give the phase scores = "blind"'
        )
    return GoldVersion(
        name=name,
        current=False,
        fingerprint=hashlib.sha256(pack.data + split.private.tobytes()).hexdigest(),
        digest=gold.digest,
        signature=gold.signature,
        kind=gold.task.kind,
        headline=gold.headline,
        split=split.method,
        public_items=int(public.sum()),
        private_items=int(split.private.sum()),
        private_ids=np.array(gold.ids)[split.private].tolist(),
        pack=pack.data,
    )


def add_gold(session: Session, actor: str, version: GoldVersion) -> None:
    if existing := current_versions(session).get(version.name):
        if existing.fingerprint == version.fingerprint:
            return
        raise InputError(
            f"There is already a gold named {version.name}; correct it with `leaderboard gold replace`"
        )
    version.current, version.current_since = True, times.now()
    session.add(version)
    audit.record(session, actor, "add gold", describe_version(version))


def describe_version(version: GoldVersion) -> str:
    return (
        f"{version.name}: {plural(version.public_items, 'public item')}, {version.private_items:,} private "
        f"({version.split}); {version.signature}"
    )


def current_versions(session: Session) -> dict[str, GoldVersion]:
    versions = session.scalars(select(GoldVersion).where(GoldVersion.current).order_by(GoldVersion.name))
    return {version.name: version for version in versions}


def current_ids(session: Session) -> set[int]:
    return set(session.scalars(select(GoldVersion.id).where(GoldVersion.current)))


def current_version(session: Session, name: str) -> GoldVersion:
    versions = current_versions(session)
    if name not in versions:
        raise NotFound(f"No such gold. This event has: {', '.join(versions) or 'none'}.")
    return versions[name]


def loaded_gold(event: Event, version: GoldVersion, session: Session | None = None) -> LoadedGold:
    """The gold, ready to score with.

    A caller that holds a session passes it, so that it never waits for a second connection.
    """
    golds = _LOADED.setdefault(event, {})
    loaded = golds.get(version.name)
    if loaded is None or (loaded.version_id, loaded.fingerprint) != (version.id, version.fingerprint):
        with nullcontext(session) if session else event.database.read() as reading:
            loaded = golds[version.name] = load_version(reading, version.id)
    return loaded


def load_version(session: Session, version_id: int) -> LoadedGold:
    loaded = StoredGold.of(session.get_one(GoldVersion, version_id)).load()
    sizes = {part: loaded.group_sizes(part) for part in (PUBLIC, FINAL)}
    _OUTLINES[loaded.fingerprint] = Outline(loaded.gold.scheme, sizes)
    return loaded


def outline_of(session: Session, version: GoldVersion) -> Outline:
    """The gold is unpacked for this only if the process has not yet done so."""
    with _UNPACKING:
        if version.fingerprint not in _OUTLINES:
            load_version(session, version.id)
        return _OUTLINES[version.fingerprint]
