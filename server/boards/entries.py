"""Which of a team's uploads stands for it. Each is an index look-up per team, however many it has made."""

from sqlalchemy import ColumnElement, and_, select
from sqlalchemy.orm import Session, aliased

from server.boards.visibility import View
from server.gold.versions import FINAL
from server.store.models import Participation, Scoring, Submission

FALLBACK_RULES = {
    "live": "the upload with the best public score (the earliest of equals)",
    # The best would tell a team which of its hidden scores is highest.
    "blind": "the latest upload",
}


def entry_ids(session: Session, view: View, part: str, team_id: int | None = None) -> dict[int, int]:
    """By team, the submission that is ranked on this part."""
    teams = Participation.phase == view.phase.key
    if team_id is not None:
        teams &= Participation.team_id == team_id
    if view.entry_rule.scores == "blind":
        return _latest(session, view, teams) | _chosen(session, view, teams)
    return _best(session, view, teams) | (_chosen(session, view, teams) if part == FINAL else {})


def _competes(view: View) -> ColumnElement[bool]:
    return and_(
        Scoring.submission_id == Submission.id,
        Scoring.version_id == view.version.id,
        Scoring.score.is_not(None),
        ~Submission.baseline,
    )


def _chosen(session: Session, view: View, teams: ColumnElement[bool]) -> dict[int, int]:
    query = select(Participation.team_id, Submission.id)
    rows = session.execute(query.where(teams, Participation.chosen_id == Submission.id, _competes(view)))
    return dict(rows.all())


def _latest(session: Session, view: View, teams: ColumnElement[bool]) -> dict[int, int]:
    latest = (
        select(Submission.id)
        .where(
            Submission.phase == view.phase.key, Submission.team_id == Participation.team_id, _competes(view)
        )
        .order_by(Submission.received_at.desc(), Submission.id.desc())
        .limit(1)
    )
    rows = session.execute(select(Participation.team_id, latest.scalar_subquery()).where(teams)).all()
    return {team: found for team, found in rows if found}


def _best(session: Session, view: View, teams: ColumnElement[bool]) -> dict[int, int]:
    # Scores are compared as shown. Otherwise a change of entry would reveal a gain too small to be shown.
    decimals = view.entry_rule.decimals
    own = Scoring.phase == view.phase.key, Scoring.team_id == Participation.team_id
    top = select(Scoring.score).where(*own, _competes(view)).order_by(Scoring.score.desc()).limit(1)
    tops = select(Participation.team_id, top.scalar_subquery().label("score")).where(teams)
    floor = tops.cte().prefix_with("MATERIALIZED")
    near = aliased(Scoring)
    candidates = (
        select(near.team_id, near.score, Submission.received_at, Submission.id)
        .where(near.version_id == view.version.id, near.phase == view.phase.key)
        .where(near.team_id == floor.c.team_id, near.score >= floor.c.score - 10.0**-decimals)
        .where(Submission.id == near.submission_id, ~Submission.baseline)
    )
    rows = session.execute(candidates).all()
    worst_first = sorted(rows, key=lambda row: (-round(row.score, decimals), *row[2:]), reverse=True)
    return {row.team_id: row.id for row in worst_first}
