"""What organisers do to teams, entries and phases, from a page or a command. Each act is in the audit log.

After an act that changes who is on a board, the caller has the published statistics refreshed.
"""

from sqlalchemy.orm import Session

from server import text, times
from server.errors import Conflict, Forbidden
from server.event import audit
from server.event.deadlines import is_held, status_of
from server.event.event import Event
from server.event.rules import Phase
from server.store.models import APPROVED, DISQUALIFIED, PENDING, REJECTED, WITHDRAWN, HeldPhase, Team
from server.teams.accounts import give_name, issue_token, team_by_id
from server.uploads.history import find_submission


def approve(event: Event, actor: str, team_id: int, seen: str | None = None) -> str:
    """Approve a team, or reinstate one that was taken out. `seen` is its status as a page showed it."""
    with event.database.write() as session:
        team = _team_as_seen(session, team_id, seen, APPROVED)
        was, team.status, team.status_reason = team.status, APPROVED, ""
        if was == APPROVED:
            return f"{team.name} is already approved."
        if was in (PENDING, REJECTED):
            audit.record(session, actor, "approve", team.name)
            return f"Approved {team.name}."
        audit.record(session, actor, "reinstate", f"{team.name}: was {was}, and is approved again")
        return f"Reinstated {team.name}. Its entries are back on the boards."


def reject(event: Event, actor: str, team_id: int, reason: str, seen: str | None = None) -> str:
    name = _take_out(event, actor, team_id, "reject", REJECTED, reason, seen)
    return f"Rejected {name}. It gets no data and cannot upload, unless you approve it later."


def disqualify(event: Event, actor: str, team_id: int, reason: str, seen: str | None = None) -> str:
    name = _take_out(event, actor, team_id, "disqualify", DISQUALIFIED, reason, seen)
    return f"Disqualified {name}. It is off every board, and nothing is deleted."


def withdraw(event: Event, actor: str, team_id: int, reason: str, seen: str | None = None) -> str:
    name = _take_out(event, actor, team_id, "withdraw", WITHDRAWN, reason, seen)
    return f"{name} has withdrawn. It is off every board, and nothing is deleted."


def rename(event: Event, actor: str, team_id: int, name: str) -> str:
    with event.database.write() as session:
        team = team_by_id(session, team_id)
        old = team.name
        give_name(session, team, name)
        if team.name == old:
            return f"The team is already named {old}."
        audit.record(session, actor, "rename", f"{old} to {team.name}")
    return f"Renamed {old} to {team.name}. Its token and its entries stay."


def reissue_token(event: Event, actor: str, team_id: int, secret: str | None = None) -> str:
    with event.database.write() as session:
        team = team_by_id(session, team_id)
        audit.record(session, actor, "reissue token", team.name)
        return issue_token(team, secret)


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
        if submission.baseline != baseline:
            submission.baseline = baseline
            detail = f"entry {submission.id} of {submission.team.name} in {submission.phase}"
            audit.record(session, actor, "mark baseline" if baseline else "unmark baseline", detail)


def _take_out(
    event: Event, actor: str, team_id: int, action: str, status: str, reason: str, seen: str | None
) -> str:
    reason = text.line(reason, "reason")
    with event.database.write() as session:
        team = _team_as_seen(session, team_id, seen, status)
        if status == REJECTED and team.status not in (PENDING, REJECTED):
            raise Forbidden(f"{team.name} is {team.status}, and only a waiting team can be rejected.")
        if team.status != status or reason not in ("", team.status_reason):
            team.status, team.status_reason = status, reason
            audit.record(session, actor, action, f"{team.name}: {reason}" if reason else team.name)
    return team.name


def _team_as_seen(session: Session, team_id: int, seen: str | None, wanted: str) -> Team:
    """A stale page must not undo what a colleague has decided since."""
    team = team_by_id(session, team_id)
    if seen and team.status not in (seen, wanted):
        raise Conflict(
            f"{team.name} is now {team.status}, which your page did not show. Nothing was changed."
        )
    return team
