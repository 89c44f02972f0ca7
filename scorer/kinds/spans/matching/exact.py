"""Offsets as written, never refined."""

EXPLANATION = "A predicted span is right if it starts and ends exactly where a gold span does."


def matches(gold: set[tuple[int, int]], predicted: set[tuple[int, int]]) -> int:
    return len(gold & predicted)
