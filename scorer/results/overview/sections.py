"""A section of the overview: one table of values, shown as text or saved whole, and perhaps a figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scorer.output.tables import Strong, TextTable, csv_bytes
from scorer.results.overview.drawing import Drawing
from scorer.stats.ranks import p_value_text, range_text


class Between(NamedTuple):
    """An interval of scores, or a range of ranks. It takes two columns in a CSV file."""

    low: float
    high: float


class PValue(float):
    """Shown rounded up."""


Cell = str | int | float | Between | None


@dataclass(frozen=True)
class Section:
    """`name` names its files. With `mark_best`, the highest score of each column is set in bold."""

    name: str
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_columns: int = 1
    key_columns: int = 1
    mark_best: bool = False
    # Where the first rows say the most, a page shows only so many.
    rows_shown: int | None = None
    drawing: Drawing | None = None

    def csv(self) -> bytes:
        split = [
            any(isinstance(row[place], Between) for row in self.rows) for place in range(len(self.header))
        ]
        header = [
            heading
            for name, two in zip(self.header, split, strict=True)
            for heading in ([f"{name}: from", f"{name}: to"] if two else [name])
        ]
        rows = (
            [
                value
                for cell, two in zip(row, split, strict=True)
                for value in (cell if isinstance(cell, Between) else [cell] * (1 + two))
            ]
            for row in self.rows
        )
        return csv_bytes(header, rows)

    def table(self, decimals: int, most_columns: int) -> TextTable:
        header, rows = (
            self.header[:most_columns],
            [row[:most_columns] for row in self.rows[: self.rows_shown]],
        )
        best = [
            max((cell for cell in column if isinstance(cell, float)), default=None)
            if self.mark_best
            else None
            for column in zip(*rows, strict=True)
        ]
        texts = [[_text(cell, top, decimals) for cell, top in zip(row, best, strict=True)] for row in rows]
        note = f"{self.note} The best figure in each column is in bold." if self.mark_best else self.note
        for what, shown, every in (("rows", rows, self.rows), ("columns", header, self.header)):
            if len(shown) < len(every):
                note += f" These are the first {len(shown):,} of {len(every):,} {what}."
        return TextTable(
            self.title, header, texts, self.text_columns, self.key_columns, f"tab:{self.name}", note
        )


def _text(cell: Cell, best: float | None, decimals: int) -> str:
    if cell is None:
        return "–"
    if isinstance(cell, Between):
        whole = isinstance(cell.low, int)
        return range_text(*map(int, cell)) if whole else "–".join(f"{end:.{decimals}f}" for end in cell)
    if isinstance(cell, PValue):
        return p_value_text(cell)
    if isinstance(cell, float):
        return (Strong if cell == best else str)(f"{cell:.{decimals}f}")
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return f"{cell:,}" if isinstance(cell, int) else cell
