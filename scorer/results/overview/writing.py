"""Writing the overview's folder: tables, figures, a paper that includes them, and one page."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2

from scorer.core.counts import Mask
from scorer.core.gold import Gold
from scorer.output.latex.text import TEXT_MACROS, paragraph
from scorer.output.tables import Strong
from scorer.reading.files import StrPath, new_folder, write_file
from scorer.reading.problems import plural
from scorer.results.overview import answers, standings
from scorer.results.overview.runs import Results, SystemRun
from scorer.results.overview.sections import Section
from scorer.stats.resampling import RESAMPLES

DISCLOSURE = (
    "The overview holds no note text and no gold answer, but it says much about the gold: the size of every "
    "class and subgroup, scores in subgroups however small, and the ids of the items that most systems get "
    "wrong. Teams can infer some answers from these, and ids may identify people. Read it before you share "
    "it, and keep it back while the same test set is still in use."
)
_PAPER_COLUMNS, _PAGE_COLUMNS = 21, 103
_PREAMBLE = r"""% Compile with lualatex or xelatex; pdflatex too, if all names are in the Latin script.
\documentclass[a4paper,twocolumn]{article}
\usepackage[margin=2.5cm]{geometry}
\usepackage{booktabs,color,graphicx}
"""


def write_overview(
    gold: Gold[Any],
    runs: Sequence[SystemRun],
    folder: StrPath,
    *,
    title: str,
    note: str = "",
    rows: Mask | None = None,
    public_rows: Mask | None = None,
    decimals: int = 4,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> None:
    """Rank on `rows`, and fill a new folder. `note` joins the ranking's caption. Ties keep their order."""
    with new_folder(folder) as scratch:
        results = Results(gold, runs, rows, public_rows, resamples, seed)
        sections = list(_sections(results, note, decimals))
        part = "" if public_rows is None else " of the private part"
        items = plural(int(results.rows.sum()), gold.item)
        summary = f"{plural(len(results.teams), 'team')}, ranked on {items}{part}."
        signature = f"{gold.signature}, seed {seed}"
        included = [name for section in sections for name in _write_section(scratch, section, decimals)]
        write_file(scratch / "overview.tex", _paper(title, [summary, DISCLOSURE, signature], included))
        page = _page_template().render(
            title=title,
            summary=summary,
            disclosure=DISCLOSURE,
            signature=signature,
            sections=[(section, section.table(decimals, _PAGE_COLUMNS)) for section in sections],
            is_strong=lambda cell: isinstance(cell, Strong),
        )
        write_file(scratch / "index.html", page)


def _page_template() -> jinja2.Template:
    here = Path(__file__).parent
    loader = jinja2.FileSystemLoader([here, here.parent / "templates"])
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template("page.html")


def _sections(results: Results, note: str, decimals: int) -> Iterator[Section]:
    yield from standings.ranking(results, note)
    yield from standings.significance(results)
    yield from standings.public_and_private(results, decimals)
    yield from standings.subgroups(results)
    yield from standings.classes(results, decimals)
    if len(results.teams) > 1:
        given = answers.Answers(results)
        yield from answers.agreement(given)
        yield from answers.combined(given)
        yield from answers.hardest(given)
    yield from standings.runs(results)
    yield from standings.descriptions(results)


def _write_section(folder: Path, section: Section, decimals: int) -> list[str]:
    """Write its files, and name those that a paper includes."""
    table, figure = f"tables/{section.name}", f"figures/{section.name}"
    write_file(folder / f"{table}.csv", section.csv())
    write_file(folder / f"{table}.tex", section.table(decimals, _PAPER_COLUMNS).latex() + "\n")
    if not section.drawing:
        return [table]
    write_file(folder / f"{figure}.svg", section.drawing.svg() + "\n")
    write_file(folder / f"{figure}.tex", section.drawing.latex(f"fig:{section.name}") + "\n")
    return [table, figure]


def _paper(title: str, paragraphs: list[str], included: list[str]) -> str:
    lines = [
        _PREAMBLE + TEXT_MACROS + rf"\title{{{paragraph(title)}}}\author{{}}\date{{}}",
        r"\begin{document}\maketitle\raggedright",
        *(paragraph(text) + r"\par\medskip" for text in paragraphs),
        *(rf"\input{{{name}}}\clearpage" for name in included),
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"
