"""Extra uploads and late deadlines for one team. Each grant, and each one taken back, is in the audit log."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy.orm import Session

from scorer.reading.problems import InputError
from server import times
from server.errors import Conflict, Forbidden
from server.event import audit
from server.event.deadlines import deadline_of, is_held
from server.event.event import Event
from server.event.rules import Phase
from server.store.models import APPROVED, Publication, Team
from server.teams.accounts import team_by_id
from server.uploads.quotas import grant_left, grant_text, participation_of, quota_of

MAX_GRANT = 10_000


@dataclass(frozen=True)
class Granted:
    message: str
    # What still keeps the team from uploading, or "".
    caution: str


def grant(
    event: Event, actor: str, team_id: int, phase: Phase, uploads: int, closes: datetime | None
) -> Granted:
    """Extra uploads add to earlier ones; a late deadline takes the place of an earlier grant's."""
    if not (uploads or closes) or not 0 <= uploads <= MAX_GRANT:
        raise InputError(f"Grant 1 to {MAX_GRANT:,} extra uploads, a late deadline, or both.")
    if closes and not phase.closes:
        raise InputError(f"{phase.key} has no deadline to extend.")
    if closes and phase.closes and closes < phase.closes:
        raise InputError(f"That is before the phase's own deadline, {times.deadline_text(phase.closes)}.")
    with event.database.write() as session:
        team = team_by_id(session, team_id)
        _check_unpublished(session, phase)
        participation = participation_of(session, phase, team_id)
        participation.extra_uploads += uploads
        participation.closes = closes or participation.closes
        detail = f"{team.name} in {phase.key}: {grant_text(uploads, closes)}"
        audit.record(session, actor, "grant", detail)
        session.flush()
        needs = "; and ".join(_needs(session, team, phase))
    return Granted(f"Granted to {detail}.", needs and f"The team still cannot upload. It needs {needs}.")


def take_back(event: Event, actor: str, team_id: int, phase: Phase, seen: str | None = None) -> str:
    """End the late deadline and the unused extra uploads. `seen` is the grant as a page showed it."""
    with event.database.write() as session:
        team = team_by_id(session, team_id)
        _check_unpublished(session, phase)
        quota = quota_of(session, phase, team_id, times.now())
        if not (granted := grant_left(phase, quota, deadline_of(session, phase, team_id))):
            raise Conflict(f"{team.name} has no grant left in {phase.key}.")
        if seen not in (None, granted):
            raise Conflict(f"The grant has changed, and is now {granted}. Nothing was taken back.")
        participation = participation_of(session, phase, team_id)
        participation.extra_uploads -= quota.extra_left
        participation.closes = None
        detail = f"{team.name} in {phase.key}: {granted}"
        audit.record(session, actor, "take back grant", detail)
    return f"Taken back from {detail}. The uploads that it has made still count."


def _check_unpublished(session: Session, phase: Phase) -> None:
    if session.get(Publication, phase.key):
        raise Forbidden(f"{phase.key} is published, so it takes no more uploads.")


def _needs(session: Session, team: Team, phase: Phase) -> Iterator[str]:
    now = times.now()
    if team.status != APPROVED:
        yield f"to be approved, as it is {team.status}"
    if is_held(session, phase):
        yield "the phase to be reopened, as it has been closed since its results were unpublished"
    if phase.opens and not phase.has_begun(now):
        yield f"to wait until the phase opens on {times.deadline_text(phase.opens)}"
    if (closes := deadline_of(session, phase, team.id)) and closes < now:
        yield f"a later deadline, as its own passed on {times.deadline_text(closes)}"
    if (quota := quota_of(session, phase, team.id, now)).left == 0:
        wait = f" until {times.utc_text(quota.resets_at)}" if quota.resets_at else ""
        yield f"extra uploads, as it has none left{wait}"
