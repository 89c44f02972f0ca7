"""What the kit's three commands share: flag spelling, error reporting and the hint for a missing extra."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from scorer.reading.problems import InputError
from scorer.version import __version__

_GOLD_FOLDERS = ("gold", "gold_dir", "raw_text_dir")


class KitGroup(click.Group):
    """Turns bad input, or a path that cannot be used, into a message and exit status 1."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if not error.filename:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}") from None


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


def protect_inputs() -> None:
    """Refuse an --output that would overwrite a file named by another option, or one of the gold's."""
    options = dict(click.get_current_context().params)
    output = options.pop("output", None)
    if output and Path(output).is_file():
        values = [x for value in options.values() for x in (value if isinstance(value, tuple) else [value])]
        values += [Path(folder, Path(output).name) for name in _GOLD_FOLDERS if (folder := options.get(name))]
        if any(
            isinstance(x, str | Path) and x and Path(x).resolve() == Path(output).resolve() for x in values
        ):
            raise click.UsageError(f"--output {output} is one of the inputs; choose another name.")


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
