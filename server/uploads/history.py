"""A team's own uploads in a phase, and what it may change about them."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from server import times
from server.boards.entries import entry_ids
from server.boards.visibility import Figures, View, view_of
from server.errors import Conflict, Forbidden, NotFound
from server.event import audit
from server.event.deadlines import check_approved, check_open, deadline_of, status_of
from server.event.event import Event
from server.event.rules import Phase, Rules
from server.gold.versions import FINAL
from server.store.models import Participation, Scoring, Submission
from server.uploads.quotas import Quota, grant_left, participation_of, quota_of

NO_SUCH_ENTRY = "There is no such entry, or it is not yours to see."


@dataclass(frozen=True)
class Record:
    submission: Submission
    # By part; empty while scores are hidden.
    figures: dict[str, Figures]
    warnings: list[str]
    problems: list[str]


@dataclass(frozen=True)
class History:
    view: View
    status: str
    deadline: datetime | None
    quota: Quota
    final_id: int | None
    chosen: bool
    # Oldest first.
    records: list[Record]

    @property
    def granted(self) -> str:
        return grant_left(self.view.phase, self.quota, self.deadline)

    @property
    def final(self) -> Submission | None:
        return next((each.submission for each in self.records if each.submission.id == self.final_id), None)

    @property
    def best_counts(self) -> bool:
        """Whether the final entry is the best on the final part, in place of the team's choice."""
        return self.view.entry_rule.final_entry == "best"


def record_of(view: View, submission: Submission, scoring: Scoring) -> Record:
    figures = {part: found for part in view.parts if (found := view.figures(scoring, part))}
    return Record(submission, figures, scoring.warnings, scoring.problems)


def history_of(session: Session, view: View, team_id: int, only: int | None = None) -> History:
    phase, now = view.phase, times.now()
    query = (
        select(Submission, Scoring)
        .where(Submission.phase == phase.key, Submission.team_id == team_id)
        .where(Scoring.submission_id == Submission.id, Scoring.version_id == view.version.id)
        .order_by(Submission.arrival, Submission.id)
    )
    rows = session.execute(query.where(Submission.id == only) if only else query)
    final_id = entry_ids(session, view, FINAL, team_id).get(team_id)
    participation = session.get(Participation, (phase.key, team_id))
    return History(
        view,
        status_of(session, phase, now, team_id),
        deadline_of(session, phase, team_id),
        quota_of(session, phase, team_id, now),
        final_id,
        bool(final_id and participation and participation.chosen_id == final_id),
        [record_of(view, submission, scoring) for submission, scoring in rows],
    )


def find_submission(session: Session, submission_id: int, owner: int | None = None) -> Submission:
    submission = session.get(Submission, submission_id)
    if submission is None or owner not in (None, submission.team_id):
        raise NotFound(NO_SUCH_ENTRY)
    return submission


def choose_final(event: Event, team_id: int, submission_id: int) -> Phase:
    rules = event.rules
    with event.database.write() as session:
        submission, view = _open_to_choice(session, rules, team_id, submission_id)
        if submission.baseline or session.get_one(Scoring, (submission.id, view.version.id)).score is None:
            raise Forbidden("A baseline, or a file that could not be scored, cannot be the final entry.")
        _set_choice(session, view.phase, submission, submission.id)
    return view.phase


def undo_choice(event: Event, team_id: int, submission_id: int) -> Phase:
    """Go back to the fallback, unless the choice has since moved to another upload."""
    rules = event.rules
    with event.database.write() as session:
        submission, view = _open_to_choice(session, rules, team_id, submission_id)
        if (chosen := participation_of(session, view.phase, team_id).chosen_id) not in (None, submission.id):
            raise Conflict(f"Your team has since chosen entry {chosen}, and that choice stays.")
        _set_choice(session, view.phase, submission, None)
    return view.phase


def _open_to_choice(
    session: Session, rules: Rules, team_id: int, submission_id: int
) -> tuple[Submission, View]:
    submission = find_submission(session, submission_id, team_id)
    view = view_of(session, rules, rules.phase_by_key(submission.phase))
    check_approved(session, team_id)
    check_open(session, view.phase, team_id, times.now())
    if view.entry_rule.final_entry == "best":
        raise Forbidden("There is nothing to choose in this phase: your best upload counts.")
    return submission, view


def _set_choice(session: Session, phase: Phase, submission: Submission, chosen: int | None) -> None:
    participation = participation_of(session, phase, submission.team_id)
    if participation.chosen_id != chosen:
        participation.chosen_id = chosen
        detail = f"entry {chosen} in {phase.key}" if chosen else f"the fallback in {phase.key}"
        audit.record(session, f"team {submission.team.name}", "choose final", detail)
