"""Which of a team's uploads stands for it on a board."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, and_, func, select
from sqlalchemy.orm import Session, aliased

from server.boards.visibility import View
from server.gold.versions import FINAL
from server.store.models import Participation, Scoring, Submission

# Scores that agree to this many decimals differ only by the order of floating-point sums.
EXACT = 12


def entry_ids(session: Session, view: View, part: str, team_id: int | None = None) -> dict[int, int]:
    """By team, the submission that is ranked on this part."""
    rule, teams = view.entry_rule, Participation.phase == view.phase.key
    if team_id is not None:
        teams &= Participation.team_id == team_id
    if rule.scores == "live" and part != FINAL:
        return _best_public(session, view, teams)
    if rule.final_entry == "best":
        # Which run is best follows from the final results, so it is hidden for as long as they are.
        return _best_final(session, view, teams) if FINAL in view.parts else {}
    # In a blind phase, falling back on the best would tell a team which of its hidden scores is highest.
    fallback = _latest if rule.scores == "blind" else _best_public
    return fallback(session, view, teams) | _chosen(session, view, teams)


def run_counts(session: Session, view: View) -> dict[int, int]:
    """By team, how many of its uploads could be its entry."""
    query = select(Submission.team_id, func.count()).where(
        Submission.phase == view.phase.key, _competes(view)
    )
    return dict(session.execute(query.group_by(Submission.team_id)).all())


def led_its_team(session: Session, view: View, submission: Submission) -> bool:
    """Whether a live board has shown this upload, as the best of its team's until then."""
    if view.entry_rule.scores != "live":
        return False
    runs = select(Submission.team_id, Scoring.score, Submission.arrival, Submission.id).where(
        Submission.phase == view.phase.key,
        Submission.team_id == submission.team_id,
        Submission.id <= submission.id,
        _competes(view),
    )
    return submission.id in _highest(session.execute(runs).all(), view.entry_rule.decimals).values()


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
        .order_by(Submission.arrival.desc(), Submission.id.desc())
        .limit(1)
    )
    rows = session.execute(select(Participation.team_id, latest.scalar_subquery()).where(teams)).all()
    return {team: found for team, found in rows if found}


def _best_public(session: Session, view: View, teams: ColumnElement[bool]) -> dict[int, int]:
    """A live board is rebuilt at each upload, so this is an index look-up a team, however many it made."""
    # Scores are compared as shown. Otherwise a change of entry would reveal a gain too small to be shown.
    decimals = view.entry_rule.decimals
    own = Scoring.phase == view.phase.key, Scoring.team_id == Participation.team_id
    top = select(Scoring.score).where(*own, _competes(view)).order_by(Scoring.score.desc()).limit(1)
    tops = select(Participation.team_id, top.scalar_subquery().label("score")).where(teams)
    floor = tops.cte().prefix_with("MATERIALIZED")
    near = aliased(Scoring)
    candidates = (
        select(near.team_id, near.score, Submission.arrival, Submission.id)
        .where(near.version_id == view.version.id, near.phase == view.phase.key)
        .where(near.team_id == floor.c.team_id, near.score >= floor.c.score - 10.0**-decimals)
        .where(Submission.id == near.submission_id, ~Submission.baseline)
    )
    return _highest(session.execute(candidates).all(), decimals)


def _best_final(session: Session, view: View, teams: ColumnElement[bool]) -> dict[int, int]:
    score = Scoring.summary[(FINAL, "score")].as_float().label("score")
    runs = select(Submission.team_id, score, Submission.arrival, Submission.id).where(
        teams, Submission.phase == view.phase.key, Submission.team_id == Participation.team_id
    )
    return _highest(session.execute(runs.where(_competes(view))).all(), EXACT)


def _highest(runs: Sequence[Any], decimals: int) -> dict[int, int]:
    """Each team's run with the highest score, and the earliest of equals."""
    worst_first = sorted(
        runs, key=lambda run: (-round(run.score, decimals), run.arrival, run.id), reverse=True
    )
    return {run.team_id: run.id for run in worst_first}
