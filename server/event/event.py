"""An open event: its rules, its database, and what one process remembers of them."""

import logging
import os
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from scorer.reading.problems import InputError, Problems
from server.errors import Unavailable
from server.event.folder import DATABASE_FILE
from server.event.rule_changes import is_recorded, log_edit
from server.event.rules import RULES_FILE, Rules, read_rules
from server.store.database import MOVED, URL_VARIABLE, Database
from server.store.models import GoldVersion, Submission
from server.store.schema import holds_event, upgrade

log = logging.getLogger("leaderboard")
T = TypeVar("T")


@dataclass
class _Remembered:
    lock: threading.Lock = field(default_factory=threading.Lock)
    stamp: object = None
    begun: float = float("-inf")
    value: Any = None


class Event:
    def __init__(self, folder: Path, database: Database, *, check: bool = True) -> None:
        """Without `check`, the rules may name gold that has yet to be added."""
        self.folder = folder
        self.database = database
        self.rules_fault: InputError | None = None
        self._retry_at = 0.0
        self._check = check
        self._reloading = threading.Lock()
        self._remembered: dict[Hashable, _Remembered] = {}
        self._rules = read_rules(folder)
        self._stamp = self._file_stamp()
        self._rules = self._read_rules()

    @classmethod
    def open(cls, folder: Path, *, check: bool = True) -> "Event":
        read_rules(folder)
        return cls(folder, open_database(folder), check=check)

    @property
    def rules(self) -> Rules:
        """The rules as last saved. While the file has a mistake, the last good ones hold.

        This may read the database, so take the rules before opening a transaction.
        """
        stamp = self._file_stamp()
        # A mistake can also be mended elsewhere, by adding the gold or the page that the rules name.
        if stamp != self._stamp or (self.rules_fault and time.monotonic() > self._retry_at):
            with self._reloading:
                self._reload(stamp)
        return self._rules

    def _reload(self, stamp: object) -> None:
        try:
            self._rules, self.rules_fault = self._read_rules(), None
        except Unavailable:
            raise
        except InputError as error:
            if stamp != self._stamp:
                log.error("The earlier rules stay in force. %s", error)
            self.rules_fault, self._retry_at = error, time.monotonic() + 1
        self._stamp = stamp

    def _read_rules(self) -> Rules:
        if not self._check:
            return read_rules(self.folder)
        with self.database.read() as session:
            if is_recorded(session, rules := self._checked_rules(session)):
                return rules
        # Read again under the lock, or a slow worker could log an earlier edit after a later one.
        with self.database.write(changes_boards=False) as session:
            log_edit(session, rules := self._checked_rules(session))
        return rules

    def _checked_rules(self, session: Session) -> Rules:
        rules = read_rules(self.folder)
        _check_rules(session, rules, self.folder / RULES_FILE)
        return rules

    def _file_stamp(self) -> object:
        try:
            stats = [(self.folder / name).stat() for name in (RULES_FILE, *self._rules.files())]
        except OSError:
            return None
        return [(stat.st_mtime_ns, stat.st_size, stat.st_ino) for stat in stats]

    def cached(self, key: Hashable, build: Callable[[], T], epoch: object = None) -> T:
        """What `build` gives, never older than this call.

        It must not depend on who asks, and on the time only through `epoch`.
        """
        asked = time.perf_counter()
        stamp = (self.rules, self.database.revision(), epoch)
        slot = self._remembered.setdefault(key, _Remembered())
        with slot.lock:
            # A build begun while this call waited is fresh enough, so a rush shares its builds.
            if slot.stamp != stamp and slot.begun <= asked:
                begun = time.perf_counter()
                slot.value, slot.stamp, slot.begun = build(), stamp, begun
            return slot.value


def configured_postgres() -> Database | None:
    address = os.environ.get(URL_VARIABLE)
    return Database.postgres(address) if address else None


def open_database(folder: Path) -> Database:
    local = _opened(Database.sqlite(folder / DATABASE_FILE)) if (folder / DATABASE_FILE).exists() else None
    remote = configured_postgres()
    if local and not local.state().moved:
        if remote:
            raise InputError(
                f"{folder} has its own {DATABASE_FILE}, but {URL_VARIABLE} names another database; "
                "unset it, or move the event there with `leaderboard move`"
            )
        return local
    if local:
        local.close()
    if not remote:
        raise InputError(MOVED if local else f"{folder}: no {DATABASE_FILE}, and {URL_VARIABLE} is not set")
    return _opened(remote)


def _opened(database: Database) -> Database:
    if not holds_event(database):
        raise InputError("The database holds no event; make one with `leaderboard init`, `restore` or `move`")
    upgrade(database)
    return database


def _check_rules(session: Session, rules: Rules, path: Path) -> None:
    """Mistakes that show only when the rules are held against the database."""
    golds = session.scalars(
        select(GoldVersion.name).where(GoldVersion.current).order_by(GoldVersion.name)
    ).all()
    problems = Problems()
    for phase in rules.phases():
        where = f"{path}: tasks.{phase.task}.phases.{phase.name}.gold"
        used = session.scalar(select(Submission.gold).where(Submission.phase == phase.key).limit(1))
        if phase.gold not in golds:
            known = ", ".join(golds) or "none"
            problems.add(where, f"no gold {phase.gold} (there is: {known}); run `leaderboard gold add`")
        elif used not in (None, phase.gold):
            problems.add(
                where, f"this phase has uploads on {used}; keep that, and run `leaderboard gold replace`"
            )
    problems.raise_any()
