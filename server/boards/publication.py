"""Publishing a phase's final results, and taking them back."""

from datetime import datetime
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from scorer.core.counts import Counts
from scorer.stats.comparison import compare_counts
from scorer.stats.intervals import uncertainty
from scorer.stats.resampling import LEVEL, RESAMPLES
from server import times
from server.boards.standings import Board, standings
from server.boards.statistics import refresh_statistics as refresh_statistics
from server.boards.visibility import view_of
from server.errors import Forbidden
from server.event import audit
from server.event.event import Event
from server.event.rules import Phase
from server.gold.overlap import revealed_by_publishing
from server.gold.versions import FINAL
from server.store.models import APPROVED, Participation, Publication, Scoring, Team


def publish(event: Event, actor: str, phase: Phase) -> None:
    """Show the final scores to everyone, and take no more uploads. Intervals follow from `statistics`."""
    rules = event.rules
    with event.database.read() as session:
        _refuse_while_open(session, phase)
        for other in revealed_by_publishing(event, session, rules, phase):
            closes = _last_deadline(session, other)
            if closes is None or closes > times.now():
                raise Forbidden(
                    f"{other.key} keeps the same items hidden, and teams could use these results there; "
                    "publish once it has a deadline and that has passed."
                )
    with event.database.write() as session:
        if session.get(Publication, phase.key):
            return
        _refuse_while_open(session, phase)
        view = view_of(session, rules, phase)
        rule = view.entry_rule._asdict()
        session.add(Publication(phase=phase.key, published_at=times.now(), entry_rule=rule, statistics={}))
        audit.record(session, actor, "publish", f"{phase.key}; {view.version.signature}")


def unpublish(event: Event, actor: str, phase: Phase) -> None:
    with event.database.write() as session:
        if not (publication := session.get(Publication, phase.key)):
            raise Forbidden(f"{phase.key} is not published.")
        session.delete(publication)
        audit.record(session, actor, "unpublish", phase.key)


def _refuse_while_open(session: Session, phase: Phase) -> None:
    if not phase.has_begun(times.now()):
        raise Forbidden(f"{phase.key} has not opened yet.")
    if (closes := _last_deadline(session, phase)) and closes > times.now():
        whom = "" if closes == phase.closes else " for a team with a late deadline"
        raise Forbidden(f"{phase.key} is open{whom} until {times.deadline_text(closes)}; publish after that.")


def _last_deadline(session: Session, phase: Phase) -> datetime | None:
    latest = select(func.max(Participation.closes)).join(Team).where(Team.status == APPROVED)
    extended = session.scalar(latest.where(Participation.phase == phase.key))
    return phase.closes and max(phase.closes, extended or phase.closes)
