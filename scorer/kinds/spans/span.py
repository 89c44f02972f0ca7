"""A span, which may be discontinuous, and the keys that give one in JSON."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from scorer.formats.documents import Fragments, Mention
from scorer.reading.numbers import whole_number
from scorer.reading.problems import InputError

SPAN_KEYS = ("start_offset", "end_offset", "category")


class Span(NamedTuple):
    """A discontinuous span runs from `start` to `end` without its `gaps`."""

    start: int
    end: int
    category: int
    gaps: Fragments = ()

    @classmethod
    def of(cls, fragments: Iterable[tuple[int, int]], category: int) -> "Span":
        """The same characters give the same span, however they are ordered and cut into fragments."""
        (start, end), *others = sorted(fragments)
        gaps = []
        for begins, ends in others:
            if begins > end:
                gaps.append((end, begins))
            end = max(end, ends)
        return cls(start, end, category, tuple(gaps))

    @classmethod
    def restored(cls, stored: Sequence[int]) -> "Span":
        start, end, category, *edges = stored
        return cls(start, end, category, tuple(zip(edges[::2], edges[1::2], strict=True)) if edges else ())

    def stored(self) -> tuple[int, ...]:
        """As packs and digests hold it: three numbers, and two more for each gap."""
        return (*self[:3], *chain.from_iterable(self.gaps))

    @property
    def fragments(self) -> Fragments:
        if not self.gaps:
            return ((self.start, self.end),)
        edges = (self.start, *chain.from_iterable(self.gaps), self.end)
        return tuple(zip(edges[::2], edges[1::2], strict=True))

    @property
    def written(self) -> str:
        """Its offsets as brat writes them."""
        return ";".join(f"{start} {end}" for start, end in self.fragments)

    def joined(self) -> "Span":
        """From its first character to its last, for whatever knows only contiguous spans."""
        return self._replace(gaps=()) if self.gaps else self


def with_optional_keys(span: Span, entry: Mapping[str, object]) -> tuple[Span, Mention | None]:
    """The span with the gaps that the entry's `fragments` leave, and its quote if it has a `text`."""
    fragments, written, quoted = span.fragments, entry.get("fragments"), entry.get("text")
    if written is not None:
        fragments = _fragments(written)
        if (whole := Span.of(fragments, span.category))[:2] != span[:2]:
            raise InputError("fragments must run from start_offset to end_offset")
        span = whole
    return span, Mention(0, "", fragments, quoted) if isinstance(quoted, str) and quoted else None


def _fragments(written: object) -> Fragments:
    fault = InputError("fragments must be a list of [start, end] pairs of whole numbers, none of them empty")
    fragments = []
    for pair in written if isinstance(written, list | tuple) else ():
        start, end = map(
            whole_number, pair if isinstance(pair, list | tuple) and len(pair) == 2 else (None,) * 2
        )
        if start is None or end is None or start >= end:
            raise fault
        fragments.append((start, end))
    if not fragments:
        raise fault
    return tuple(fragments)
