"""Keeping each published board's intervals and rank ranges up to date, outside any request.

The board itself says whether there is work to do, so there is no queue to lose. One process at a time
claims a board, and renews its claim while it computes; a claim that is not renewed lapses.
"""

import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from weakref import WeakKeyDictionary

from sqlalchemy import update
from sqlalchemy.orm import Session

from server import times
from server.boards.resampled import counts_of, resample
from server.boards.standings import Board, standings
from server.boards.visibility import view_of
from server.errors import Unavailable
from server.event.event import Event, log
from server.event.rules import Phase, Rules
from server.gold.versions import FINAL, loaded_gold
from server.store.models import Publication

CLAIM = timedelta(seconds=15)
_RENEW_SECONDS = 4.0
_POLL_SECONDS = 1.0
_BUSY: WeakKeyDictionary[Event, threading.Lock] = WeakKeyDictionary()


def refresh_statistics(event: Event) -> None:
    """Return once every published board has its statistics, whichever process computed them."""
    while phases := awaited_phases(event):
        if not any(_compute(event, phase) for phase in phases):
            time.sleep(_POLL_SECONDS)


def refresh_in_background(event: Event) -> None:
    """The same for a web request: it returns at once."""
    busy = _BUSY.setdefault(event, threading.Lock())

    def work() -> None:
        try:
            refresh_statistics(event)
        except Exception as error:
            # The message could quote the gold. The next visitor to the board starts the work again.
            trace = "".join(traceback.format_tb(error.__traceback__))
            log.error("%s while computing a board's statistics\n%s", type(error).__name__, trace)
        finally:
            busy.release()

    if busy.acquire(blocking=False):
        threading.Thread(target=work, name="statistics", daemon=True).start()


def awaited_phases(event: Event) -> list[Phase]:
    rules = event.rules
    with event.database.read() as session:
        return [phase for phase in rules.phases() if _awaiting_board(session, rules, phase)]


def _awaiting_board(session: Session, rules: Rules, phase: Phase) -> Board | None:
    if not session.get(Publication, phase.key):
        return None
    board = standings(session, view_of(session, rules, phase, organiser=True), FINAL)
    return board if board.awaits_statistics else None


def _compute(event: Event, phase: Phase) -> bool:
    """False if there was nothing to claim."""
    rules = event.rules
    with event.database.write(changes_boards=False) as session:
        publication = session.get(Publication, phase.key)
        if not publication or _claimed(publication) or not (board := _awaiting_board(session, rules, phase)):
            return False
        publication.computing_at = times.now()
        earlier = publication.statistics
    with _renewing(event, phase):
        with event.database.read() as session:
            counts = counts_of(session, board)
        statistics = resample(loaded_gold(event, board.view.version), board, counts, earlier)
    with event.database.write() as session:
        if publication := session.get(Publication, phase.key):
            publication.computing_at = None
            # Resampling is too slow to hold the lock for, so the board may have changed meanwhile.
            if (now := _awaiting_board(session, rules, phase)) and now.basis == board.basis:
                publication.statistics = statistics
    return True


def _claimed(publication: Publication) -> bool:
    # A claim from the future is one made before the clock was set back.
    return publication.computing_at is not None and abs(times.now() - publication.computing_at) < CLAIM


@contextmanager
def _renewing(event: Event, phase: Phase) -> Iterator[None]:
    done = threading.Event()

    def renew() -> None:
        while not done.wait(_RENEW_SECONDS):
            with suppress(Unavailable), event.database.write(changes_boards=False) as session:
                session.execute(
                    update(Publication).filter_by(phase=phase.key).values(computing_at=times.now())
                )

    renewer = threading.Thread(target=renew, name="claim", daemon=True)
    renewer.start()
    try:
        yield
    finally:
        done.set()
        renewer.join()
