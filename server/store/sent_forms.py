"""Doing a thing once, however often it is asked for and on whichever replica."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from sqlalchemy import delete, update

from server import times
from server.errors import Conflict, Unavailable
from server.store.database import Database
from server.store.models import SentForm

Answer = dict[str, Any]
_KEPT = timedelta(days=30)
_WAIT_SECONDS = 60


def once(database: Database, key_hash: str, act: Callable[[], Answer]) -> tuple[Answer, bool]:
    """The answer that `act` gives, or gave under this key, and whether this is a repeat.

    An act that raises leaves no trace, and can be tried again. The answer is stored, so keep secrets out.
    """
    give_up = time.monotonic() + _WAIT_SECONDS
    while earlier := _find(database, key_hash) or _claim(database, key_hash):
        if earlier.answer is not None:
            return earlier.answer, True
        if time.monotonic() > give_up:
            raise Conflict(
                "This form was sent before, and is still being handled or was interrupted. "
                "See whether it took effect before you send it again."
            )
        time.sleep(0.1)
    this = SentForm.key_hash == key_hash
    outcome: Any = delete(SentForm).where(this)
    try:
        answer = act()
        outcome = update(SentForm).where(this).values(answer=answer)
    finally:
        # An outage here must not hide what became of the act. The claim stays, so it is not done again.
        with suppress(Unavailable), database.write(changes_boards=False) as session:
            session.execute(outcome)
    return answer, False


def _find(database: Database, key_hash: str) -> SentForm | None:
    with database.read() as session:
        return session.get(SentForm, key_hash)


def _claim(database: Database, key_hash: str) -> SentForm | None:
    """Another request's claim, if it came first."""
    with database.write(changes_boards=False) as session:
        if earlier := session.get(SentForm, key_hash):
            return earlier
        session.execute(delete(SentForm).where(SentForm.at < times.now() - _KEPT))
        session.add(SentForm(key_hash=key_hash, at=times.now()))
    return None
