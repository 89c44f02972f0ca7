"""When a phase is open, and to whom."""

from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from server import times
from server.errors import Forbidden
from server.event.rules import Phase, TaskRules
from server.store.models import (
    APPROVED,
    DISQUALIFIED,
    PENDING,
    REJECTED,
    WITHDRAWN,
    HeldPhase,
    Participation,
    Publication,
    Team,
)
from server.times import deadline_text

_NOT_APPROVED = {
    PENDING: "Your team is waiting for the organisers' approval.",
    REJECTED: "The organisers have not accepted your team's registration.",
    WITHDRAWN: "Your team has withdrawn.",
    DISQUALIFIED: "Your team is disqualified.",
}


def deadline_of(session: Session, phase: Phase, team_id: int | None) -> datetime | None:
    participation = session.get(Participation, (phase.key, team_id)) if team_id else None
    if phase.closes and participation and participation.closes:
        return max(phase.closes, participation.closes)
    return phase.closes


def late_teams(session: Session, phase: Phase, moment: datetime) -> list[tuple[str, datetime]]:
    """The approved teams whose own deadline, later than the phase's, has yet to pass. The last comes last."""
    if not phase.closes or is_held(session, phase):
        return []
    query = (
        select(Team.name, Participation.closes)
        .where(Team.id == Participation.team_id, Team.status == APPROVED, Participation.phase == phase.key)
        .where(Participation.closes > phase.closes, Participation.closes > moment)
        .order_by(Participation.closes, Team.id)
    )
    return [(name, closes) for name, closes in session.execute(query) if closes]


def status_of(session: Session, phase: Phase, moment: datetime, team_id: int | None = None) -> str:
    return _status(phase, moment, deadline_of(session, phase, team_id), ended_phases(session))


def public_statuses(task: TaskRules, ended: dict[str, str]) -> dict[str, str]:
    return {name: _status(phase, times.now(), phase.closes, ended) for name, phase in task.phases.items()}


def published_phases(session: Session) -> set[str]:
    return set(session.scalars(select(Publication.phase)))


def ended_phases(session: Session) -> dict[str, str]:
    """The status of each phase that an organiser has ended, whatever its deadline says."""
    held = dict.fromkeys(session.scalars(select(HeldPhase.phase)), "closed")
    return held | dict.fromkeys(published_phases(session), "published")


def hold_closed(session: Session, phase: Phase) -> None:
    session.merge(HeldPhase(phase=phase.key))


def is_held(session: Session, phase: Phase) -> bool:
    return ended_phases(session).get(phase.key) == "closed"


def _status(phase: Phase, moment: datetime, closes: datetime | None, ended: dict[str, str]) -> str:
    if phase.key in ended:
        return ended[phase.key]
    if not phase.has_begun(moment):
        return "upcoming"
    return "closed" if closes and moment > closes else "open"


def check_approved(session: Session, team_id: int) -> None:
    if (status := session.get_one(Team, team_id).status) != APPROVED:
        raise Forbidden(_NOT_APPROVED[status])


def check_open(session: Session, phase: Phase, team_id: int, moment: datetime) -> None:
    status = status_of(session, phase, moment, team_id)
    if status == "published":
        raise Forbidden(f"{phase.key} is over, and its results are published.")
    if status == "upcoming" and phase.opens:
        raise Forbidden(f"{phase.key} opens on {deadline_text(phase.opens)}.")
    if status == "closed":
        closes = deadline_of(session, phase, team_id)
        when = f"closed on {deadline_text(closes)}" if closes and closes < moment else "is closed"
        raise Forbidden(f"{phase.key} {when}.")


def current_phase(statuses: dict[str, str]) -> str:
    """Of a task's phases, the last that is open, else the last that is over, else the first to come."""
    for wanted in (["open"], ["closed", "published"]):
        if names := [name for name, status in statuses.items() if status in wanted]:
            return names[-1]
    return next(iter(statuses))


def featured_phase(statuses: dict[str, str]) -> str:
    """The phase whose board stands for the task: an earlier one left open must not hide final results."""
    current = current_phase(statuses)
    return [name for name in statuses if name == current or statuses[name] == "published"][-1]
