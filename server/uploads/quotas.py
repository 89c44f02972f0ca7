"""What a team may still do in a phase: its deadline and its quota."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from server import times
from server.errors import Forbidden, TooMany
from server.event.rules import Phase, TaskRules
from server.store.models import APPROVED, PENDING, Participation, Publication, Submission, Team
from server.times import deadline_text, utc_text


@dataclass(frozen=True)
class Quota:
    """None is unlimited. Granted uploads are included, and are spent only when the others have run out."""

    daily_left: int | None
    total_left: int | None
    resets_at: datetime | None
    extra_left: int

    @property
    def left(self) -> int | None:
        return self.total_left if self.daily_left is None else self.daily_left

    @property
    def needs_extra(self) -> bool:
        return self.left == self.extra_left

    def check(self) -> None:
        if self.total_left == 0:
            raise TooMany("Your team has used all its uploads for this phase.")
        if self.daily_left == 0 and self.resets_at:
            message = f"Your team has used today's uploads. The quota resets on {utc_text(self.resets_at)}."
            raise TooMany(message, self.resets_at)


def quota_of(session: Session, phase: Phase, team_id: int, moment: datetime) -> Quota:
    day = datetime.combine(moment.astimezone(UTC).date(), time(), UTC)
    next_day = day + timedelta(days=1)
    today = (Submission.received_at >= day) & (Submission.received_at < next_day)
    counts = select(
        func.count().filter(~Submission.extra & today),
        func.count().filter(~Submission.extra),
        func.count().filter(Submission.extra),
    )
    daily, total, extra = session.execute(
        counts.where(Submission.phase == phase.key, Submission.team_id == team_id)
    ).one()
    participation = session.get(Participation, (phase.key, team_id))
    extra_left = participation.extra_uploads - extra if participation else 0
    total_left = None if phase.total_quota is None else max(0, phase.total_quota - total) + extra_left
    if phase.daily_quota is None:
        return Quota(None, total_left, None, extra_left)
    daily_left = max(0, phase.daily_quota - daily) + extra_left
    return Quota(
        daily_left if total_left is None else min(daily_left, total_left), total_left, next_day, extra_left
    )


def deadline_of(session: Session, phase: Phase, team_id: int | None) -> datetime | None:
    participation = session.get(Participation, (phase.key, team_id)) if team_id else None
    if phase.closes and participation and participation.closes:
        return max(phase.closes, participation.closes)
    return phase.closes


def status_of(session: Session, phase: Phase, moment: datetime, team_id: int | None = None) -> str:
    return _status(phase, moment, deadline_of(session, phase, team_id), published_phases(session))


def public_statuses(task: TaskRules, published: set[str]) -> dict[str, str]:
    return {name: _status(phase, times.now(), phase.closes, published) for name, phase in task.phases.items()}


def published_phases(session: Session) -> set[str]:
    return set(session.scalars(select(Publication.phase)))


def _status(phase: Phase, moment: datetime, closes: datetime | None, published: set[str]) -> str:
    if phase.key in published:
        return "published"
    if not phase.has_begun(moment):
        return "upcoming"
    return "closed" if closes and moment > closes else "open"


def check_approved(session: Session, team_id: int) -> None:
    status = session.get_one(Team, team_id).status
    if status == PENDING:
        raise Forbidden("Your team is waiting for the organisers' approval.")
    if status != APPROVED:
        raise Forbidden("Your team is disqualified.")


def check_open(session: Session, phase: Phase, team_id: int, moment: datetime) -> None:
    status = status_of(session, phase, moment, team_id)
    if status == "published":
        raise Forbidden(f"{phase.key} is over, and its results are published.")
    if status == "upcoming" and phase.opens:
        raise Forbidden(f"{phase.key} opens on {deadline_text(phase.opens)}.")
    if status == "closed" and (closes := deadline_of(session, phase, team_id)):
        raise Forbidden(f"{phase.key} closed on {deadline_text(closes)}.")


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


def participation_of(session: Session, phase: Phase, team_id: int) -> Participation:
    participation = session.get(Participation, (phase.key, team_id))
    if participation is None:
        participation = Participation(phase=phase.key, team_id=team_id, extra_uploads=0)
        session.add(participation)
    return participation
