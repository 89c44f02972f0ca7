"""No command writes onto one of its inputs, by any path or link.

A command's output is known before it starts, so each input is compared with it as soon as it is named or
read, and the refusal comes before the work.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from scorer.reading.problems import InputError

_output: ContextVar[Path | None] = ContextVar("output", default=None)


class OutputIsInput(Exception):
    """Not an InputError, so that no reader lists it among a file's problems and carries on."""


@contextmanager
def writing_to(output: Path) -> Iterator[None]:
    """Within the block, `protect` refuses this path."""
    # A terminal or a pipe can be both read and written.
    token = _output.set(None if output.is_char_device() or output.is_fifo() else output)
    try:
        yield
    finally:
        _output.reset(token)


def protect(path: str | os.PathLike[str], what: str = "one of the inputs") -> None:
    """Stop if the command's output is this file, which need not exist yet, or lies in this folder."""
    output = _output.get()
    if output and _reaches(output, Path(path)):
        raise OutputIsInput(f"--output {output} is {what}; choose another name.")


def protect_other_files(output: Path, is_own: Callable[[Path], bool], what: str) -> None:
    """Stop unless the file at `output`, if there is one with any content, is `what` the command writes."""
    if output.is_file() and output.stat().st_size and not is_own(output):
        raise InputError(f"{output}: this file is not {what}, and would be lost; choose another name")


def _reaches(output: Path, path: Path) -> bool:
    real = Path(os.path.realpath(output))
    if not path.is_dir():
        return _same(real, path) if path.exists() else real == Path(os.path.realpath(path))
    if any(_same(place, path) for place in (real, *real.parents)):
        return True
    return real.is_file() and any(_same(real, file) for file in path.rglob("*"))


def _same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False
