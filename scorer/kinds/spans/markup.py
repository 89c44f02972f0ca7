"""A note's spans, and how they overlap. Gold and predictions are held alike."""

from collections.abc import Iterable
from dataclasses import dataclass

from scorer.kinds.spans.span import Span
from scorer.reading.problems import plural


@dataclass(frozen=True)
class Markup:
    """`spans` are as written, in order; `refined` are as the metric takes them."""

    spans: list[Span]
    refined: list[Span]


def count_discontinuous(spans: Iterable[Span]) -> int:
    return sum(bool(span.gaps) for span in spans)


def joined_warning(count: int, noun: str, reason: str) -> list[str]:
    joined = f"Joined {plural(count, f'discontinuous {noun}')}, from the first character to the last"
    return [f"{joined}, since {reason}"] if count else []


def count_conflicts(spans: list[Span]) -> int:
    """How many spans begin inside a span of another category."""
    conflicts = 0
    # Where the open spans of each category end, and the last of those ends.
    reach: dict[int, int] = {}
    furthest = 0
    for start, end, category, _ in sorted(spans):
        if start >= end:
            continue
        if start >= furthest:
            reach, furthest = {category: end}, end
            continue
        reach = {other: last for other, last in reach.items() if last > start}
        conflicts += len(reach) > (category in reach)
        reach[category] = max(end, reach.get(category, end))
        furthest = max(furthest, end)
    return conflicts


def count_overlaps(spans: list[Span]) -> int:
    """How many spans begin inside another."""
    return count_conflicts([span._replace(category=index) for index, span in enumerate(spans)])
