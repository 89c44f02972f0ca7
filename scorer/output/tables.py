"""Tables for people: in the terminal, Markdown or LaTeX."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scorer.output.escaping import latex_text, markdown_text


@dataclass(frozen=True)
class TextTable:
    """The first `text_columns` are aligned left, the rest right."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    key_columns: int = 1
    label: str = ""
    note: str = ""

    def _alignments(self, left: str, right: str) -> list[str]:
        return [left if place < self.text_columns else right for place in range(len(self.header))]

    def terminal(self) -> str:
        from rich import box
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for place, name in enumerate(self.header):
            table.add_column(Text(name), justify="left" if place < self.text_columns else "right")
        for row in self.rows:
            table.add_row(*map(Text, row))
        buffer = io.StringIO()
        # Wide enough that no name or figure is ever cut short.
        Console(file=buffer, width=10_000, color_system=None).print(table)
        return "\n".join([self.title, *map(str.rstrip, buffer.getvalue().splitlines())])

    def markdown(self) -> str:
        header, *rows = ([*map(markdown_text, row)] for row in [self.header, *self.rows])
        lines = ["| " + " | ".join(row) + " |" for row in [header, self._alignments(":--", "--:"), *rows]]
        return "\n".join([markdown_text(self.title), "", *lines])

    def latex(self) -> str:
        header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in [self.header, *self.rows])
        opening = [
            r"\begin{table}",
            r"\centering",
            rf"\begin{{tabular}}{{{''.join(self._alignments('l', 'r'))}}}",
        ]
        closing = [r"\end{tabular}", rf"\caption{{{latex_text(self.title)}}}", r"\end{table}"]
        return "\n".join([*opening, r"\hline", header, r"\hline", *rows, r"\hline", *closing])


RENDERERS: dict[str, Callable[[TextTable], str]] = {
    "table": TextTable.terminal,
    "markdown": TextTable.markdown,
    "latex": TextTable.latex,
}
