"""Tables and figures as floats that fit an A4 two-column paper, and need no package."""

from collections.abc import Sequence

from scorer.output.latex.text import TEXT_MACROS, cleaned, paragraph

# In points: a little under the text and column widths of the ACL and of LaTeX's own A4 article.
PAGE_WIDTH, COLUMN_WIDTH = 448, 214
# LaTeX can hold only so many floats back at a time.
_FLOATS_HELD = 12

# Sizes here are estimates, and a paper's page may be smaller, so TeX measures each float once more.
_FIT = r"""% Written by medtask-kit, for \input. With graphicx, what is too large for the page is scaled down.
\long\def\medtaskfit#1{\sbox0{#1}\ifdefined\resizebox
  \ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi
  \ifdim\dimexpr\ht0+\dp0>.8\textheight\sbox0{\resizebox*{!}{.8\textheight}{\usebox0}}\fi
  \fi\usebox0}
"""


def floats(kind: str, bodies: Sequence[str], *, wide: bool, title: str, note: str, label: str) -> str:
    """A `table` or `figure` in one or more parts, which share a number. `label` is used as it is."""
    environment = f"{kind}*" if wide else kind
    # The list of tables is read before the macros for other scripts are defined.
    listed = paragraph(cleaned(title).encode("ascii", "ignore").decode())
    parts = []
    for index, body in enumerate(bodies):
        caption = f"{title.rstrip('.')} (continued)." if index else f"{title.rstrip('.')}. {note}"
        lines = [
            *([r"\clearpage"] if index and index % _FLOATS_HELD == 0 else []),
            rf"\begin{{{environment}}}[tp]",
            r"\centering\sloppy",
            rf"\medtaskfit{{{body}}}",
            *([rf"\addtocounter{{{kind}}}{{-1}}"] if index else []),
            rf"\caption[{{{listed}}}]{{{paragraph(caption)}}}",
            *([rf"\label{{{label}}}"] if label and not index else []),
            rf"\end{{{environment}}}",
        ]
        parts.append("\n".join(lines))
    text = "\n".join(parts)
    return _FIT + (TEXT_MACROS if r"\medtasktext" in text else "") + text
