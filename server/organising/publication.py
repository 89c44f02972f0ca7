"""Publishing a phase's final results, and taking them back."""

from sqlalchemy.orm import Session

from server import times
from server.boards.visibility import view_of
from server.errors import Forbidden
from server.event import audit
from server.event.deadlines import hold_closed, is_held, late_teams
from server.event.event import Event
from server.event.rules import Phase
from server.gold.overlap import revealed_by_publishing
from server.store.models import Publication


def publish(event: Event, actor: str, phase: Phase) -> None:
    """Show the final results to everyone, and take no more uploads. Intervals follow from `statistics`."""
    rules = event.rules
    with event.database.read() as session:
        _refuse_while_open(session, phase)
        for other in revealed_by_publishing(event, session, rules, phase):
            if _may_take_uploads(session, other):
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
        # Teams have seen the private scores, so uploads must not reopen by themselves.
        hold_closed(session, phase)
        audit.record(session, actor, "unpublish", phase.key)


def _refuse_while_open(session: Session, phase: Phase) -> None:
    now = times.now()
    if not phase.has_begun(now):
        raise Forbidden(f"{phase.key} has not opened yet.")
    if phase.closes and phase.closes > now and not is_held(session, phase):
        raise Forbidden(f"{phase.key} is open until {times.deadline_text(phase.closes)}; publish after that.")
    if late := late_teams(session, phase, now):
        teams = "; ".join(f"{name}, until {times.deadline_text(closes)}" for name, closes in late)
        raise Forbidden(f"{phase.key} is open for a team with a late deadline ({teams}); publish after that.")


def _may_take_uploads(session: Session, phase: Phase) -> bool:
    """Now or later, from any team."""
    now = times.now()
    return phase.closes is None or phase.closes > now or bool(late_teams(session, phase, now))
