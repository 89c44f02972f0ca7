"""Offsets as written, never refined. A discontinuous span needs all of its fragments."""

from scorer.formats.documents import Fragments

EXPLANATION = "A predicted span is right if it starts and ends exactly where a gold span does."


def matches(gold: set[Fragments], predicted: set[Fragments]) -> int:
    return len(gold & predicted)
