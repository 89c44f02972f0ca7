"""What a visitor sees of a phase, rebuilt only after something has changed."""

from server.boards.standings import Board, standings
from server.boards.statistics import refresh_in_background
from server.boards.visibility import view_of
from server.event.event import Event
from server.event.rules import Phase


def public_board(event: Event, phase: Phase, part: str | None = None) -> Board:
    def build() -> Board:
        rules = event.rules
        with event.database.read() as session:
            return standings(session, view_of(session, rules, rules.phase_by_key(phase.key)), part)

    board = event.cached(("board", phase.key, part), build)
    # This is how the work of a killed process is taken up, and how a board of an earlier release is corrected.
    if board.awaits_statistics:
        refresh_in_background(event)
    return board
