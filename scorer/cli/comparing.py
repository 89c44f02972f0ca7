"""`scorer compare`: several submissions on one gold."""

from pathlib import Path
from typing import Any

import click

from scorer.cli.options import gold_options, resamples_option, seed_option, size_option
from scorer.commandline import warn
from scorer.core.gold import Gold
from scorer.output.tables import RENDERERS
from scorer.reading.files import write_file
from scorer.stats.comparison import compare


@click.command("compare")
@click.argument("submissions", nargs=-1, required=True)
@gold_options
@click.option(
    "--format", "style", type=click.Choice([*RENDERERS, "json"]), default="table", show_default=True
)
@click.option("--output", metavar="FILE", help="Write here instead of printing.")
@resamples_option
@seed_option
@size_option
def compare_command(
    gold: Gold[Any], submissions: tuple[str, ...], style: str, output: str | None, **settings: int
) -> None:
    """Compare submissions: paired differences, corrected p-values and rank intervals.

    \b
    Example:
      scorer compare --gold test.pack ours.json baseline.json --format latex
    """
    if len(set(submissions)) < max(2, len(submissions)):
        raise click.UsageError("Name at least two submissions, each once.")
    stems = [Path(path).stem for path in submissions]
    names = stems if len(set(stems)) == len(stems) else submissions
    comparison = compare(gold, dict(zip(names, submissions, strict=True)), **settings)
    warn(comparison.warnings)
    if output:
        write_file(output, comparison.render(style) + "\n")
        click.echo(f"Comparison saved to: {output}")
    else:
        click.echo(comparison.render(style))
