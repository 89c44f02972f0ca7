"""The linear tagger's tokens and features. Stored weights depend on them: a change needs a new run format."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher

from scorer.core.counts import Ints

FEATURES = 2**24
_TOKEN = re.compile(r"[^\W_]+|\S")
_REPEATS = re.compile(r"(.)\1+")
_REACH = 3
# Hashing keeps the notes' words out of the run folder.
_HASHER = FeatureHasher(FEATURES, input_type="string", alternate_sign=False, dtype=np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class _Strings:
    """A string for each token, as an index among the distinct ones, so that each is worked on once."""

    distinct: list[str]
    indices: Ints

    @classmethod
    def of(cls, strings: Sequence[str]) -> "_Strings":
        seen: dict[str, int] = {}
        indices = [seen.setdefault(string, len(seen)) for string in strings]
        return cls(list(seen), np.array(indices, dtype=np.int64))

    def __getitem__(self, tokens: Ints) -> "_Strings":
        return _Strings(self.distinct, self.indices[tokens])

    def map(self, change: Callable[[str], str]) -> "_Strings":
        return _Strings.of([*map(change, self.distinct)])[self.indices]

    def beside(self, other: "_Strings") -> "_Strings":
        pairs, indices = np.unique(self.indices * len(other.distinct) + other.indices, return_inverse=True)
        lefts, rights = (part.tolist() for part in np.divmod(pairs, len(other.distinct)))
        joined = [f"{self.distinct[a]} {other.distinct[b]}" for a, b in zip(lefts, rights, strict=True)]
        return _Strings(joined, indices)

    def hashed(self, template: str) -> Ints:
        return _HASHER.transform([f"{template} {string}"] for string in self.distinct).indices[self.indices]


@dataclass(frozen=True, eq=False, repr=False)
class Tokenised:
    text: str
    starts: Ints
    ends: Ints


def tokenise(text: str) -> Tokenised:
    offsets = np.fromiter(chain.from_iterable(map(re.Match.span, _TOKEN.finditer(text))), np.int64)
    return Tokenised(text, offsets[::2], offsets[1::2])


def token_features(notes: Sequence[Tokenised]) -> Any:
    """A sparse matrix with a row for each token of the notes. A row may list a feature twice."""
    edge = [""] * _REACH
    written, gaps = [*edge], [*edge]
    for note in notes:
        starts, ends = note.starts.tolist(), note.ends.tolist()
        written += [note.text[start:end] for start, end in zip(starts, ends, strict=True)] + edge
        gaps += [_gap(note.text, start) for start in starts] + edge
    tokens = _Strings.of(written)
    words = tokens.map(str.lower)
    at = np.flatnonzero(tokens.indices)
    if not len(at):
        return sparse.csr_matrix((0, FEATURES), dtype=np.float32)
    templates = _context(words, tokens.map(_shape), _Strings.of(gaps), at)
    context = np.stack([strings.hashed(template) for template, strings in templates], axis=1)
    own = _HASHER.transform(map(_spelling, words.distinct))[words.indices[at]]
    ends = own.indptr[1:].repeat(context.shape[1])
    values, features = np.insert(own.data, ends, 1), np.insert(own.indices, ends, context.ravel())
    firsts = own.indptr + context.shape[1] * np.arange(len(at) + 1)
    return sparse.csr_matrix((values, features, firsts), shape=own.shape)


def _context(words: _Strings, shapes: _Strings, gaps: _Strings, at: Ints) -> Iterator[tuple[str, _Strings]]:
    yield from ((f"word{step}", words[at + step]) for step in (-2, -1, 1, 2))
    yield from ((f"shape{step}", shapes[at + step]) for step in (-1, 0, 1))
    yield from (("left", words[at - step]) for step in range(1, _REACH + 1))
    yield from (("right", words[at + step]) for step in range(1, _REACH + 1))
    yield "pair-1", words[at - 1].beside(words[at])
    yield "pair1", words[at].beside(words[at + 1])
    endings, openings = words.map(lambda word: word[-3:]), words.map(lambda word: word[:4])
    yield from ((f"ending{step}", endings[at + step]) for step in (-1, 1))
    yield from ((f"opening{step}", openings[at + step]) for step in (-1, 1))
    yield "shapes", shapes[at - 1].beside(shapes[at]).beside(shapes[at + 1])
    yield "gaps", gaps[at].beside(shapes[at]).beside(gaps[at + 1])


def _spelling(word: str) -> tuple[str, ...]:
    return (
        f"word {word}",
        *(f"opening {word[:length]}" for length in (3, 4, 6)),
        *(f"ending {word[-length:]}" for length in (2, 3, 4, 6)),
        *(f"piece {word[start : start + 4]}" for start in range(1, min(len(word) - 4, 16))),
    )


def _shape(token: str) -> str:
    kinds = ("0" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in token)
    return _REPEATS.sub(r"\1\1", "".join(kinds))


def _gap(text: str, start: int) -> str:
    before = text[start - 1] if start else "\n"
    return "line" if before == "\n" else "space" if before.isspace() else "none"
