"""One upload's page. It is the receipt for its team, and public only while it stands on a board."""

from apiflask import APIBlueprint
from flask import abort, make_response, render_template
from sqlalchemy.orm import Session

from server.boards.across import facets_of
from server.boards.public import public_board
from server.boards.standings import entry_on_board, present_entry
from server.boards.visibility import View, view_of
from server.errors import NotFound
from server.event.rules import Rules
from server.store.models import Scoring, Submission
from server.uploads.history import NO_SUCH_ENTRY, find_submission, history_of
from server.web.context import event, viewing_team_id

routes = APIBlueprint("entry", __name__, url_prefix="/entries/<id:number>", enable_openapi=False)


@routes.get("")
def show(number: int) -> str:
    rules, team_id = event().rules, viewing_team_id()
    with event().database.read() as session:
        submission = find_submission(session, number)
        view = view_for(session, rules, submission)
        own = submission.team_id == team_id
        parts = [part for part in view.parts if own or entry_on_board(session, view, part, submission)]
        context = entry_context(session, view, submission, parts, insider=own) if own or parts else None
    if context is None:
        abort(make_response(_replaced(view, number), 404))
    boards = {part: public_board(event(), view.phase, part) for part in parts}
    places = {
        part: (board, entry)
        for part, board in boards.items()
        for entry in board.entries
        if entry.id == number and board.view.version.id == view.version.id
    }
    return render_template("entry.html", places=places, **context)


def _replaced(view: View, number: int) -> str:
    """A link from a board that has moved on leads to the team's present entry."""
    board = public_board(event(), view.phase)
    with event().database.read() as session:
        entry = present_entry(session, board, number)
    if not entry:
        raise NotFound(NO_SUCH_ENTRY)
    return render_template("entry_replaced.html", phase=view.phase, number=number, entry=entry)


def view_for(session: Session, rules: Rules, submission: Submission, *, organiser: bool = False) -> View:
    try:
        return view_of(session, rules, rules.phase_by_key(submission.phase), organiser=organiser)
    except NotFound:
        raise NotFound(NO_SUCH_ENTRY) from None


def entry_context(
    session: Session, view: View, submission: Submission, parts: list[str], *, insider: bool
) -> dict[str, object]:
    """An insider, its team or an organiser, also sees the receipt."""
    scoring = session.get_one(Scoring, (submission.id, view.version.id))
    figures = {part: found for part in parts if (found := view.figures(scoring, part))}
    return {
        "view": view,
        "submission": submission,
        "team": submission.team,
        "figures": figures,
        "facets": facets_of({part: each for part in figures if (each := view.breakdown(scoring, part))}),
        "history": history_of(session, view, submission.team_id, only=submission.id) if insider else None,
    }
