"""A board as CSV and as LaTeX. Each holds what the board's view allows, and no more."""

from itertools import chain
from typing import Any

from scorer.output.tables import Strong, TextTable, csv_bytes
from scorer.stats.ranks import explanation, range_text
from server.boards.across import Facet, Facets, best_of, metric_facets, order_on
from server.boards.feedback import FED_BACK
from server.boards.standings import Board, Standing
from server.boards.visibility import Figures, View
from server.gold.versions import FINAL

BEST_IS_FLATTERED = (
    "The best of several uploads is flattered by luck, and the more so the more uploads a team made. "
    "The intervals and rank ranges do not allow for that choice."
)


def figure_cells(figures: Figures) -> dict[str, Any]:
    worst = figures.worst_group
    group = {f"worst_group_{name}": value for name, value in vars(worst).items()} if worst else {}
    return {"score": figures.score, **figures.metrics, **group}


def board_csv(board: Board) -> bytes:
    rows = [_csv_cells(board, entry) for entry in board.entries]
    header = list(dict.fromkeys(chain(*rows))) or ["rank", "team", "system", "baseline", "score"]
    return csv_bytes(header, ([row.get(name) for name in header] for row in rows))


def _csv_cells(board: Board, entry: Standing) -> dict[str, object]:
    cells: dict[str, object] = {"rank": entry.rank, "team": entry.team, "system": entry.system}
    cells |= {"baseline": entry.baseline, **figure_cells(entry.figures)}
    if board.resampling:
        cells["low"], cells["high"] = entry.interval or (None, None)
        cells["best_rank"], cells["worst_rank"] = entry.rank_range or (None, None)
        cells |= {"tier": entry.tier, "shuffled_worst_group": entry.shuffled_worst_group}
    return cells | {
        "best_of": entry.best_of,
        "entry": entry.id,
        "received_at": entry.received_at,
        "part": board.part,
    }


def facets_csv(board: Board, facets: list[Facet]) -> bytes:
    """A row for each entry in each subgroup or category, with its rank there."""
    header = ["dimension", "name", "items", "rank", "team", "system", "baseline", "score", "entry"]
    rows = (
        [*_facet_cells(facet), rank, each.team, each.system, each.baseline, facet.scores[each.id], each.id]
        for facet in facets
        for rank, each in order_on(board, facet)
    )
    return csv_bytes(header, rows)


def comparison_csv(board: Board, facets: Facets, first: Standing, second: Standing) -> bytes:
    def figures(facet: Facet) -> list[float | None]:
        a, b = facet.scores.get(first.id), facet.scores.get(second.id)
        return [a, b, None if a is None or b is None else board.view.rounded(a - b)]

    rows = [["overall", facet.name, None, *figures(facet)] for facet in metric_facets(board)]
    rows += [[*_facet_cells(facet), *figures(facet)] for facet in (*facets.groups, *facets.classes)]
    return csv_bytes(["dimension", "name", "items", first.name, second.name, "difference"], rows)


def _facet_cells(facet: Facet) -> list[str | float | None]:
    return [facet.dimension or "category", facet.name, facet.items]


def rank_range_text(entry: Standing) -> str:
    return range_text(*entry.rank_range) if entry.rank_range else "–"


def board_latex(board: Board) -> bytes:
    digits = f".{board.view.rules.decimals}f"

    def column(facet: Facet) -> list[str]:
        best = best_of(board, facet)
        cells = [facet.name]
        for entry in board.entries:
            score = facet.scores.get(entry.id)
            text = "–" if score is None else format(score, digits)
            cells.append(Strong(text) if best is not None and score == best and entry.rank else text)
        return cells

    score, *others = map(column, metric_facets(board))
    columns = [
        ["Rank", *(str(entry.rank or "–") for entry in board.entries)],
        ["Team", *(f"{entry.team} (baseline)" if entry.baseline else entry.team for entry in board.entries)],
    ]
    if any(entry.system for entry in board.entries):
        columns.append(["System", *(entry.system for entry in board.entries)])
    text_columns = len(columns)
    columns.append(score)
    if board.resampling:
        intervals = ("–".join(format(end, digits) for end in each.interval or ()) for each in board.entries)
        columns.append(["95% interval", *intervals])
    if board.ranks:
        columns.append(["Rank range", *map(rank_range_text, board.entries)])
    header, *rows = zip(*columns, *others, strict=True)
    label = f"tab:{board.view.phase.task}-{board.view.phase.name}-{board.part}"
    table = TextTable(
        _title(board),
        header,
        rows,
        text_columns=text_columns,
        key_columns=2,
        label=label,
        note=_legend(board),
    )
    return f"{table.latex()}\n".encode()


def _title(board: Board) -> str:
    view = board.view
    part = " (private part)" if board.part == FINAL else " (public part)"
    name = f"{view.rules.task(view.phase.task).title}: {view.phase.title}"
    return name + part if view.version.private_items else name


def _legend(board: Board) -> str:
    view, sentences = board.view, [board.tie_rule]
    if board.ranks:
        sentences.append(explanation(view.scheme.unit))
    if board.part == FINAL:
        sentences.append(best_run_note(view))
    if board.fed_back:
        sentences.append(FED_BACK)
    return " ".join(filter(None, sentences))


def best_run_note(view: View) -> str:
    return f"{view.entry_rule.text} {BEST_IS_FLATTERED}" if view.entry_rule.final_entry == "best" else ""
