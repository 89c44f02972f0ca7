"""What the commands share."""

import functools
import getpass
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from scorer.cli.shared import require_extra
from scorer.output.tables import TextTable
from server.times import parse_time

Command = Callable[..., None]
PATH = click.Path(path_type=Path)

folder_argument = click.argument("folder", metavar="EVENT", type=PATH)
pack_option = click.option(
    "--gold", "pack", metavar="PACK", type=PATH, required=True, help="A pack, made by `scorer pack`."
)
phase_option = click.option("--phase", metavar="NAME", help="Needed if the task has several.")
allow_gold_option = click.option(
    "--allow_gold", is_flag=True, help="Go ahead even if a released file holds these answers."
)
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one."
)


class Time(click.ParamType):
    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        try:
            return parse_time(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


def require_server() -> None:
    require_extra(
        "server",
        "alembic",
        "apiflask",
        "flask",
        "flask_wtf",
        "markdown_it",
        "pydantic",
        "sqlalchemy",
        "tomlkit",
    )


def actor() -> str:
    """Who the audit log says ran a command."""
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):
        return "command line"


def with_event(*, check: bool = True) -> Callable[[Command], Command]:
    """Give a command the EVENT argument, and call it with the open event."""

    def decorate(command: Command) -> Command:
        @folder_argument
        @functools.wraps(command)
        def opened(folder: Path, **options: Any) -> None:
            require_server()
            from server.event.event import Event
            from server.event.folder import protect_event

            if output := options.get("output"):
                protect_event(folder, Path(output))
            event = Event.open(folder, check=check)
            with closing(event.database):
                command(event, **options)

        return opened

    return decorate


def split_options(command: Command) -> Command:
    """Give a command the ways to choose a private part, and call it with the choice as `split`."""

    @click.option(
        "--private_file", type=PATH, metavar="FILE", help="The ids of the private part, one a line."
    )
    @click.option(
        "--private_share",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        metavar="SHARE",
        help="Or: make this share of the patients private.",
    )
    @click.option(
        "--seed",
        type=int,
        help="For --private_share; keep it secret. By default a secret one of this gold's own.",
    )
    @click.option("--no_private", is_flag=True, help="Or: make every item public, as for a practice phase.")
    @functools.wraps(command)
    def chosen(
        *args: object,
        private_file: Path | None,
        private_share: float | None,
        seed: int | None,
        no_private: bool,
        **rest: object,
    ) -> None:
        from server.gold.private_part import SplitChoice

        if private_file and private_share:
            raise click.UsageError("Give --private_file or --private_share, not both.")
        if no_private and (private_file or private_share):
            raise click.UsageError("Give --no_private or a private part, not both.")
        if seed is not None and not private_share:
            raise click.UsageError("--seed goes with --private_share.")
        command(*args, split=SplitChoice(private_file, private_share, seed, no_private), **rest)

    return chosen


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    click.echo(TextTable(title, header, cells, text_columns=len(header)).terminal().lstrip("\n"))
