"""Tables for people: in the terminal, Markdown, LaTeX or a spreadsheet."""

import csv
import io
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from scorer.output.escaping import markdown_text, spreadsheet_text
from scorer.output.latex.floats import floats
from scorer.output.latex.tabular import Strong, Tabular


@dataclass(frozen=True)
class TextTable:
    """All of it is plain text. The first `text_columns` are aligned left, the rest right.

    `note` explains the table. In LaTeX it follows the title in the caption, `label` is for `\\ref`, and
    the first `key_columns` are repeated if the table must be cut into panels.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    key_columns: int = 1
    label: str = ""
    note: str = ""

    def _alignments(self, left: str, right: str) -> list[str]:
        return [left if index < self.text_columns else right for index in range(len(self.header))]

    def terminal(self) -> str:
        from rich import box
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for index, name in enumerate(self.header):
            table.add_column(Text(name), justify="left" if index < self.text_columns else "right")
        for row in self.rows:
            table.add_row(*map(Text, row))
        buffer = io.StringIO()
        # Wide enough that no name or figure is ever cut short.
        Console(file=buffer, width=10_000, color_system=None).print(table)
        return "\n".join(
            [self.title, *map(str.rstrip, buffer.getvalue().splitlines()), *textwrap.wrap(self.note, 100)]
        )

    def markdown(self) -> str:
        header, *rows = ([*map(_markdown_cell, row)] for row in [self.header, *self.rows])
        lines = ["| " + " | ".join(row) + " |" for row in [header, self._alignments(":--", "--:"), *rows]]
        return "\n".join(
            [markdown_text(self.title), "", *lines, *(["", markdown_text(self.note)] if self.note else [])]
        )

    def latex(self) -> str:
        bodies, wide = Tabular(self.header, self.rows, self.text_columns, self.key_columns).laid_out()
        return floats("table", bodies, wide=wide, title=self.title, note=self.note, label=self.label)


def _markdown_cell(text: str) -> str:
    return f"**{markdown_text(text)}**" if isinstance(text, Strong) else markdown_text(text)


RENDERERS: dict[str, Callable[[TextTable], str]] = {
    "table": TextTable.terminal,
    "markdown": TextTable.markdown,
    "latex": TextTable.latex,
}


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    # Text is always quoted: a spreadsheet that splits at semicolons must not find a formula after one.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    if all(name.isidentifier() for name in header):
        text.write(",".join(header) + "\n")
    else:
        writer.writerow(map(_csv_cell, header))
    writer.writerows(map(_csv_cell, row) for row in rows)
    # Without the mark, Excel misreads Arabic names.
    return text.getvalue().encode("utf-8-sig")


def _csv_cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return spreadsheet_text(value) if isinstance(value, str) else value
