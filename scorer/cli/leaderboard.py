"""The commands that talk to a leaderboard."""

from pathlib import Path

import click

from scorer.cli.options import predictions_option
from scorer.cli.shared import warn
from scorer.client.downloads import size_text
from scorer.reading.files import read_submission
from scorer.reading.problems import InputError
from scorer.tasks.loading import DEFAULT_TASK

_server_option = click.option(
    "--server", metavar="URL", required=True, envvar="MEDTASK_SERVER", show_envvar=True
)
_token_option = click.option(
    "--token", required=True, envvar="MEDTASK_TOKEN", show_envvar=True, help="Your team's token."
)
_task_option = click.option(
    "--task", metavar="NAME", default=DEFAULT_TASK, show_default=True, help="The task on the board."
)


@click.command("submit")
@_server_option
@_token_option
@_task_option
@predictions_option
@click.option("--phase", metavar="NAME", help="Needed only while several phases are open.")
@click.option("--system", help="A name for the system.")
@click.option("--description", help="How it works.")
def submit_command(server: str, token: str, task: str, predictions: str, **fields: str | None) -> None:
    """Upload a submission to a leaderboard. Sending the same file again costs no quota.

    A --system or --description that comes with the same file replaces the earlier one.

    If the predictions are a folder, its .ann files are sent as a zip, and nothing else in it is.

    \b
    Example:
      MEDTASK_TOKEN=... scorer submit --server https://task.example.org --predictions run.json
    """
    from scorer.client.leaderboard import TaskClient, receipt_lines

    given = {name: value for name, value in fields.items() if value}
    is_new, receipt = TaskClient(server, token, task).submit(read_submission(predictions), given)
    warn(receipt.get("warnings", []))
    click.echo("\n".join(receipt_lines(is_new, receipt)))


@click.command("download")
@_server_option
@_token_option
@_task_option
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--output",
    "folder",
    type=click.Path(path_type=Path),
    metavar="DIR",
    default=".",
    help="By default this folder.",
)
@click.option("--list", "only_list", is_flag=True, help="List the files, and download nothing.")
@click.option("--overwrite", is_flag=True, help="Replace a file of the same name that has other content.")
def download_command(
    server: str, token: str, task: str, names: tuple[str, ...], folder: Path, only_list: bool, overwrite: bool
) -> None:
    """Download a task's data from a leaderboard, and check each file's SHA-256.

    Without names it takes every file that your team may have. Files that you already have are skipped.

    \b
    Example:
      MEDTASK_TOKEN=... scorer download --server https://task.example.org --task medexact --output data
    """
    from scorer.client.leaderboard import TaskClient

    client = TaskClient(server, token, task)
    listed = {file.name: file for file in client.files()}
    if unknown := [name for name in names if name not in listed]:
        raise InputError(
            f"No such file: {', '.join(unknown)}. {task} has: {', '.join(listed) or 'none yet'}."
        )
    if not listed:
        click.echo(f"{task} has no files yet. Those of a phase appear when it opens.")
    in_the_way = []
    for file in (listed[name] for name in names or listed):
        path, details = folder / file.name, f"({size_text(file.size)}, SHA-256 {file.sha256})"
        if only_list:
            click.echo(f"{file.name} {details}")
        elif file.is_at(path):
            click.echo(f"Already have {path} {details}")
        elif path.exists() and not overwrite:
            in_the_way.append(
                f"{path}: differs from the leaderboard's file; move it away, or add --overwrite"
            )
        else:
            client.download(file, path)
            click.echo(f"Saved {path} {details}")
    if in_the_way:
        raise InputError(in_the_way)
