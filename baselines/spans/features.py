"""The linear tagger's tokens and features. Stored weights depend on them: a change needs a new run format."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.feature_extraction import FeatureHasher

from scorer.core.counts import Ints

_TOKEN = re.compile(r"[^\W_]+|\S")
_REPEATS = re.compile(r"(.)\1+")
_REACH = 3
# Hashing keeps the notes' words out of the run folder.
_HASHER = FeatureHasher(2**24, input_type="string", alternate_sign=False, dtype=np.float32)


def token_offsets(text: str) -> tuple[Ints, Ints]:
    offsets = np.array([match.span() for match in _TOKEN.finditer(text)], dtype=np.int64).reshape(-1, 2)
    return offsets[:, 0], offsets[:, 1]


def token_features(text: str) -> Any:
    """A sparse matrix with a row for each token."""
    # The hasher refuses an empty input, so one row is added and cut off again.
    return _HASHER.transform([["-"], *_features(text)])[1:]


def _features(text: str) -> Iterator[list[str]]:
    matches = list(_TOKEN.finditer(text))
    edge = [""] * _REACH
    words = [*edge, *(match[0].lower() for match in matches), *edge]
    shapes = [*edge, *(_shape(match[0]) for match in matches), *edge]
    gaps = [*edge, *(_gap(text, match.start()) for match in matches), *edge]
    for place in range(_REACH, _REACH + len(matches)):
        before, word, after = words[place - 1 : place + 2]
        yield [
            *_spelling(word),
            *(f"word{step} {words[place + step]}" for step in (-2, -1, 1, 2)),
            *(f"shape{step} {shapes[place + step]}" for step in (-1, 0, 1)),
            *(f"left {other}" for other in words[place - _REACH : place]),
            *(f"right {other}" for other in words[place + 1 : place + 1 + _REACH]),
            f"pair-1 {before} {word}",
            f"pair1 {word} {after}",
            f"ending-1 {before[-3:]}",
            f"ending1 {after[-3:]}",
            f"opening-1 {before[:4]}",
            f"opening1 {after[:4]}",
            f"shapes {' '.join(shapes[place - 1 : place + 2])}",
            f"gaps {gaps[place]} {shapes[place]} {gaps[place + 1]}",
        ]


@lru_cache(maxsize=50_000)
def _spelling(word: str) -> tuple[str, ...]:
    return (
        f"word {word}",
        *(f"opening {word[:length]}" for length in (3, 4, 6)),
        *(f"ending {word[-length:]}" for length in (2, 3, 4, 6)),
        *(f"piece {word[start : start + 4]}" for start in range(1, min(len(word) - 4, 16))),
    )


@lru_cache(maxsize=50_000)
def _shape(token: str) -> str:
    kinds = ("0" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in token)
    return _REPEATS.sub(r"\1\1", "".join(kinds))


def _gap(text: str, start: int) -> str:
    before = text[start - 1] if start else "\n"
    return "line" if before == "\n" else "space" if before.isspace() else "none"
