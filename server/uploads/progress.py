"""How far each phase has come, for the organisers' overview."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from server import times
from server.event.deadlines import is_held, late_teams, status_of
from server.event.rules import Phase
from server.gold.versions import current_version
from server.store.models import GoldVersion, Submission


@dataclass(frozen=True)
class PhaseProgress:
    phase: Phase
    gold: GoldVersion
    status: str
    held: bool
    # The teams whose late deadline still runs.
    late: list[tuple[str, datetime]]
    uploads: int
    teams: int


def progress_of(session: Session, phase: Phase) -> PhaseProgress:
    now = times.now()
    counts = select(func.count(), func.count(Submission.team_id.distinct())).where(
        Submission.phase == phase.key
    )
    return PhaseProgress(
        phase,
        current_version(session, phase.gold),
        status_of(session, phase, now),
        is_held(session, phase),
        late_teams(session, phase, now),
        *session.execute(counts).one(),
    )


def uploads_by_team(session: Session) -> dict[int, int]:
    return dict(session.execute(select(Submission.team_id, func.count()).group_by(Submission.team_id)).all())
