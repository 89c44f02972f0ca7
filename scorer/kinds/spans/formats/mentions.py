"""What every published format is read into."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from scorer.reading.files import MAX_RECORDS, Source
from scorer.reading.problems import InputError

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
# Room for white space that the quote leaves out.
_SLACK = 100


class Mention(NamedTuple):
    """`quoted` is the text that the file says its offsets select. Several fragments make one span."""

    line: int
    type: str
    fragments: tuple[tuple[int, int], ...]
    quoted: str | None = None
    concepts: str = ""

    def __repr__(self) -> str:
        return f"Mention(line={self.line})"  # The quote is note text.

    @property
    def start(self) -> int:
        return min(self.fragments)[0]

    @property
    def end(self) -> int:
        return max(end for _, end in self.fragments)

    @property
    def length(self) -> int:
        """Of the fragments, joined by spaces."""
        return sum(abs(end - start) + 1 for start, end in self.fragments) - 1

    def fits(self, note: str) -> bool:
        return all(start < end <= len(note) for start, end in self.fragments)

    def agrees(self, note: str) -> bool:
        """Whether the offsets lie in the note and select the quoted text, white space apart."""
        if self.quoted is None or not self.fits(note):
            return self.fits(note)
        # Checked first, so that the work is in proportion to the file and not to the spans.
        if self.length > 2 * len(self.quoted) + _SLACK:
            return False
        return " ".join(note[start:end] for start, end in self.fragments).split() == self.quoted.split()

    def moved(self, place: Callable[[int], int]) -> "Mention":
        return self._replace(fragments=tuple((place(start), place(end)) for start, end in self.fragments))


@dataclass(frozen=True, repr=False)
class Annotated:
    """A document: its id, the file that holds its mentions, and its text as that is to be saved."""

    name: str
    file: str
    text: str = ""
    mentions: list[Mention] = field(default_factory=list)


def numbered_lines(source: Source) -> Iterator[tuple[int, str]]:
    """Only CR and LF end a line. `str.splitlines` would also break at characters that notes hold."""
    if b"\0" in source.data[:2]:
        raise InputError(f"{source.name}: this looks like UTF-16; save it as UTF-8")
    return enumerate((line[1] for line in _LINE.finditer(source.text())), 1)


def check_size(name: str, sources: list[Source]) -> None:
    """A submission's limit, before any line is read. Each `;` may begin a fragment."""
    breaks = sum(max(source.data.count(b"\n"), source.data.count(b"\r")) for source in sources)
    if breaks + sum(source.data.count(b";") for source in sources) > MAX_RECORDS:
        raise InputError(f"{name}: over the limit of {MAX_RECORDS:,} lines and semicolons")
