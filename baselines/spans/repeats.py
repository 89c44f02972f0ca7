"""Making a note's spans agree: what is marked once is marked wherever the note repeats or abbreviates it."""

import re
from collections.abc import Iterator, Sequence

from baselines.spans.tags import Found

# A capital or digit after the first character tells an abbreviation from a word in brackets.
_DEFINITION = re.compile(r" ?\(([A-Za-z][\w-]{0,8}[A-Z\d][\w-]{0,8})(?=[);,])")


def with_repeats(text: str, spans: Sequence[Found]) -> list[Found]:
    """The spans, and a copy of each at its repeats that no span touches yet. Longer phrases go first."""
    phrases: dict[str, Found] = {}
    for span in sorted(spans, key=lambda span: span.confidence):
        phrases[text[span.start : span.end]] = span
    phrases |= _abbreviations(text, spans)
    taken = bytearray(len(text))
    for span in spans:
        taken[span.start : span.end] = b"\1" * (span.end - span.start)
    found = list(spans)
    for phrase in sorted(phrases, key=len, reverse=True):
        for start, end in _occurrences(text, phrase):
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                found.append(phrases[phrase]._replace(start=start, end=end))
    return found


def _abbreviations(text: str, spans: Sequence[Found]) -> Iterator[tuple[str, Found]]:
    """Those in brackets straight after a span that has their first letter, as in "Wilson disease (WD)"."""
    for span in spans:
        defined = _DEFINITION.match(text, span.end)
        if defined and defined[1][0].lower() in text[span.start : span.end].lower():
            yield defined[1], span


def _occurrences(text: str, phrase: str) -> Iterator[tuple[int, int]]:
    """As whole words."""
    start = text.find(phrase)
    while start >= 0:
        end = start + len(phrase)
        if not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum():
            yield start, end
        start = text.find(phrase, end)
