"""The commands that score."""

import json
from typing import Any

import click

from scorer.cli.options import gold_options, predictions_option, size_option
from scorer.commandline import warn
from scorer.evaluation import evaluate
from scorer.files import write_file
from scorer.gold import Gold


@click.command("evaluate")
@gold_options
@predictions_option
@click.option("--output", metavar="FILE", help="Save the report as JSON.")
@size_option
def evaluate_command(gold: Gold[Any], predictions: str, output: str | None, max_bytes: int) -> None:
    """Score a submission."""
    report = evaluate(gold, predictions, max_bytes=max_bytes)
    warn(report.warnings)
    click.echo(report)
    if output:
        write_file(output, json.dumps(report.to_dict(), indent=2))
