"""Browsers' sign-ins. The cookie holds a random key and the database its hash, so either side can end one."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from server import times
from server.event.event import Event
from server.store.models import Organiser, SignIn, Team
from server.teams.accounts import account_with, sha256

LIFETIME = timedelta(days=30)


def begin_sign_in(event: Event, account: Team | Organiser) -> str:
    """The key for the browser's cookie."""
    key = secrets.token_hex(20)
    with event.database.write(changes_boards=False) as session:
        session.execute(delete(SignIn).where(SignIn.at <= times.now() - LIFETIME))
        session.add(SignIn(key_hash=sha256(key), token_hash=account.token_hash, at=times.now()))
    return key


def signed_in(session: Session, key: str) -> Team | Organiser | None:
    current = select(SignIn.token_hash).where(
        SignIn.key_hash == sha256(key), SignIn.at > times.now() - LIFETIME
    )
    token_hash = session.scalar(current)
    return account_with(session, token_hash) if token_hash else None


def end_sign_in(event: Event, key: str) -> None:
    with event.database.write(changes_boards=False) as session:
        session.execute(delete(SignIn).filter_by(key_hash=sha256(key)))
