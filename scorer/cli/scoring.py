"""The commands that score: evaluate and report."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from scorer.cli.options import gold_options, predictions_option, resamples_option, seed_option, size_option
from scorer.cli.shared import warn
from scorer.core.gold import Gold
from scorer.reading.files import write_file
from scorer.stats.intervals import uncertainty
from scorer.stats.resampling import RESAMPLES
from scorer.tasks.evaluation import evaluate


@click.command("evaluate")
@gold_options
@predictions_option
@click.option("--output", metavar="FILE", help="Save the report as JSON.")
@click.option("--intervals", is_flag=True, help="Add bootstrap intervals and the shuffled-groups reference.")
@resamples_option
@seed_option
@size_option
def evaluate_command(
    gold: Gold[Any],
    predictions: str,
    output: str | None,
    intervals: bool,
    resamples: int,
    seed: int,
    max_bytes: int,
) -> None:
    """Score a submission.

    \b
    Examples:
      scorer evaluate --gold_dir data --raw_text_dir raw_text --stats_csv stats.csv --predictions run.json
      scorer evaluate --task abstracts --gold test.csv --predictions run.csv --intervals
    """
    if not intervals and (resamples, seed) != (RESAMPLES, 0):
        raise click.UsageError("--resamples and --seed go with --intervals.")
    report = evaluate(gold, predictions, max_bytes=max_bytes)
    warn(report.warnings)
    fields = report.to_dict()
    # All that the official script would print comes first, in its order.
    official, *sections = report.sections()
    if split_file := click.get_current_context().params["split_file"]:
        files = fields["statistics"]
        click.echo(
            f"Filtered to {files['gold_files']} gold files and {files['prediction_files']} prediction files "
            f"based on {split_file}"
        )
    click.echo(official)
    if intervals:
        estimate = uncertainty(gold, report.counts, resamples=resamples, seed=seed)
        fields["intervals"] = asdict(estimate)
        sections.insert(-1, str(estimate))
    if output:
        write_file(output, json.dumps(fields, indent=2))
        sections.insert(0, f"Results saved to: {output}")
    click.echo("\n" + "\n\n".join(sections))


@click.command("report")
@gold_options
@predictions_option
@click.option("--output", metavar="FILE", required=True, help="The HTML file to write.")
@click.option(
    "--show_notes", is_flag=True, help="Spans: add a viewer. The file then holds patient text and gold."
)
@resamples_option
@seed_option
@size_option
def report_command(
    gold: Gold[Any],
    predictions: str,
    output: str,
    show_notes: bool,
    resamples: int,
    seed: int,
    max_bytes: int,
) -> None:
    """Explain a submission's score in one self-contained HTML file.

    \b
    Example:
      scorer report --gold test.pack --predictions run.json --output report.html
    """
    from scorer.results.report_page import report_page

    if show_notes and not gold.holds_text:
        raise click.UsageError("--show_notes is for span tasks.")
    report = evaluate(gold, predictions, max_bytes=max_bytes)
    warn(report.warnings)
    estimate = uncertainty(gold, report.counts, resamples=resamples, seed=seed)
    write_file(output, report_page(report, estimate, Path(predictions).name, show_notes), private=show_notes)
    click.echo(
        f"Report saved to: {output}" + (" (it holds patient text: do not share it)" if show_notes else "")
    )
