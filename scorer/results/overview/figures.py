"""The overview's figures."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from scorer.core.counts import Floats, Ints
from scorer.output.latex.floats import COLUMN_WIDTH, PAGE_WIDTH
from scorer.output.latex.text import cleaned, width
from scorer.results.overview.drawing import Drawing
from scorer.results.overview.runs import Placing, Results

# So many lines of readable text fill a page.
_MOST_LINES = 64
_LINE, _TOP, _RANKS, _NAME_EMS, _EM = 7.6, 24, 16, 15, 8
_INK, _GRID, _TEAL, _ORANGE, _BLANK = "1c2427", "d5dada", "0f766e", "f0a875", "ffffff"
_SHADES = ("eef6f4", "c9e5e0", "97ccc4", "5aa9a0", "23807a", "0b4f4c")


def ranking_figure(results: Results) -> Drawing:
    lines, ranks = results.placings[:_MOST_LINES], results.statistics.ranks
    note = (
        "Left: each score with its own 95% interval. Right: each rank with its rank range. "
        "Intervals that overlap may still hide a clear lead, so compare teams by the ranges."
    )
    height = _TOP + _LINE * len(lines) + 2
    drawing = Drawing("Scores and rank ranges", note + _cut(results.placings), PAGE_WIDTH, height)
    left = _names(drawing, lines) + 12
    room = PAGE_WIDTH - left - 40
    ticks = _round_ticks(min(x.interval.low for x in lines), max(x.interval.high for x in lines))
    last = max([2, *(ranks.range(x.key)[1] for x in lines if x.rank)])
    score_at = _axis(drawing, results.scheme.score_title, ticks, left, 0.6 * room)
    rank_at = _axis(drawing, "Rank", _rank_ticks(last), left + 0.6 * room + 30, 0.4 * room)
    for place, line in enumerate(lines):
        y = _TOP + _LINE * (place + 0.5)
        marks = [np.interp([line.interval.low, line.scores.score, line.interval.high], *score_at)]
        if line.rank:
            best, worst = ranks.range(line.key)
            marks.append(np.interp([best, line.rank, worst], *rank_at))
        for low, middle, high in marks:
            drawing.box(low, y - 0.8, high - low, 1.6, _SHADES[3] if line.rank else _ORANGE)
            drawing.dot(middle, y, 3, _INK)
    return drawing


def significance_figure(results: Results) -> Drawing:
    leads = results.statistics.ranks.leads
    note = "Each cell compares the team of its row with the team whose rank heads its column."
    legend = {_TEAL: "clearly ahead", _GRID: "not told apart", _ORANGE: "clearly behind"}
    return _map("Who is clearly ahead of whom", note, results.teams, 1 - leads.astype(int) + leads.T, legend)


def agreement_figure(results: Results, agreement: Floats) -> Drawing:
    shown = agreement[:_MOST_LINES, :_MOST_LINES]
    pairs = shown[np.triu_indices(len(shown), 1)]
    lowest = min(99, math.floor(100 * pairs.min()))
    step = max(1, math.ceil((100 * pairs.max() - lowest) / len(_SHADES)))
    bands = np.minimum((100 * shown - lowest) // step, len(_SHADES) - 1).astype(int)
    starts = range(lowest, 101, step)
    legend = {shade: f"{start}%+" for shade, start in zip(_SHADES, starts, strict=False)}
    note = (
        "The darker a cell, the more the team of its row answers like the team whose rank heads its column."
    )
    return _map("Agreement between systems", note, results.teams, bands, legend)


def shake_up_figure(public: Sequence[int], private: Sequence[int]) -> Drawing:
    note = "Each dot is a team. Teams above the diagonal did better on the private part than on the public."
    left, side = 22, COLUMN_WIDTH - 32
    drawing = Drawing("Public against private rank", note, COLUMN_WIDTH, _TOP + side + 4)
    ticks = _rank_ticks(max(2, len(private)))
    across = _axis(drawing, "Public rank (across) and private rank (down)", ticks, left, side)
    down = across[0], (_TOP, _TOP + side)
    for tick in ticks:
        y = float(np.interp(tick, *down))
        drawing.box(left, y - 0.2, side, 0.4, _GRID)
        drawing.text(left - 5, y, str(tick), "end")
    for step in range(0, side + 1, 2):
        drawing.dot(left + step, _TOP + step, 1, _SHADES[2])
    for x, y in zip(np.interp(public, *across), np.interp(private, *down), strict=True):
        drawing.dot(x, y, 4, _TEAL)
    return drawing


def _map(title: str, note: str, teams: Sequence[Placing], cells: Ints, legend: dict[str, str]) -> Drawing:
    """`cells` holds, for each pair of teams, the place of its colour in the legend."""
    lines, colours = teams[:_MOST_LINES], list(legend)
    drawing = Drawing(title, note + _cut(teams), PAGE_WIDTH, _TOP + _LINE * len(lines) + 2)
    left = _names(drawing, lines)
    step = min(14, (PAGE_WIDTH - left - 4) / len(lines))
    x = 2.0
    for colour, meaning in legend.items():
        drawing.box(x, 2, 6, 6, colour)
        drawing.text(x + 8, 5, meaning)
        x += 14 + width(meaning) * _EM
    drawing.width = min(PAGE_WIDTH, math.ceil(max(x, left + step * len(lines) + 4)))
    for row, line in enumerate(lines):
        if step > 10 or row == 0 or row % 5 == 4:
            drawing.text(left + step * (row + 0.5), _TOP - 5, str(line.rank), "middle")
        x = left
        for colour, run in groupby(_BLANK if row == y else colours[cells[row, y]] for y in range(len(lines))):
            length = step * len(list(run))
            drawing.box(x, _TOP + _LINE * row, length, _LINE - 0.6, colour)
            x += length
    return drawing


def _names(drawing: Drawing, lines: Sequence[Placing]) -> float:
    """Write each line's rank and name, and say where the room beside them begins."""
    names = [_shortened(line.name) for line in lines]
    for place, (line, name) in enumerate(zip(lines, names, strict=True)):
        drawing.text(_RANKS - 4, _TOP + _LINE * (place + 0.5), str(line.rank or ""), "end")
        drawing.text(_RANKS, _TOP + _LINE * (place + 0.5), name)
    return _RANKS + _EM * max(map(width, names)) + 6


def _shortened(name: str) -> str:
    """Without its middle, since names often differ only at their ends."""
    short = name = cleaned(name)
    kept = min(len(name) // 2, 2 * _NAME_EMS)
    while width(short) > _NAME_EMS:
        kept -= 1
        short = f"{name[:kept]}…{name[-kept:]}"
    return short


def _axis(
    drawing: Drawing, title: str, ticks: Sequence[float], left: float, length: float
) -> tuple[tuple[float, float], tuple[float, float]]:
    """Draw an axis along the top, with its grid. The result is what `np.interp` needs to place a value."""
    scale = (ticks[0], ticks[-1]), (left, left + length)
    drawing.text(left + length / 2, 5, title, "middle")
    for tick, x in zip(ticks, np.interp(ticks, *scale), strict=True):
        drawing.text(x, _TOP - 7, f"{tick:g}", "middle")
        drawing.box(x - 0.2, _TOP - 2, 0.4, drawing.height - _TOP, _GRID)
    return scale


def _round_step(span: float) -> float:
    power = 10.0 ** math.floor(math.log10(span / 5))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= span / 5)


def _round_ticks(low: float, high: float) -> list[float]:
    step = _round_step(max(high - low, 1e-3))
    first = math.floor(low / step)
    return [round(step * count, 6) for count in range(first, max(first + 1, math.ceil(high / step)) + 1)]


def _rank_ticks(last: int) -> list[int]:
    step = max(1, round(_round_step(last)))
    return [1, *(tick for tick in range(step, last, step) if 1 < tick <= last - step / 2), last]


def _cut(lines: Sequence[Placing]) -> str:
    if len(lines) <= _MOST_LINES:
        return ""
    return f" Only the first {_MOST_LINES} of {len(lines):,} are drawn."
