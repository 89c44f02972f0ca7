"""Limits on how often something may be tried, counted in the database so that replicas agree."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from server import times
from server.errors import TooMany
from server.store.models import Attempt

WINDOW = timedelta(minutes=10)


@dataclass(frozen=True)
class Throttle:
    what: str
    who: str
    limit: int

    @property
    def _key(self) -> str:
        return f"{self.what}:{self.who}"

    def check(self, session: Session) -> None:
        recent = select(Attempt.at).where(Attempt.key == self._key, Attempt.at > times.now() - WINDOW)
        if blocking := session.scalar(recent.order_by(Attempt.at.desc()).offset(self.limit - 1).limit(1)):
            until = blocking + WINDOW
            raise TooMany(f"Too many {self.what}. Try again {times.time_left(until)}.", until)

    def count(self, session: Session) -> None:
        session.execute(delete(Attempt).where(Attempt.at <= times.now() - WINDOW))
        session.add(Attempt(key=self._key, at=times.now()))
