"""How many uploads a team has left in a phase."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from server.errors import TooMany
from server.event.rules import Phase, TaskRules
from server.store.models import Participation, Submission
from server.times import utc_text
from server.uploads import deadlines
from server.uploads.deadlines import (  # noqa: F401
    check_approved,
    check_open,
    current_phase,
    deadline_of,
    featured_phase,
    published_phases,
    status_of,
)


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


def public_statuses(task: TaskRules, published: set[str]) -> dict[str, str]:
    return deadlines.public_statuses(task, dict.fromkeys(published, "published"))


def participation_of(session: Session, phase: Phase, team_id: int) -> Participation:
    participation = session.get(Participation, (phase.key, team_id))
    if participation is None:
        participation = Participation(phase=phase.key, team_id=team_id, extra_uploads=0)
        session.add(participation)
    return participation
