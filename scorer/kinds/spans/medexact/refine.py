"""Span refinement: widen to whole words, then trim the punctuation at both ends."""

import re
from functools import cache, lru_cache
from typing import Any

_ALPHANUMERIC = re.compile(r"[^\W_]")
_UP_TO_LAST_ALPHANUMERIC = re.compile(r".*[^\W_]", re.DOTALL)
_WHITESPACE = re.compile(r"\s")
_UP_TO_LAST_WHITESPACE = re.compile(r".*\s", re.DOTALL)
# Punctuation that the Treebank tokenizer always parts from the word beside it, marker brackets aside.
_PARTED_OPENING = re.compile(r"[^*\[]*[\s(){}<>;@#$%&?!]")
_PARTED_CLOSING = re.compile(r"[\s(){}<>;@#$%&?!,:][^*\]]*|\.[ \n]*")

# Most quotes, odd spaces, runs of punctuation and the words that it cuts in two need the tokenizer itself.
_INTRICATE = re.compile(
    r"""["`\x1c-\x1f]|[^ ]'\w|'(?![\w ]|\Z)|\.\.|--|[,:]{2}|(?i:'t|cannot|gimme|gonna|gotta|lemme|wanna)"""
)
_LAST_STOP = r"\.(?=[\])}>']*\s*\Z)"
# A comma or colon before a digit stays in its word, as does an opening quote, and any full stop but the last.
_SIMPLE_TOKEN = re.compile(rf"(?:[^\s.,:';@#$%&?!()\[\]{{}}<>]+|'(?=\w)|[,:](?=\d)|(?!{_LAST_STOP})\.)+|\S")


def refine_span(text: str, start: int, end: int) -> tuple[int, int] | tuple[None, None]:
    """The offsets that span F1 compares by, or `(None, None)` for a span with no content."""
    start, end = widen(text, start, end)
    kept = _trim(text[start:end])
    return (None, None) if kept is None else (start + kept[0], start + kept[1])


def widen(text: str, start: int, end: int) -> tuple[int, int]:
    length = len(text)
    while 0 < start < length and text[start - 1 : start + 1].isalnum():
        start -= 1
    while 0 < end < length and text[end - 1 : end + 1].isalnum():
        end += 1
    return start, end


def trim_by_tokens(piece: str) -> tuple[int, int] | None:
    """The official rule, plainly: keep from the first content token to the last."""
    ranges = treebank_ranges(piece)
    tokens = [piece[start:end] for start, end in ranges]
    content = [index for index, token in enumerate(tokens) if "**" in token or _ALPHANUMERIC.search(token)]
    if not content:
        return None
    first, last = content[0], content[-1]
    # The brackets of a de-identification marker, [**2101-3-4**], belong to it.
    if first > 0 and tokens[first - 1] == "[" and "**" in tokens[first]:
        first -= 1
    if tokens[last + 1 : last + 2] == ["]"] and "**" in tokens[last]:
        last += 1
    return ranges[first][0], ranges[last][1]


_trim_edge = lru_cache(maxsize=50_000)(trim_by_tokens)


def _trim(piece: str) -> tuple[int, int] | None:
    """`trim_by_tokens`, but tokenising at most the two outermost words. A property test holds them equal."""
    if piece[:1].isalnum() and piece[-1].isalnum():
        return 0, len(piece)
    opening = _ALPHANUMERIC.search(piece)
    closing = _UP_TO_LAST_ALPHANUMERIC.match(piece)
    if opening is None or closing is None:
        return _trim_edge(piece) if "**" in piece else None
    return _kept_start(piece, opening.start()), _kept_end(piece, closing.end())


def _kept_start(piece: str, first: int) -> int:
    if first == 0 or _PARTED_OPENING.fullmatch(piece, 0, first):
        return first
    gap = _WHITESPACE.search(piece, first)
    # The letter stands for the words left out, since the tokenizer treats the end of a text specially.
    head = piece[: gap.end()] + "a" if gap and _ALPHANUMERIC.search(piece, gap.end()) else piece
    kept = _trim_edge(head)
    assert kept is not None
    return kept[0]


def _kept_end(piece: str, last: int) -> int:
    if last == len(piece) or _PARTED_CLOSING.fullmatch(piece, last):
        return last
    gap = _UP_TO_LAST_WHITESPACE.match(piece, 0, last)
    tail = piece[gap.end() - 1 :] if gap else piece
    kept = _trim_edge(tail)
    assert kept is not None
    return len(piece) - len(tail) + kept[1]


def treebank_ranges(piece: str) -> list[tuple[int, int]]:
    """NLTK's Treebank tokens. Most pieces are simple; a property test holds the two ways equal."""
    if not _INTRICATE.search(piece):
        return [token.span() for token in _SIMPLE_TOKEN.finditer(piece)]
    return list(_treebank().span_tokenize(piece))


@cache
def _treebank() -> Any:
    # Importing NLTK costs more than scoring a submission, so it waits until a span needs it.
    from nltk.tokenize import TreebankWordTokenizer

    return TreebankWordTokenizer()
