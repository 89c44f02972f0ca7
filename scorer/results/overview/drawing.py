"""Figures of boxes, dots and text, written as SVG and as LaTeX's own `picture`.

A picture needs no plotting library here, and no converter or shell escape there. Its text is set in the
paper's fonts, so that names in any script appear as they do in the tables.
"""

from dataclasses import dataclass, field
from html import escape

from scorer.output.latex.floats import COLUMN_WIDTH, floats
from scorer.output.latex.text import cleaned, typeset

FONT_SIZE = 7
_SIDES = {"start": "l", "middle": "", "end": "r"}


@dataclass
class Drawing:
    """Lengths are in points, from the top left. Colours are six hexadecimal digits."""

    title: str
    note: str
    width: float
    height: float
    _svg: list[str] = field(default_factory=list)
    _latex: list[str] = field(default_factory=list)

    def box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        size = f'width="{width:.2f}" height="{height:.2f}"'
        self._svg.append(f'<rect x="{x:.2f}" y="{y:.2f}" {size} fill="#{colour}"/>')
        self._put(x, y + height, rf"{_colour(colour)}\rule{{{width:.2f}pt}}{{{height:.2f}pt}}")

    def dot(self, x: float, y: float, diameter: float, colour: str) -> None:
        self._svg.append(f'<circle cx="{x:.2f}" cy="{y:.2f}" r="{diameter / 2:g}" fill="#{colour}"/>')
        self._put(x, y, rf"{_colour(colour)}\circle*{{{diameter:g}}}")

    def text(self, x: float, y: float, text: str, anchor: str = "start") -> None:
        """`y` is the middle of the line, and `x` its `start`, `middle` or `end`."""
        baseline = y + FONT_SIZE / 3
        place = f'x="{x:.2f}" y="{baseline:.2f}" text-anchor="{anchor}"'
        self._svg.append(f"<text {place}>{escape(cleaned(text))}</text>")
        self._put(x, baseline, rf"\makebox(0,0)[{_SIDES[anchor]}b]{{\smash{{{typeset(text)}}}}}")

    def svg(self) -> str:
        width, height = f"{self.width:g}", f"{self.height:g}"
        size = f'width="{width}pt" height="{height}pt" viewBox="0 0 {width} {height}"'
        font = f'font-family="Helvetica, Arial, sans-serif" font-size="{FONT_SIZE}"'
        opening = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {font}>'
        paper = f'<title>{escape(self.title)}</title><rect width="100%" height="100%" fill="#fff"/>'
        return "\n".join([opening, paper, *self._svg, "</svg>"])

    def latex(self, label: str) -> str:
        opening = rf"\fontsize{{{FONT_SIZE}}}{{{FONT_SIZE}}}\selectfont\setlength\unitlength{{1pt}}%"
        picture = [
            opening,
            rf"\begin{{picture}}({self.width:g},{self.height:g})",
            *self._latex,
            r"\end{picture}",
        ]
        wide = self.width > COLUMN_WIDTH
        figure = floats(
            "figure", ["\n".join(picture)], wide=wide, title=self.title, note=self.note, label=label
        )
        return f"% Needs the package color or xcolor.\n{figure}"

    def _put(self, x: float, y: float, content: str) -> None:
        self._latex.append(rf"\put({x:.2f},{self.height - y:.2f}){{{content}}}")


def _colour(digits: str) -> str:
    return rf"\color[rgb]{{{','.join(f'{part / 255:.2f}' for part in bytes.fromhex(digits))}}}"
