"""`scorer validate` and `scorer align`, which need no gold."""

import click

from scorer.cli.options import predictions_option, size_option, split_option, task_option
from scorer.cli.shared import warn
from scorer.core.alignment import REPEATS
from scorer.kinds.registry import KINDS
from scorer.kinds.spans.submission import span_submission
from scorer.reading.files import write_file
from scorer.reading.problems import plural
from scorer.tasks.aligning import align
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


@click.command("align")
@task_option
@click.option("--input", "--raw_text_dir", "path", metavar="DIR", required=True, help="The folder of notes.")
@split_option
@click.option(
    "--answers",
    metavar="FILE",
    required=True,
    help="JSON, JSON Lines or a table, with an id and an answer for each note.",
)
@click.option(
    "--repeats",
    type=click.Choice(REPEATS),
    default=REPEATS[0],
    show_default=True,
    help="A quote that the note repeats takes the next free place in the answer's order, or all its places.",
)
@click.option("--output", metavar="FILE", required=True, help="The submission to write.")
@size_option
def align_command(
    task: str | None,
    path: str,
    split_file: str | None,
    answers: str,
    repeats: str,
    output: str,
    max_bytes: int,
) -> None:
    """Turn a language model's answers into a span submission, and count what has no place in the notes.

    \b
    An answer is a JSON list of quotes, or a copy of the note with tags:
      [{"text": "aspirin", "label": "Drug related"}]
      Started <drug_related>aspirin</drug_related> for <span label="3">chest pain</span>.

    \b
    Example:
      scorer align --input raw_text --answers answers.jsonl --output run.json
    """
    aligned = align(path, answers, task=task, split_file=split_file, repeats=repeats, max_bytes=max_bytes)
    write_file(output, span_submission(aligned.predictions))
    warn(aligned.warnings)
    click.echo(f"{aligned}\nSubmission saved to {output}")
