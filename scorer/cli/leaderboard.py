"""The commands that talk to a leaderboard."""

import click

from scorer.cli.options import predictions_option
from scorer.commandline import warn
from scorer.loading import DEFAULT_TASK
from scorer.reading.files import Source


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
