"""What the kit's three commands share: flag spelling, error reporting and the hint for a missing extra."""

import io
import os
import sys
from collections import Counter
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from scorer.reading.problems import InputError
from scorer.reading.protection import OutputIsInput, protect, writing_to
from scorer.version import __version__

_PATHS = ("FILE", "DIR", "PATH", "PACK", "ZIP")
_OUTPUTS = ("output", "overview")


class KitGroup(click.Group):
    """Holds every command below it to the same rules, and turns bad input into a message."""

    def main(self, *args: Any, **settings: Any) -> Any:
        # A console or a redirect in a narrow encoding, such as cp1252, must not stop a command.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **settings)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _check_arguments(command, name, rest, ctx)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except OutputIsInput as error:
            raise click.UsageError(str(error)) from None
        except InputError as error:
            raise click.ClickException("; ".join(filter(None, [str(error), error.flags]))) from None
        except OSError as error:
            if not error.filename:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}") from None


def _check_arguments(
    command: click.Command, name: str | None, args: list[str], parent: click.Context
) -> None:
    """Refuse a second input where click would drop the first, and keep --output off every input."""
    # A resilient parse leaves every other mistake for click to report.
    context = click.Context(command, parent, name, resilient_parsing=True)
    values, rest, order = command.make_parser(context).parse_args(list(args))
    if isinstance(command, click.Group):
        if rest and (inner := command.get_command(context, rest[0])):
            _check_arguments(inner, rest[0], rest[1:], context)
        return
    for flag, times in Counter(order).items():
        if times > 1 and _names_one_input(flag):
            raise click.UsageError(f"{flag.opts[0]} takes one value, but is given {times} times.", context)
    if isinstance(output := values.pop("output", None), str):
        parent.find_root().with_resource(writing_to(Path(output)))
        for value in values.values():
            for text in value if isinstance(value, list | tuple) else [value]:
                if isinstance(text, str) and os.path.isfile(text):  # noqa: PTH113 (any text, however long)
                    protect(text)


def _names_one_input(flag: click.Parameter) -> bool:
    """Any other flag may be given again, as scripts do to override their defaults."""
    single = isinstance(flag, click.Option) and not flag.multiple
    return single and flag.metavar in _PATHS and flag.name not in _OUTPUTS


def _normalise(token: str) -> str:
    # Flags are declared with underscores, so that hyphens work too.
    return token.replace("-", "_")


def kit_group(function: Any) -> KitGroup:
    """Make a function the root of a command."""
    settings = {
        "help_option_names": ["-h", "--help"],
        "token_normalize_func": _normalise,
        "max_content_width": 110,
    }
    versioned = click.version_option(__version__, prog_name="medtask-kit")(function)
    return click.group(cls=KitGroup, context_settings=settings)(versioned)


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install line unless these top-level modules can be imported."""
    if absent := [module for module in modules if find_spec(module) is None]:
        raise InputError(
            f"This needs the `{extra}` extra ({', '.join(absent)} not found). "
            f'In the medtask-kit folder, run: pip install ".[{extra}]"'
        )


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
