"""Laying a table out: long cells wrap, a wide table is cut into panels, and a long one into parts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from scorer.output.latex.floats import COLUMN_WIDTH, PAGE_WIDTH
from scorer.output.latex.text import cleaned, typeset, width, words, wrapped

# Each font size in points, with its em (small sizes are drawn wider) and how narrow its cells may get.
_SIZES = {9: (9.25, 16), 8: (8.5, 10), 7: (8.0, 8)}
_PANEL_SIZE, _PANEL_CELL = 8, 12
_WIDEST_CELL = 44
_GAP = 6
_HEIGHT = 470
# The rules of booktabs where the paper has it.
_RULE = r"\csname\ifdefined\toprule {}\else hline\fi\endcsname"


class Strong(str):
    """A cell that is set in bold."""


@dataclass(frozen=True)
class Tabular:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int
    key_columns: int

    def laid_out(self) -> tuple[list[str], bool]:
        """A `tabular` for each float, and whether they need both columns of the page."""
        cells = np.array([[*map(_cell_width, row)] for row in self.rows]).reshape(-1, len(self.header)).T
        natural = [
            min(_WIDEST_CELL, max([*own, _heading_width(heading)]) + 0.01)
            for heading, own in zip(self.header, cells.tolist(), strict=True)
        ]
        for size, (_, narrowest) in _SIZES.items():
            if _points([min(own, narrowest) for own in natural], size) > PAGE_WIDTH:
                continue
            widths = natural.copy()
            while _points(widths, size) > PAGE_WIDTH:
                # Narrow the column in which the fewest lines would wrap.
                loose = [index for index, own in enumerate(widths) if own > narrowest]
                index = min(loose, key=lambda x: cells[x][cells[x] > widths[x] - 1].sum() / widths[x] ** 2)
                widths[index] = max(narrowest, widths[index] - 1)
            parts = self._parts(list(range(len(widths))), widths, size)
            return list(parts), _points(widths, size) > COLUMN_WIDTH
        widths = [min(own, _PANEL_CELL) for own in natural]
        panels = self._panels(widths)
        return [part for panel in panels for part in self._parts(panel, widths, _PANEL_SIZE)], True

    def _panels(self, widths: list[float]) -> list[list[int]]:
        keys, others = list(range(self.key_columns)), range(self.key_columns, len(widths))
        for count in range(2, len(others) + 1):
            step = math.ceil(len(others) / count)
            panels = [[*keys, *others[start : start + step]] for start in range(0, len(others), step)]
            if all(_points([widths[x] for x in panel], _PANEL_SIZE) <= PAGE_WIDTH for panel in panels):
                return panels
        return [[*keys, index] for index in others] or [keys]

    def _parts(self, columns: list[int], widths: list[float], size: int) -> Iterator[str]:
        sides = ["l" if index < self.text_columns else "r" for index in columns]

        def line(row: Sequence[str], anchor: str) -> tuple[str, int]:
            cells = [wrapped(row[index], widths[index]) for index in columns]
            bold = [isinstance(row[index], Strong) for index in columns]
            return " & ".join(map(_cell, cells, sides, anchor * len(cells), bold)) + r" \\", max(
                map(len, cells)
            )

        header, header_lines = line(self.header, "b")
        rows = [line(row, "t") for row in self.rows]
        for part in _split([lines for _, lines in rows], max(1, _HEIGHT // (size + 2) - header_lines)):
            yield "\n".join(
                [
                    rf"\fontsize{{{size}}}{{{size + 2}}}\selectfont\setlength\tabcolsep{{{_GAP / 2:g}pt}}%",
                    rf"\begin{{tabular}}{{@{{}}{''.join(sides)}@{{}}}}",
                    _RULE.format("toprule"),
                    header,
                    _RULE.format("midrule"),
                    *(text for text, _ in rows[part]),
                    _RULE.format("bottomrule"),
                    r"\end{tabular}",
                ]
            )


def _cell_width(text: str) -> float:
    return width(cleaned(text)) * (1.15 if isinstance(text, Strong) else 1)


def _heading_width(text: str) -> float:
    """A heading wraps, into about three lines at most."""
    return max(*(width(word.strip()) for word in words(text)), width(cleaned(text)) / 2.5)


def _points(widths: list[float], size: int) -> float:
    return sum(widths) * _SIZES[size][0] + _GAP * (len(widths) - 1)


def _cell(lines: list[str], side: str, anchor: str, bold: bool) -> str:
    texts = [rf"\textbf{{{typeset(line)}}}" if bold else typeset(line) for line in lines]
    if len(texts) == 1:
        return texts[0]
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}" + r"\\".join(texts) + r"\end{tabular}"


def _split(heights: list[int], most: int) -> Iterator[slice]:
    """Runs of rows of about the same height, so that the last part is not left with one row."""
    even = sum(heights) / max(1, math.ceil(sum(heights) / most))
    start = used = 0
    for index, height in enumerate(heights):
        if used and (used >= even or used + height > most):
            yield slice(start, index)
            start, used = index, 0
        used += height
    yield slice(start, len(heights))
