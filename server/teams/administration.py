"""What organisers do to teams and entries, from a page or a command. Each act goes into the audit log."""

from datetime import datetime

from sqlalchemy.orm import Session

from scorer.reading.problems import InputError, plural
from server import text, times
from server.boards.publication import refresh_statistics
from server.errors import Forbidden, NotFound
from server.event import audit
from server.event.event import Event
from server.event.rules import Phase
from server.store.models import APPROVED, DISQUALIFIED, HeldPhase, Publication, Team
from server.teams.accounts import issue_token
from server.uploads.deadlines import is_held, status_of
from server.uploads.history import find_submission
from server.uploads.quotas import participation_of

MAX_GRANT = 10_000


def team_by_id(session: Session, team_id: int) -> Team:
    if not (team := session.get(Team, team_id)):
        raise NotFound("No such team.")
    return team


def approve(event: Event, actor: str, team_id: int) -> None:
    """This also undoes a disqualification."""
    with event.database.write() as session:
        team = team_by_id(session, team_id)
        team.status = APPROVED
        audit.record(session, actor, "approve", team.name)
    refresh_statistics(event)


def disqualify(event: Event, actor: str, team_id: int, reason: str) -> None:
    reason = text.line(reason, "reason")
    with event.database.write() as session:
        team = team_by_id(session, team_id)
        team.status = DISQUALIFIED
        audit.record(session, actor, "disqualify", f"{team.name}: {reason}" if reason else team.name)
    refresh_statistics(event)


def reissue_token(event: Event, actor: str, team_id: int) -> str:
    with event.database.write() as session:
        team = team_by_id(session, team_id)
        audit.record(session, actor, "reissue token", team.name)
        return issue_token(team)


def grant(event: Event, actor: str, team_id: int, phase: Phase, uploads: int, closes: datetime | None) -> str:
    """Extra uploads add to earlier ones; a late deadline takes the place of an earlier grant's."""
    if not (uploads or closes) or not 0 <= uploads <= MAX_GRANT:
        raise InputError(f"Grant 1 to {MAX_GRANT:,} extra uploads, a late deadline, or both.")
    if closes and not phase.closes:
        raise InputError(f"{phase.key} has no deadline to extend.")
    if closes and phase.closes and closes < phase.closes:
        raise InputError(f"That is before the phase's own deadline, {times.deadline_text(phase.closes)}.")
    with event.database.write() as session:
        team = team_by_id(session, team_id)
        if session.get(Publication, phase.key):
            raise Forbidden(f"{phase.key} is published, so it takes no more uploads.")
        participation = participation_of(session, phase, team_id)
        participation.extra_uploads += uploads
        participation.closes = closes or participation.closes
        granted = [plural(uploads, "extra upload")] if uploads else []
        granted += [f"a deadline of {times.deadline_text(closes)}"] if closes else []
        detail = f"{team.name} in {phase.key}: {' and '.join(granted)}"
        audit.record(session, actor, "grant", detail)
    return detail


def reopen(event: Event, actor: str, phase: Phase) -> str:
    """After its results were unpublished, let a phase follow its deadlines again. Says what that means."""
    with event.database.write() as session:
        if not is_held(session, phase):
            raise Forbidden(f"{phase.key} is not held closed: only unpublishing its results does that.")
        session.delete(session.get_one(HeldPhase, phase.key))
        audit.record(session, actor, "reopen", phase.key)
        if status_of(session, phase, times.now()) == "open":
            return f"{phase.key} takes uploads again."
    return f"{phase.key} follows its dates again. To take uploads, change them or grant a late deadline."


def mark_baseline(event: Event, actor: str, submission_id: int, baseline: bool) -> None:
    with event.database.write() as session:
        submission = find_submission(session, submission_id)
        submission.baseline = baseline
        detail = f"entry {submission.id} of {submission.team.name} in {submission.phase}"
        audit.record(session, actor, "mark baseline" if baseline else "unmark baseline", detail)
    refresh_statistics(event)
