"""`scorer validate`, which needs no gold."""

from typing import Any

import click

from scorer.cli.options import predictions_option, size_option, split_option, task_option
from scorer.commandline import warn
from scorer.core.gold import Inputs
from scorer.core.task import load_task
from scorer.evaluation import read_predictions
from scorer.kinds.labels.rows import read_examples
from scorer.kinds.labels.submission import LabelInputs
from scorer.kinds.spans.notes import read_notes, read_split
from scorer.kinds.spans.submission import SpanInputs
from scorer.loading import DEFAULT_TASK
from scorer.reading.problems import plural


@click.command("validate")
@task_option
@click.option(
    "--input",
    "--raw_text_dir",
    "path",
    metavar="PATH",
    required=True,
    help="The test notes' folder, or table.",
)
@split_option
@predictions_option
@size_option
def validate_command(
    task: str | None, path: str, split_file: str | None, predictions: str, max_bytes: int
) -> None:
    """Check a submission against the test inputs, as the leaderboard will. No gold is needed.

    \b
    Examples:
      scorer validate --input raw_text --split_file test.txt --predictions run.json
      scorer validate --task abjadmed --input test.csv --predictions run.csv
    """
    chosen = load_task(task or DEFAULT_TASK)
    inputs: Inputs[Any]
    if chosen.kind == "spans":
        split = read_split(split_file) if split_file else None
        inputs = SpanInputs(chosen, read_notes(path, split), split)
    elif split_file:
        raise click.UsageError("--split_file is for span tasks.")
    else:
        inputs = LabelInputs(chosen, read_examples(path, chosen, labelled=False).ids)
    warnings = read_predictions(inputs, predictions, max_bytes).warnings
    warn(warnings)
    items = plural(len(inputs.ids), "note" if chosen.kind == "spans" else "row")
    click.echo(f"{predictions} is valid for {chosen.name} ({items}, {plural(len(warnings), 'warning')}).")
