"""Where a note has a quoted string, and which of several places a quote means."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from scorer.kinds.spans.aligning.copies import common_length, gram_positions
from scorer.kinds.spans.aligning.folding import JOINT, WORD, FoldedText, fold

# Lengths are in folded characters. A quote may have one slip from the first length, and one more for each
# further step. That keeps "hypotension" from "hypertension".
_FIRST_SLIP, _SLIP_STEP, _MOST_SLIPS = 6, 15, 12
_GRAM = 3
# These bound the work for one quote, however long the note is.
_MOST_VOTES, _MOST_TRIALS, _MOST_COMPARED = 3_000, 12, 20
_DIGITS = re.compile(r"\d+")
_SHORT_WORD = re.compile(r"(?<![^\W\d])[a-z]{1,2}(?![^\W\d])")


class Occurrences(NamedTuple):
    """Each place's offsets in the note, in order. They are `exact` unless the quote has a slip."""

    places: list[tuple[int, int]]
    exact: bool = True


class QuoteFinder:
    def __init__(self, note: FoldedText) -> None:
        self._note = note
        self._found: dict[str, Occurrences] = {}

    def find(self, quote: str) -> Occurrences:
        if quote not in self._found:
            self._found[quote] = self._search(quote)
        return self._found[quote]

    def _search(self, quote: str) -> Occurrences:
        text = fold(quote)
        if places := self._places(text, WORD) or (len(text) >= _GRAM and self._places(text, JOINT)):
            return Occurrences(places)
        # A model may put a quote in quotation marks, or end it as a sentence.
        places = self._places(text.strip("'*.,;"), WORD) or self._places(self._nearest(quote), WORD)
        return Occurrences(places, exact=False)

    @cached_property
    def _grams(self) -> dict[str, list[int]]:
        return gram_positions(self._note.text, _GRAM)

    def _rarest(self, text: str) -> list[tuple[list[int], int]]:
        """For each few characters of the text, where the note has them, and where the text does."""
        grams = [(self._grams.get(text[at : at + _GRAM], []), at) for at in range(len(text) - _GRAM + 1)]
        return sorted(grams, key=lambda gram: len(gram[0]))

    def _places(self, text: str, edge: int) -> list[tuple[int, int]]:
        if not text:
            return []
        note = self._note
        if len(text) >= _GRAM:
            positions, at = self._rarest(text)[0]
            starts = [position - at for position in positions if position >= at]
        else:
            starts = [match.start() for match in re.finditer(f"(?={re.escape(text)})", note.text)]
        places, end = [], 0
        for start in starts:
            begins = start >= end and note.edges[start] >= edge and note.text.startswith(text, start)
            if begins and note.edges[start + len(text)] >= edge:
                end = start + len(text)
                places.append(note.offsets(start, end))
        return places

    def _nearest(self, quote: str) -> str:
        """The whole words that are the fewest slips away, unless others tie."""
        text = fold(quote)
        if len(text) < _FIRST_SLIP:
            return ""
        note, most = self._note, min(1 + (len(text) - _FIRST_SLIP) // _SLIP_STEP, _MOST_SLIPS)
        fixed, matches = _never_slips(quote), []
        for start in self._likely_starts(text, most):
            for slips, end in _within_slips(text, note.text, start, most):
                words = note.text[start:end]
                if (
                    note.edges[end] >= WORD
                    and _never_slips(note.original[slice(*note.offsets(start, end))]) == fixed
                ):
                    # A stray letter at the edge is no reason to take in the comma that stands there.
                    unlike = sum(text[at].isalnum() != words[at].isalnum() for at in (0, -1))
                    matches.append(((slips, unlike), start, end, words))
        if not matches:
            return ""
        cost, start, end, words = min(matches)
        tied = [each for each in matches if each[0] == cost]
        here = {other for _, begins, ends, other in tied if begins < end and start < ends}
        return words if all(each[3] in here for each in tied) else ""

    def _likely_starts(self, text: str, most: int) -> set[int]:
        """A slip spoils only the few grams that it touches, so a match holds all the others."""
        grams, spoilt = self._rarest(text), (_GRAM + 1) * most
        votes: Counter[int] = Counter()
        for positions, at in grams[: spoilt + _GRAM + 1]:
            if len(positions) <= _MOST_VOTES:
                votes.update(position - at for position in positions)
        own, near = _gram_set(text), set[int]()
        for start, _ in votes.most_common(_MOST_TRIALS):
            window = self._note.text[max(0, start - most) : start + len(text) + most]
            if len(own - _gram_set(window)) <= spoilt:
                near.update(range(start - most, start + most + 1))
        return {at for at in near if 0 <= at < len(self._note.text) and self._note.edges[at] >= WORD}


def _gram_set(text: str) -> set[str]:
    return {text[at : at + _GRAM] for at in range(len(text) - _GRAM + 1)}


def _never_slips(text: str) -> tuple[list[str], list[str]]:
    """One character tells 10 mg from 20 mg, and hepatitis B from hepatitis C."""
    return _DIGITS.findall(fold(text)), _SHORT_WORD.findall(text.casefold())


def _within_slips(text: str, note: str, start: int, most: int) -> Iterator[tuple[int, int]]:
    """Each number of slips, with the ends at which the note from `start` is that far from the text.

    A slip adds, drops or changes a character, or swaps two. This is Ukkonen's algorithm: for each difference
    in length, it keeps how much of the text has been matched.
    """
    reach = {0: 0}
    for slips in range(most + 1):
        further: dict[int, int] = {}
        for shift, done in reach.items():
            if done > len(text) or not start <= start + done + shift <= len(note):
                continue
            done += common_length(text, done, note, start + done + shift)
            at = start + done + shift
            if done == len(text):
                yield slips, at
            swapped = done + 2 <= len(text) and text[done : done + 2] == note[at : at + 2][::-1]
            for change, step in ((1, 0), (-1, 1), (0, 2 if swapped else 1)):
                further[shift + change] = max(further.get(shift + change, 0), done + step)
        reach = further


def in_order(
    note: str, quotes: Sequence[tuple[str, int]], found: Sequence[Occurrences]
) -> Iterator[tuple[int, int] | None]:
    """A place for each quote and category, or None when all of its places have that category already.

    Models list spans as they read. So a quote takes its first free place after the quote before it, and
    before the next quote that has only one place. Failing that, it takes its first free place in the note.
    """
    limits = [len(note)]
    for each in found[:0:-1]:
        limits.append(each.places[0][0] if len(each.places) == 1 else limits[-1])
    free: dict[tuple[tuple[int, int], int], list[tuple[int, int]]] = {}
    certain, previous = 0, (0, 0)
    for (quote, category), (places, _), limit in zip(quotes, found, reversed(limits), strict=False):
        if (places[0], category) not in free:
            free[places[0], category] = list(places)
        left = free[places[0], category]
        # A list that goes back, as one that is grouped by label does, sets no limit.
        limit = limit if limit >= previous[0] else len(note)
        windows = [(previous[1], limit), (previous[0], limit), (certain, limit), (0, len(note))]
        ranges = (range(bisect_left(left, (low,)), bisect_left(left, (high + 1,))) for low, high in windows)
        if not (choices := next(filter(None, ranges), range(0))[:_MOST_COMPARED]):
            yield None
            continue
        verbatim = (index for index in choices if note[slice(*left[index])] == quote)
        previous = left.pop(next(verbatim, choices[0]))
        if len(places) == 1:
            certain = previous[0]
        yield previous


def outermost(places: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Those that lie inside no other."""
    furthest = 0
    for start, end in sorted(places, key=lambda place: (place[0], -place[1])):
        if end > furthest:
            furthest = end
            yield start, end
