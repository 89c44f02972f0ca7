"""How bad input is reported: every problem at once, and never a word of a note."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Real
from typing import TypeVar

from scorer.reading.numbers import plain

T = TypeVar("T")

SHOWN_PROBLEMS = 20
_NUMBER_LIKE = re.compile(r"[+-]?\d{1,6}([.,]\d{1,3})?|\d\.\d+e[+-]\d\d|(?i:nan|-?inf|#?n/?a|null|none|tbd)")
_NAME_LIKE = re.compile(r"[\w.-]{1,40}")
_ID_LIKE = re.compile(rf"(?=.*\d)[\w./\\:+-]{{1,64}}|{_NUMBER_LIKE.pattern}")


class InputError(ValueError):
    """Input that cannot be used. `problems` holds up to 20 of `total`, with some of every kind."""

    def __init__(self, problems: str | Sequence[str], total: int | None = None, *, flags: str = "") -> None:
        """`flags` is advice that makes sense on the command line only, and not on a page."""
        self.flags = flags
        self.problems = [problems] if isinstance(problems, str) else list(problems)
        self.total = total or len(self.problems)
        super().__init__(self.problems, self.total)

    def __str__(self) -> str:
        unlisted = self.total - len(self.problems)
        rest = [f"... and {unlisted:,} more ({self.total:,} problems in all)"] if unlisted else []
        return "\n".join(self.problems + rest)


class LimitError(InputError):
    """The file is too large to be read, whatever its format."""


def if_readable(reading: Iterator[T]) -> list[T]:
    """What a reader yields before it refuses the file, for a caller that tries one format after another."""
    found = []
    try:
        for each in reading:
            found.append(each)
    except LimitError:
        raise
    except InputError:
        pass
    return found


@dataclass
class _Repeats:
    """Problems whose messages differ only in their numbers and ids."""

    count: int = 0
    lines: dict[str, str] = field(default_factory=dict)


class Problems:
    """Collects problems so that one run reports them all, or of too many, some of every kind."""

    def __init__(self) -> None:
        self.total = 0
        self._first: list[str] = []
        self._kinds: dict[str, _Repeats] = {}

    @property
    def full(self) -> bool:
        """Whether further problems are mostly just counted, so that costly advice can be skipped."""
        return self.total >= SHOWN_PROBLEMS

    @property
    def listed(self) -> list[str]:
        if self.total <= SHOWN_PROBLEMS or not self._kinds:
            return list(self._first)
        listed = []
        for repeats in self._kinds.values():
            lines = list(repeats.lines.values())[: SHOWN_PROBLEMS // len(self._kinds)]
            if repeats.count > len(lines):
                lines[-1] += f" ({repeats.count:,} like this)"
            listed += lines
        return listed

    def add(self, where: str, message: str) -> None:
        self._note(f"{where}: {message}", message)

    def include(self, error: InputError) -> None:
        for line in error.problems:
            self._note(line, line.partition(": ")[2])
        self.total += error.total - len(error.problems)

    def raise_any(self) -> None:
        if self.total:
            raise InputError(self.listed, self.total)

    def _note(self, line: str, message: str) -> None:
        if not self.full:
            self._first.append(line)
        self.total += 1
        kind = _kind(message)
        if kind not in self._kinds and len(self._kinds) < SHOWN_PROBLEMS:
            self._kinds[kind] = _Repeats()
        if repeats := self._kinds.get(kind):
            repeats.count += 1
            if len(repeats.lines) < SHOWN_PROBLEMS:
                repeats.lines.setdefault(message, line)


@lru_cache(maxsize=256)
def _kind(message: str) -> str:
    """The fault, which stands before the advice, without its numbers and ids."""
    return " ".join(word for word in message.partition(";")[0].split() if word.isalpha())


def shown(value: object) -> str:
    """An id for a message. Only numbers and id-like words are repeated: the rest may be note text."""
    return value if isinstance(value, str) and _ID_LIKE.fullmatch(value) else shown_number(value)


def shown_name(name: str) -> str:
    """A file, column or key for a message. One with spaces may be the words of a note."""
    return name if _NAME_LIKE.fullmatch(name) else shown(name)


def shown_number(value: object) -> str:
    """A label or an offset for a message. A span's text, put there by mistake, may look like an id."""
    value = plain(value)
    if isinstance(value, str):
        return value if _NUMBER_LIKE.fullmatch(value) else f"<{plural(len(value), 'character')} of text>"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, Real):
        return str(value)[:24]
    return "<an object>" if isinstance(value, dict) else "<a list>"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], most: int = 5) -> str:
    """The first few names of a list that may be long."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
