"""`scorer compare`: several submissions on one gold."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from scorer.cli.options import gold_options, resamples_option, seed_option, size_option
from scorer.cli.shared import warn
from scorer.core.gold import PRIVATE, PUBLIC, AnyGold, Gold
from scorer.output.tables import RENDERERS
from scorer.reading.files import Source, write_file
from scorer.reading.problems import InputError
from scorer.results.comparison import compare_reports, evaluate_all, input_warnings
from scorer.tasks.evaluation import Report
from scorer.tasks.packs import partial_pack_bytes, read_pack


@click.command("compare")
@click.argument("submissions", nargs=-1, required=True)
@gold_options
@click.option(
    "--format", "style", type=click.Choice([*RENDERERS, "json"]), default="table", show_default=True
)
@click.option(
    "--part",
    type=click.Choice(["all", "public", "private"]),
    default="all",
    show_default=True,
    help="The part of the gold to rank on.",
)
@click.option("--output", metavar="FILE", help="Write here instead of printing.")
@click.option("--overview", metavar="DIR", help="Fill this new folder with tables and figures for a paper.")
@resamples_option
@seed_option
@size_option
def compare_command(
    gold: Gold[Any],
    submissions: tuple[str, ...],
    style: str,
    part: str,
    output: str | None,
    overview: str | None,
    resamples: int,
    seed: int,
    max_bytes: int,
) -> None:
    """Compare submissions: rank ranges, and who is clearly ahead of whom.

    \b
    Examples:
      scorer compare --gold test.pack ours.json baseline.json --format latex
      scorer compare --gold test.pack runs/*.json --overview overview
    """
    if len(set(submissions)) < max(2, len(submissions)):
        raise click.UsageError("Name at least two submissions, each once.")
    if part != "all":
        gold = _only(gold, part)
    stems = [Path(path).stem for path in submissions]
    names = stems if len(set(stems)) == len(stems) else submissions
    reports = evaluate_all(gold, dict(zip(names, submissions, strict=True)), max_bytes)
    warn(said := input_warnings(gold, reports))
    if overview:
        _write_overview(gold, reports, overview, resamples, seed)
        if (
            not output
            and click.get_current_context().get_parameter_source("style") is ParameterSource.DEFAULT
        ):
            return
    comparison = compare_reports(gold, reports, resamples, seed, warn_of_holm=style == "json")
    warn(text for text in comparison.warnings if text not in said)
    if output:
        write_file(output, comparison.render(style) + "\n")
        click.echo(f"Comparison saved to: {output}")
    else:
        click.echo(comparison.render(style))


def _only(gold: AnyGold, part: str) -> AnyGold:
    kept = gold.usage == part.capitalize()
    if not kept.any():
        raise InputError(f"The gold has no {part} items; choose another --part")
    smaller = read_pack(Source(f"the {part} part", partial_pack_bytes(gold, kept)))
    for warning in gold.warnings:
        smaller.warn(warning)
    return smaller


def _write_overview(
    gold: Gold[Any], reports: dict[str, Report], folder: str, resamples: int, seed: int
) -> None:
    from scorer.results.overview.runs import SystemRun
    from scorer.results.overview.writing import DISCLOSURE, write_overview

    public, private = gold.usage == PUBLIC, gold.usage == PRIVATE
    has_parts = public.any() and private.any()
    write_overview(
        gold,
        [SystemRun(name, report.counts, report.predictions) for name, report in reports.items()],
        folder,
        title=gold.task.title,
        rows=private if has_parts else None,
        public_rows=public if has_parts else None,
        resamples=resamples,
        seed=seed,
    )
    part = ", ranked on the private part," if has_parts else ""
    # Standard output may carry the comparison as JSON.
    click.echo(f"Overview{part} saved to: {Path(folder, 'index.html')}\n{DISCLOSURE}", err=True)
