"""How many uploads a team has left in a phase."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from scorer.reading.problems import plural
from server import times
from server.errors import TooMany
from server.event.deadlines import deadline_of
from server.event.rules import Phase
from server.store.models import Participation, Submission


@dataclass(frozen=True)
class Quota:
    """None is unlimited. Granted uploads are included, and are spent only when the others have run out."""

    daily_left: int | None
    total_left: int | None
    # None if the next day brings no upload: there is no daily quota, none is left in all, or time is up.
    resets_at: datetime | None
    extra_left: int

    @property
    def left(self) -> int | None:
        return self.total_left if self.daily_left is None else self.daily_left

    @property
    def spent(self) -> bool:
        """Whether none is left, and waiting will bring none."""
        return self.left == 0 and self.resets_at is None

    @property
    def needs_extra(self) -> bool:
        return self.left == self.extra_left

    def check(self) -> None:
        if self.total_left == 0:
            raise TooMany("Your team has used all its uploads for this phase.")
        if self.spent:
            raise TooMany(
                "Your team has no more uploads: today's are used, and the phase closes before they reset."
            )
        if self.daily_left == 0 and self.resets_at:
            message = (
                f"Your team has used today's uploads. The quota resets on {times.utc_text(self.resets_at)}."
            )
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
    closes = deadline_of(session, phase, team_id)
    resets = total_left != 0 and not (closes and closes <= next_day)
    daily_left = daily_left if total_left is None else min(daily_left, total_left)
    return Quota(daily_left, total_left, next_day if resets else None, extra_left)


def grant_left(phase: Phase, quota: Quota, deadline: datetime | None) -> str:
    """From a team's own quota and deadline: what is left of its grants, in words, or ""."""
    return grant_text(quota.extra_left, None if deadline == phase.closes else deadline)


def grant_text(uploads: int, closes: datetime | None) -> str:
    parts = [plural(uploads, "extra upload")] if uploads else []
    return " and ".join(parts + ([f"a deadline of {times.deadline_text(closes)}"] if closes else []))


def participation_of(session: Session, phase: Phase, team_id: int) -> Participation:
    participation = session.get(Participation, (phase.key, team_id))
    if participation is None:
        participation = Participation(phase=phase.key, team_id=team_id, extra_uploads=0)
        session.add(participation)
    return participation
