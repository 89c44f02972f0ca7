"""What becomes of a language model's answers."""

from dataclasses import dataclass
from typing import NamedTuple

# How a quote is placed when the note has its text more than once.
REPEATS = ("order", "all")


class Unplaced(NamedTuple):
    """A span that was left out, by its note and its number in the answer, from 1."""

    id: str
    number: int
    reason: str


@dataclass(frozen=True, repr=False)
class Alignment:
    """`predictions` is what `evaluate` takes. Nothing here holds the text of a note or an answer."""

    predictions: list[dict[str, object]]
    counts: dict[str, int]
    unplaced: list[Unplaced]
    warnings: list[str]
    _summary: str

    def __str__(self) -> str:
        return self._summary
