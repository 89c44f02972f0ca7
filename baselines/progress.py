"""Progress on standard error: a bar in a terminal, and a line now and then in a log file."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

T = TypeVar("T")

_SECONDS_BETWEEN_LINES = 30
_console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
_showing = ContextVar("showing", default=False)


def is_main_process() -> bool:
    """Under `torchrun`, only the first process writes or speaks."""
    return os.environ.get("RANK", "0") == "0"


def say(message: str) -> None:
    if is_main_process():
        _console.print(message)


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yields the function to call after each piece of work. Work inside other work shows nothing."""
    if _showing.get() or not is_main_process():
        yield lambda: None
        return
    columns = TextColumn(title, markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=_console, transient=True, disable=not _console.is_terminal)
    task = bar.add_task(title, total=total, completed=done)
    started = last_line = time.monotonic()
    count = 0

    def advance() -> None:
        nonlocal count, last_line
        count += 1
        bar.advance(task)
        if bar.disable and (now := time.monotonic()) - last_line > _SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - started) / count * (total - done - count)))
            say(f"{title}: {done + count:,}/{total:,}, {left} left")
            last_line = now

    token = _showing.set(True)
    try:
        with bar:
            yield advance
    finally:
        _showing.reset(token)


def tracked(items: Sequence[T], title: str) -> Iterator[T]:
    with progress(title, len(items)) as advance:
        for item in items:
            yield item
            advance()
