"""How bad input is reported: every problem at once, and never a word of a note."""

import re
from collections.abc import Sequence
from numbers import Real

SHOWN_PROBLEMS = 20
_NUMBER_LIKE = re.compile(r"[+-]?\d{1,6}([.,]\d{1,3})?|\d\.\d+e[+-]\d\d|(?i:nan|-?inf|#?n/?a|null|none|tbd)")
_ID_LIKE = re.compile(rf"(?=.*\d)[\w./\\:+-]{{1,64}}|{_NUMBER_LIKE.pattern}")


class InputError(ValueError):
    """Input that cannot be used. `problems` holds the first 20 of `total`."""

    def __init__(self, problems: str | Sequence[str], total: int | None = None) -> None:
        self.problems = [problems] if isinstance(problems, str) else list(problems)
        self.total = total or len(self.problems)
        super().__init__(self.problems, self.total)

    def __str__(self) -> str:
        unlisted = self.total - len(self.problems)
        rest = [f"... and {unlisted:,} more ({self.total:,} problems in all)"] if unlisted else []
        return "\n".join(self.problems + rest)


class Problems:
    """Collects problems so that one run reports them all."""

    def __init__(self) -> None:
        self.listed: list[str] = []
        self.total = 0

    @property
    def full(self) -> bool:
        """Whether further problems are only counted, so that costly advice can be skipped."""
        return self.total >= SHOWN_PROBLEMS

    def add(self, where: str, message: str) -> None:
        if not self.full:
            self.listed.append(f"{where}: {message}")
        self.total += 1

    def include(self, error: InputError) -> None:
        self.listed = (self.listed + error.problems)[:SHOWN_PROBLEMS]
        self.total += error.total

    def raise_any(self) -> None:
        if self.total:
            raise InputError(self.listed, self.total)


def shown(value: object) -> str:
    """An id for a message. Only numbers and id-like words are repeated: the rest may be note text."""
    return value if isinstance(value, str) and _ID_LIKE.fullmatch(value) else shown_number(value)


def shown_number(value: object) -> str:
    """A label or an offset for a message. A span's text, put there by mistake, may look like an id."""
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
