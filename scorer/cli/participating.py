"""The commands that need no gold: validate and submit."""

from typing import Any

import click

from scorer.cli.options import predictions_option, size_option, split_option, task_option
from scorer.commandline import warn
from scorer.evaluation import read_predictions
from scorer.files import Source
from scorer.gold import Inputs
from scorer.labels.rows import read_examples
from scorer.labels.submission import LabelInputs
from scorer.loading import DEFAULT_TASK
from scorer.problems import plural
from scorer.spans.notes import read_notes, read_split
from scorer.spans.submission import SpanInputs
from scorer.task import load_task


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


@click.command("submit")
@click.option("--server", metavar="URL", required=True, envvar="MEDTASK_SERVER", show_envvar=True)
@click.option("--token", required=True, envvar="MEDTASK_TOKEN", show_envvar=True, help="Your team's token.")
@click.option(
    "--task", metavar="NAME", default=DEFAULT_TASK, show_default=True, help="The task on the board."
)
@predictions_option
@click.option("--phase", metavar="NAME", help="Needed only while several phases are open.")
@click.option("--system", help="A name for the system.")
@click.option("--description", help="How it works.")
def submit_command(server: str, token: str, task: str, predictions: str, **fields: str | None) -> None:
    """Upload a submission to a leaderboard. Sending the same file again costs no quota.

    \b
    Example:
      MEDTASK_TOKEN=... scorer submit --server https://task.example.org --predictions run.json
    """
    from scorer.client import receipt_lines, submit

    given = {name: value for name, value in fields.items() if value}
    is_new, receipt = submit(server, token, task, Source.read(predictions), given)
    warn(receipt.get("warnings", []))
    click.echo("\n".join(receipt_lines(is_new, receipt)))
