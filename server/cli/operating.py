"""The commands that serve, back up and move an event."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from scorer.cli.shared import require_extra, warn
from server.cli.options import PATH, actor, folder_argument, port_option, require_server, with_event

if TYPE_CHECKING:
    from server.event.event import Event


@click.command()
@with_event()
@port_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--workers", type=click.IntRange(1), help="Processes. By default one a core, from 2 to 4.")
@click.option(
    "--proxies",
    type=click.IntRange(0),
    default=0,
    help="How many proxies in front set X-Forwarded-For and -Proto.",
)
@click.option(
    "--trust_request_began",
    is_flag=True,
    help="Time uploads by the X-Request-Began header. Only behind a proxy that always sets it.",
)
def serve(
    event: Event, port: int, host: str, workers: int | None, proxies: int, trust_request_began: bool
) -> None:
    """Serve the site and the API.

    \b
    Example:
      leaderboard serve my-event --port 8000
    """
    from server.organising.warnings import rule_warnings
    from server.web import serving
    from server.web.app import create_app

    if trust_request_began and not proxies:
        raise click.UsageError(
            "--trust_request_began goes with --proxies: without one, teams could set the header."
        )
    rules = event.rules
    warn(rule_warnings(event, rules))
    listener = serving.listen(host, port)
    banner = f"Serving {rules.title} at {serving.address_of(listener)}"
    app = create_app(event, proxies=proxies, trust_request_began=trust_request_began)
    serving.serve(event, app, listener, workers or serving.default_workers(), lambda: click.echo(banner))


@click.command()
@folder_argument
@click.option("--output", type=PATH, metavar="ZIP", required=True, help="The archive, readable by you only.")
def backup(folder: Path, output: Path) -> None:
    """Save the event's folder and its database as one archive. The server can keep running.

    The archive holds the gold, and a span task's notes: guard it as you guard them.

    \b
    Example:
      leaderboard backup my-event --output backup.zip
    """
    require_server()
    from server.organising.backup import back_up

    click.echo("Copying a snapshot.", err=True)
    warn(back_up(folder, output))
    click.echo(f"Wrote {output}")


@click.command()
@folder_argument
@click.option(
    "--backup", "archive", type=PATH, metavar="ZIP", required=True, help="Made by `leaderboard backup`."
)
def restore(folder: Path, archive: Path) -> None:
    """Make a new event folder from a backup of either kind of database.

    \b
    Example:
      leaderboard restore restored-event --backup backup.zip
    """
    require_server()
    from server.organising import backup

    click.echo("Unpacking.", err=True)
    warn(backup.restore(archive, folder))
    click.echo(f"Restored into {folder}")


@click.command()
@with_event()
@click.option("--to", "address", metavar="URL", required=True, help="An empty PostgreSQL database.")
def move(event: Event, address: str) -> None:
    """Move an event from SQLite to PostgreSQL.

    \b
    Example:
      leaderboard move my-event --to postgresql://medtask@db.example.org/medtask
    """
    from server.organising import backup

    click.echo("Copying; uploads wait meanwhile.", err=True)
    backup.move(event, actor(), address)
    click.echo("Moved. Set MEDTASK_DATABASE_URL to that URL, start the server again, and delete event.db.")


@click.command()
@port_option
def demo(port: int) -> None:
    """Serve a filled leaderboard on synthetic data. It is deleted when you stop it.

    \b
    Example:
      leaderboard demo --port 8000
    """
    require_server()
    require_extra("baselines", "sklearn", "safetensors")
    from server.demo.running import run_demo

    run_demo(port)


COMMANDS = [serve, backup, restore, move, demo]
