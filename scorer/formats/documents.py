"""The one parsed document that every published format is read into."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from scorer.reading.files import MAX_RECORDS, Source
from scorer.reading.problems import InputError, plural

# The start and end of each stretch of text that a span covers.
Fragments = tuple[tuple[int, int], ...]

# Files that are joined end to end have a BOM at the start of a line.
_LINE = re.compile(r"\ufeff?([^\r\n]*)(?:\r\n?|\n|\Z)")
# Room for white space that the quote leaves out.
_SLACK = 100


class Mention(NamedTuple):
    """`quoted` is the text that the file says its offsets select. Fragments and codes are as written."""

    line: int
    type: str
    fragments: Fragments
    quoted: str | None = None
    codes: tuple[str, ...] = ()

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
        return all(0 <= start < end <= len(note) for start, end in self.fragments)

    def selected(self, note: str) -> str:
        return " ".join(note[start:end] for start, end in self.fragments)

    def agrees(self, note: str) -> bool:
        """Whether the offsets lie in the note and select the quoted text, white space apart."""
        if self.quoted is None or not self.fits(note):
            return self.fits(note)
        # Checked first, so that the work is in proportion to the file and not to the spans.
        if self.length > 2 * len(self.quoted) + _SLACK:
            return False
        return self.selected(note).split() == self.quoted.split()

    def moved(self, place: Callable[[int], int]) -> "Mention":
        return self._replace(fragments=tuple((place(start), place(end)) for start, end in self.fragments))


class Relation(NamedTuple):
    """Its arguments are mentions in brat, and concept ids in PubTator."""

    line: int
    type: str
    head: Mention | str
    tail: Mention | str


@dataclass(frozen=True, repr=False)
class Annotated:
    """A document: its id, the file that holds its annotations, and its text as that is to be saved."""

    name: str
    file: str
    text: str = ""
    mentions: list[Mention] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    # The annotations that no task scores, such as brat's events, counted by what they are called.
    others: Counter[str] = field(default_factory=Counter)
    # The lines of codes and relations that are malformed, or name an annotation that is not there.
    broken: list[int] = field(default_factory=list)


def count_annotations(documents: Iterable[Annotated]) -> Counter[str]:
    """All that the documents hold beside their mentions."""
    counts = Counter({"code": 0, "relation": 0})
    for document in documents:
        counts["code"] += sum(len(mention.codes) for mention in document.mentions)
        counts["relation"] += len(document.relations)
        counts.update(document.others)
        counts["broken line"] += len(document.broken)
    return +counts


def left_out(counts: Counter[str]) -> list[str]:
    """The warning for the annotations that a task does not score, if there are any."""
    if not counts:
        return []
    listed = ", ".join(plural(count, noun) for noun, count in counts.items())
    linked = (
        "; codes and relations need a task of the records kind" if {"code", "relation"} & {*counts} else ""
    )
    return [f"Not scored by this task, and left out: {listed}{linked}"]


def note_text(saved: str) -> str:
    """Offsets count this text: as in the official script, a BOM stays and every line ends in LF."""
    return saved.replace("\r\n", "\n").replace("\r", "\n")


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
