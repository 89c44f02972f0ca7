"""Shortening a note before tokenising it, with a map back to the original."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from baselines.spans.settings import Preparation
from scorer.core.counts import Ints, Mask
from scorer.kinds.spans.span import Span

LINE_MARK = "\u00b6"
# One character for one, so that offsets stay as they are.
_PLAIN = str.maketrans(
    dict.fromkeys("\u00a0\u2007\u202f\ufeff", " ")
    | dict.fromkeys("\u2018\u2019", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u2013\u2014\u2212\u2022", "-")
)
# The whole line goes: what follows these is a date, a name or a number.
_FIELDS = (
    "admission date|discharge date|date of birth|sex|service|attending|name|unit no|unit number"
    "|dictated by|completed by|job ?#"
)
# Only a line with nothing else goes: a decision often follows on the same line.
_SECTIONS = "discharge medications|discharge disposition|follow[- ]?up instructions"
_BOILERPLATE = re.compile(rf"(?:{_FIELDS}) *:.*|(?:{_SECTIONS}) *:?|[-_=*\s]*", re.IGNORECASE)
_LINE = re.compile(r".*\n|.+")
_WHITESPACE_RUN = re.compile(r"\s{2,}")


@dataclass(frozen=True, eq=False, repr=False)
class Prepared:
    """`origins` has each character's offset in the original note."""

    text: str
    origins: Ints

    def to_original(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """For ranges that are not empty."""
        return self.origins[starts], self.origins[ends - 1] + 1


def prepare(text: str, settings: Preparation, protected: Iterable[Span] = ()) -> Prepared:
    """Only training may pass `protected` spans, which then survive untouched."""
    marked = np.zeros(len(text), dtype=bool)
    for start, end, *_ in protected:
        marked[start:end] = True
    prepared = Prepared(text.translate(_PLAIN) if settings.normalise else text, np.arange(len(text)))
    if settings.filter_lines:
        prepared = _without(prepared, _boilerplate(prepared.text, marked))
    if settings.compact:
        prepared = _without(prepared, _spare_whitespace(prepared.text, marked[prepared.origins]))
    if settings.mark_lines:
        prepared = Prepared(prepared.text.replace("\n", LINE_MARK), prepared.origins)
    return prepared


def count_lost(text: str, spans: Iterable[Span], settings: Preparation) -> int:
    """How many spans lose a letter or digit when the note is prepared without gold."""
    removed = np.ones(len(text), dtype=bool)
    removed[prepare(text, settings).origins] = False
    removed[removed] = [text[offset].isalnum() for offset in np.flatnonzero(removed)]
    return sum(bool(removed[max(start, 0) : max(end, 0)].any()) for start, end, *_ in spans)


def _boilerplate(text: str, marked: Mask) -> Iterator[tuple[int, int]]:
    for line in _LINE.finditer(text):
        if _BOILERPLATE.fullmatch(line[0].strip()) and not marked[slice(*line.span())].any():
            yield line.span()


def _spare_whitespace(text: str, marked: Mask) -> Iterator[tuple[int, int]]:
    for run in _WHITESPACE_RUN.finditer(text):
        if not marked[slice(*run.span())].any():
            kept = run.start() + max(run[0].find("\n"), 0)
            yield from ((run.start(), kept), (kept + 1, run.end()))


def _without(prepared: Prepared, ranges: Iterable[tuple[int, int]]) -> Prepared:
    kept = np.ones(len(prepared.text), dtype=bool)
    pieces, position = [], 0
    for start, end in ranges:
        kept[start:end] = False
        pieces.append(prepared.text[position:start])
        position = end
    return Prepared("".join(pieces) + prepared.text[position:], prepared.origins[kept])
