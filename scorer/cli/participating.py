"""`scorer validate`, which needs no gold."""

import click

from scorer.cli.options import predictions_option, size_option, split_option, task_option
from scorer.cli.shared import warn
from scorer.kinds.registry import KINDS
from scorer.reading.problems import plural
from scorer.tasks.evaluation import read_predictions
from scorer.tasks.loading import DEFAULT_TASK
from scorer.tasks.task_files import load_task


@click.command("validate")
@task_option
@click.option(
    "--input",
    "--raw_text_dir",
    "path",
    metavar="PATH",
    required=True,
    help="The test inputs: a folder of notes, a table, or for records a list of ids.",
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
    kind = KINDS[chosen.kind]
    if split_file and "split_file" not in kind.options:
        raise click.UsageError(f"--split_file is not for a {kind.noun} task.")
    inputs = kind.read_inputs(chosen, path, split_file)
    warnings = read_predictions(inputs, predictions, max_bytes, strict=True).warnings
    warn(warnings)
    items = plural(len(inputs.ids), kind.item)
    click.echo(f"{predictions} is valid for {chosen.name} ({items}, {plural(len(warnings), 'warning')}).")
