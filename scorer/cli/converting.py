"""`scorer convert`: from files as they are published to a task's folder."""

from pathlib import Path

import click

from scorer.cli.options import seed_option
from scorer.commandline import warn
from scorer.core.task import load_task
from scorer.reading.problems import InputError


@click.command("convert")
@click.option("--input", "folder", metavar="DIR", required=True, help="A folder of brat .txt and .ann files.")
@click.option("--output", metavar="DIR", required=True, help="The new task folder.")
@click.option("--name", help="The task's name. By default, the output folder's.")
@click.option(
    "--task", metavar="NAME|TOML", help="Keep this task's label ids, instead of numbering the types."
)
@seed_option
def convert_command(folder: str, output: str, name: str | None, task: str | None, seed: int) -> None:
    """Turn brat standoff annotations into a span task: gold, notes, splits and task.toml.

    \b
    Example:
      scorer convert --input annotated --output my-task
    """
    from scorer.kinds.spans.brat import convert_brat

    known = load_task(task) if task else None
    if known and known.kind != "spans":
        raise InputError(f"{known.name} is a label task; brat files make a span task")
    summary, warnings = convert_brat(
        folder, output, name or (known or Path(output).resolve()).name, known, seed
    )
    warn(warnings)
    click.echo(f"Converted {summary}. Use it with --task {Path(output) / 'task.toml'}")
