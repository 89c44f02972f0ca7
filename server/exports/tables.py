"""A board as CSV and as LaTeX. Each holds what the board's view allows, and no more."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from scorer.output.escaping import latex_text, spreadsheet_text
from server.boards.standings import ALPHA, Board, Entry
from server.boards.visibility import Figures, GroupFigure

_STATISTICS = ["low", "high", "best_rank", "worst_rank", "p_next", "tied_with_next", "shuffled_worst_group"]


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    # Text is always quoted: a spreadsheet that splits at semicolons must not find a formula after one.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    text.write(",".join(header) + "\n")
    writer.writerows([_cell(value) for value in row] for row in rows)
    # Without the mark, Excel misreads Arabic names.
    return text.getvalue().encode("utf-8-sig")


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return spreadsheet_text(value) if isinstance(value, str) else value


def figure_cells(figures: Figures) -> dict[str, Any]:
    worst = figures.worst_group
    group = {f"worst_group_{name}": value for name, value in vars(worst).items()} if worst else {}
    return {"score": figures.score, **figures.metrics, **group}


def board_csv(board: Board) -> bytes:
    figures = list(figure_cells(board.entries[0].figures)) if board.entries else ["score"]
    header = ["rank", "team", "system", "baseline", *figures, *(_STATISTICS if board.resampling else [])]
    rows = (
        [
            *(entry.rank, entry.team, entry.system, entry.baseline),
            *figure_cells(entry.figures).values(),
            *(_statistics(entry) if board.resampling else []),
            *(entry.id, entry.received_at, board.part),
        ]
        for entry in board.entries
    )
    return csv_bytes([*header, "entry", "received_at", "part"], rows)


def _statistics(entry: Entry) -> list[object]:
    none = (None, None)
    tests = [entry.p_next, entry.tied_with_next, entry.shuffled_worst_group]
    return [*(entry.interval or none), *(entry.rank_range or none), *tests]


def board_latex(board: Board) -> bytes:
    view = board.view
    header = ["Rank", "Team", "System", board.score_title]
    header += [r"95\% interval", "Rank range"] if board.resampling else []
    header += [*board.columns.values(), *(["Worst group"] if board.has_groups else [])]
    part = (
        ""
        if not view.version.private_items
        else " (private part)"
        if board.part == "final"
        else " (public part)"
    )
    caption = latex_text(
        f"{view.rules.task(view.phase.task).title}: {view.phase.title}{part}. {board.tie_rule}"
    )
    if board.resampling:
        caption += (
            f" Intervals are from {board.resampling['resamples']:,} bootstrap resamples of patients."
            rf" $\dagger$: not distinguishable from the next team"
            f" (permutation test, Holm-corrected, $p > {ALPHA}$)."
        )
    lines = [
        r"% Needs \usepackage{booktabs}. Names outside the Latin script need XeLaTeX or LuaLaTeX.",
        r"\begin{table*}",
        r"\centering\small",
        rf"\begin{{tabular}}{{rll{'c' * (len(header) - 3)}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *(" & ".join(_latex_cells(board, entry)) + r" \\" for entry in board.entries),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\caption{{{caption}}}",
        r"\end{table*}",
    ]
    return "\n".join([*lines, ""]).encode()


def _latex_cells(board: Board, entry: Entry) -> list[str]:
    def number(value: float) -> str:
        return f"{value:.{board.view.rules.decimals}f}"

    def group(worst: GroupFigure) -> str:
        return "--" if worst.score is None else f"{number(worst.score)} ({latex_text(worst.name or '')})"

    figures = entry.figures
    team = latex_text(entry.team) + (r" \textit{(baseline)}" if entry.baseline else "")
    score = number(figures.score) + (r"$^\dagger$" if entry.tied_with_next else "")
    cells = [str(entry.rank or "--"), team, latex_text(entry.system), score]
    if entry.interval:
        ranks = "--".join(map(str, dict.fromkeys(entry.rank_range or ["--"])))
        cells += ["--".join(map(number, entry.interval)), ranks]
    cells += [number(figures.metrics[name]) for name in board.columns]
    return cells + ([group(figures.worst_group)] if figures.worst_group else [])
