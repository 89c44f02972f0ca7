"""What a visitor sees of a phase, rebuilt only after something has changed."""

from sqlalchemy.orm import Session

from server.boards.across import Facets, board_facets
from server.boards.standings import Board, standings
from server.boards.statistics import refresh_in_background
from server.boards.visibility import view_of
from server.event.deadlines import featured_phase
from server.event.event import Event
from server.event.rules import Phase, Rules


def public_board(event: Event, phase: Phase, part: str | None = None) -> Board:
    def build() -> Board:
        rules = event.rules
        with event.database.read() as session:
            return _board(session, rules, phase, part)

    board = event.cached(("board", phase.key, part), build)
    # This takes up the work of a killed process, and corrects a board that an earlier release published.
    if board.awaits_statistics:
        refresh_in_background(event)
    return board


def public_facets(event: Event, phase: Phase, part: str | None) -> tuple[Board, Facets]:
    """A board with its subgroups and classes, all read at one moment."""

    def build() -> tuple[Board, Facets]:
        rules = event.rules
        with event.database.read() as session:
            board = _board(session, rules, phase, part)
            return board, board_facets(session, board)

    return event.cached(("facets", phase.key, part), build)


def leading_board(boards: dict[str, Board], statuses: dict[str, str]) -> Board:
    """Of one task's boards, that for the home page. Results give way to a later test, but not to practice."""
    published = [name for name, status in statuses.items() if status == "published"]
    if not published:
        return boards[featured_phase(statuses)]
    # Whatever its name, a phase on a gold whose results are out is practice.
    decided = {boards[name].view.version.signature for name in published}
    begun = {name: boards[name].view for name, status in statuses.items() if status != "upcoming"}
    tests = [name for name, view in begun.items() if view.is_test and view.version.signature not in decided]
    return boards[max([*published, *tests], key=list(statuses).index)]


def _board(session: Session, rules: Rules, phase: Phase, part: str | None) -> Board:
    return standings(session, view_of(session, rules, rules.phase_by_key(phase.key)), part)
