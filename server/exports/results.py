"""The organisers' complete record. It holds hidden scores and contact addresses, but no gold."""

from collections.abc import Iterator
from dataclasses import astuple
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from scorer.output.tables import csv_bytes
from server.boards.across import breakdowns_of
from server.boards.entries import entry_ids
from server.boards.standings import Board, standings
from server.boards.visibility import View, view_of
from server.event.audit import audit_log
from server.event.event import Event
from server.exports.tables import board_csv, board_latex, figure_cells
from server.files.downloading import download_log
from server.gold.versions import FINAL
from server.store.models import GoldVersion, Scoring, Submission, Terms
from server.teams.accounts import all_teams

_TEAM = ["id", "name", "status", "contact", "affiliation", "registered_at", "terms_digest", "status_reason"]
_ABOUT = ["paper_url", "code_url", "outside_data"]
_DOWNLOAD = ["at", "team", "task", "name", "sha256"]
_AUDIT = ["at", "actor", "action", "detail"]


def results_export(event: Event) -> Iterator[tuple[str, bytes]]:
    rules = event.rules
    with event.database.read() as session:
        teams = all_teams(session)
        yield "teams.csv", csv_bytes(_TEAM, ([getattr(team, name) for name in _TEAM] for team in teams))
        yield (
            "audit.csv",
            csv_bytes(_AUDIT, ([getattr(act, name) for name in _AUDIT] for act in audit_log(session))),
        )
        yield "downloads.csv", csv_bytes(_DOWNLOAD, map(astuple, download_log(session)))
        for terms in session.scalars(select(Terms)):
            yield f"terms/{terms.digest}.md", terms.text.encode()
        for phase in rules.phases():
            view = view_of(session, rules, phase, organiser=True)
            boards = [standings(session, view, part) for part in view.parts]
            for board in boards:
                yield f"{phase.key}/{board.part}.csv", board_csv(board)
                yield f"{phase.key}/{board.part}.tex", board_latex(board)
            if private := view.version.private_ids:
                yield f"{phase.key}/private_ids.txt", "".join(f"{name}\n" for name in private).encode()
            yield f"{phase.key}/breakdown.csv", _breakdown_csv(session, boards)
            yield f"{phase.key}/submissions.csv", _submissions_csv(session, view)


def _breakdown_csv(session: Session, boards: list[Board]) -> bytes:
    """Each entry on a board, by subgroup and by category."""
    rows: list[list[object]] = []
    for board in boards:
        breakdowns = breakdowns_of(session, board)
        for entry in board.entries:
            if breakdown := breakdowns.get(entry.id):
                start = [entry.id, entry.team, board.part]
                rows += [[*start, *vars(group).values()] for group in breakdown.groups]
                rows += [[*start, "category", x.name, x.items, x.score] for x in breakdown.classes]
    return csv_bytes(["entry", "team", "part", "dimension", "name", "items", "score"], rows)


def _submissions_csv(session: Session, view: View) -> bytes:
    """Every upload, once for each gold that has been in force."""
    finals = set(entry_ids(session, view, FINAL).values())
    query = (
        select(Submission, Scoring, GoldVersion)
        .where(Submission.phase == view.phase.key, Scoring.submission_id == Submission.id)
        .where(GoldVersion.id == Scoring.version_id, GoldVersion.current_since.is_not(None))
        .order_by(GoldVersion.current.desc(), GoldVersion.id, Submission.id)
    )
    rows: list[dict[str, Any]] = []
    for submission, scoring, gold in session.execute(query):
        team = submission.team
        row = {"entry": submission.id, "team": team.name, "team_status": team.status}
        row |= {
            name: getattr(submission, name) for name in ("system", "description", "received_at", "digest")
        }
        row |= {"baseline": submission.baseline, "final_entry": gold.current and submission.id in finals}
        row |= {
            "gold_digest": gold.digest,
            "gold_is_current": gold.current,
            "problems": "; ".join(scoring.problems),
        }
        for part in view.parts:
            if figures := view.figures(scoring, part):
                row |= {f"{part}_{name}": value for name, value in figure_cells(figures).items()}
        rows.append(row | {name: getattr(submission, name) for name in _ABOUT})
    header = list(dict.fromkeys(name for row in rows for name in row)) or ["entry"]
    header.sort(key=lambda name: name in _ABOUT)
    return csv_bytes(header, ([row.get(name) for name in header] for row in rows))
