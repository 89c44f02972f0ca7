"""The tokens that token F1 counts, found and labelled as the official script does it."""

import contextlib
import io
import re
import socket
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from scorer.core.counts import Floats, Ints
from scorer.kinds.spans.span import Span
from scorer.reading.problems import InputError

_DOWNLOAD_TIMEOUT_SECONDS = 5
# Quotes, dashes, runs of punctuation and the words that NLTK cuts in two: all that needs its own rules.
_INTRICATE = re.compile(
    r"[^\w \n.,:;@#$%&?!*()\[\]{}<>/+=•-]|\.\.|--|[,:]{2}|(?i:cannot|gimme|gonna|gotta|lemme|wanna)"
)
_ALONE = r";@#$%&?!*()\[\]{}<>"
_LAST_STOP = r"\.(?=[\])}> ]*\s*\Z)"
# A comma or colon before a digit stays in its word, and so does any full stop but the last.
_SIMPLE_TOKEN = re.compile(rf"(?:[^\s.,:{_ALONE}]+|[,:](?=\d)|(?!{_LAST_STOP})\.)+|\S")


def token_ranges(text: str, tokenizer: str) -> Ints:
    """A row of starts and a row of ends.

    NLTK rewrites double quotes. Like the official script, this drops a token that is not in the
    text, and jumps ahead where the rewritten form occurs later.
    """
    ranges = []
    cursor = 0
    absent = set()  # The cursor never moves back, so one failed search settles a token.
    for token in word_tokenizer(tokenizer)(text):
        if token in absent:
            continue
        start = text.find(token, cursor)
        if start < 0:
            absent.add(token)
        else:
            cursor = start + len(token)
            ranges.append((start, cursor))
    return np.array(ranges, dtype=np.int64).reshape(-1, 2).T.copy()


def token_classes(tokens: Ints, spans: Sequence[Span], positions: dict[int, int]) -> Ints:
    """For each token, 1 + the position of the category of the first span that touches it, or 0."""
    classes = np.zeros(tokens.shape[1], dtype=np.int64)
    if spans:
        starts, ends, categories, _ = zip(*reversed(spans), strict=True)
        firsts = np.searchsorted(tokens[1], starts, side="right").tolist()
        lasts = np.searchsorted(tokens[0], ends, side="left").tolist()
        for first, last, category in zip(firsts, lasts, categories, strict=True):
            classes[first:last] = positions[category] + 1
    return classes


def token_coverage(text: str, tokens: Ints) -> float:
    """The share of the note's visible characters, double quotes aside, that lie in a token."""
    visible = len("".join(text.split())) - text.count('"')
    return min(1.0, float((tokens[1] - tokens[0]).sum()) / visible) if visible else 1.0


def nltk_version() -> str:
    import nltk

    return str(nltk.__version__)


@cache
def word_tokenizer(name: str) -> Callable[[str], list[str]]:
    from nltk.tokenize import PunktSentenceTokenizer

    sentences = PunktSentenceTokenizer() if name == "plain" else _trained_punkt()
    return lambda text: [word for sentence in sentences.tokenize(text) for word in sentence_words(sentence)]


def sentence_words(sentence: str) -> list[str]:
    """NLTK's words. Most sentences need none of its 35 passes; a property test holds the two ways equal."""
    if not _INTRICATE.search(sentence):
        return _SIMPLE_TOKEN.findall(sentence)
    from nltk.tokenize import NLTKWordTokenizer

    return list(NLTKWordTokenizer().tokenize(sentence))


def _trained_punkt() -> Any:
    from nltk.tokenize import PunktTokenizer

    with contextlib.suppress(LookupError):
        return PunktTokenizer()
    _download_punkt()
    try:
        return PunktTokenizer()
    except LookupError:
        raise InputError(
            "The official token F1 needs NLTK's Punkt tables (punkt_tab), which are not installed and could "
            "not be downloaded. Set NLTK_DATA to a folder that holds tokenizers/punkt_tab, or pass "
            "--tokenizer plain for an unofficial score that needs no data."
        ) from None


def _download_punkt() -> None:
    import nltk

    previous = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_DOWNLOAD_TIMEOUT_SECONDS)  # NLTK's downloader has no timeout of its own.
    try:
        with contextlib.suppress(OSError, ValueError), contextlib.redirect_stdout(io.StringIO()):
            nltk.download("punkt_tab", quiet=True, raise_on_error=True)
    finally:
        socket.setdefaulttimeout(previous)


def class_outcomes(gold: Ints, predicted: Ints, classes: int) -> Floats:
    """True positives, false positives and false negatives (rows) of each class (columns)."""
    tp = np.bincount(gold[gold == predicted], minlength=classes)
    fp = np.bincount(predicted, minlength=classes) - tp
    fn = np.bincount(gold, minlength=classes) - tp
    return np.array([tp, fp, fn], dtype=np.float64)
