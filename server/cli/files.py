"""The commands that release data to teams."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from scorer.client.downloads import byte_progress, size_text
from scorer.reading.problems import InputError
from server.cli.options import PATH, actor, print_table, with_event

if TYPE_CHECKING:
    from server.event.event import Event


@click.group()
def file() -> None:
    """Release data files to approved teams.

    \b
    Example:
      leaderboard file add my-event train.zip --task medexact
    """


@file.command()
@with_event()
@click.argument("path", type=PATH)
@click.option("--task", metavar="NAME", required=True, help="The task whose data this is.")
@click.option("--phase", metavar="NAME", help="Hold it back until this phase opens, if it has not yet.")
@click.option("--name", help="What teams see it called. By default its own name.")
@click.option("--allow_gold", is_flag=True, help="Add it even if it holds gold, as a practice set may.")
@click.option("--allow_unchecked", is_flag=True, help="Add it even if it cannot be checked for gold.")
def add(event: Event, path: Path, task: str, phase: str | None, name: str | None, **allowed: bool) -> None:
    """Copy a file into the event, for approved teams to download.

    \b
    Example:
      leaderboard file add my-event train.zip --task medexact
      leaderboard file add my-event test-notes.zip --task medexact --phase test
    """
    from server.files.releasing import NewFile, add_file, availability, describe_file
    from server.files.screening import HoldsGold, Unchecked

    if path.is_dir():
        raise InputError(f"{path} is a folder; zip it, and add the zip")
    with path.open("rb") as content, byte_progress(path.name, path.stat().st_size) as advance:
        try:
            added = add_file(
                event, actor(), NewFile(task, phase or None, name or path.name, content, **allowed), advance
            )
        except HoldsGold as error:
            raise InputError(f"{error} If you mean that, add --allow_gold.") from None
        except Unchecked as error:
            raise InputError(f"{error} If you know that it holds none, add --allow_unchecked.") from None
    click.echo(
        f"Added {describe_file(added)}.\nApproved teams can download it {availability(event.rules, added)}."
    )


@file.command("list")
@with_event()
def list_files(event: Event) -> None:
    """List the files, and how many teams have downloaded each.

    \b
    Example:
      leaderboard file list my-event
    """
    from server.files.downloading import teams_served
    from server.files.releasing import all_files, availability, place_of

    rules = event.rules
    with event.database.read() as session:
        files, teams = all_files(session), teams_served(session)
    rows = [
        [
            each.name,
            place_of(each),
            size_text(each.size),
            availability(rules, each),
            teams.get((each.task, each.name, each.sha256), 0),
            each.sha256,
        ]
        for each in files
    ]
    print_table(["File", "For", "Size", "Available", "Teams", "SHA-256"], rows)


@file.command()
@with_event()
@click.argument("name")
@click.option("--task", metavar="NAME", help="Needed if several tasks have a file of this name.")
def remove(event: Event, name: str, task: str | None) -> None:
    """Take a file away. The log of its downloads stays.

    \b
    Example:
      leaderboard file remove my-event train.zip --task medexact
    """
    from server.files.releasing import find_file, place_of, remove_file

    with event.database.read() as session:
        found = find_file(session, task, name)
    remove_file(event, actor(), found.key)
    click.echo(f"Removed {found.name} from {place_of(found)}.")


@file.command()
@with_event()
def log(event: Event) -> None:
    """List every download.

    \b
    Example:
      leaderboard file log my-event
    """
    from server.files.downloading import download_log
    from server.times import utc_text

    with event.database.read() as session:
        entries = download_log(session)
    rows = [[utc_text(each.at), each.team, each.task, each.name, each.sha256[:12]] for each in entries]
    print_table(["When", "Team", "Task", "File", "SHA-256"], rows)


COMMANDS = [file]
