"""A note's spans, and how they overlap. Gold and predictions are held alike."""

from dataclasses import dataclass

from scorer.kinds.spans.notes import Span


@dataclass(frozen=True)
class Markup:
    """`spans` are as written, in order; `refined` are as the metric takes them."""

    spans: list[Span]
    refined: list[Span]


def count_conflicts(spans: list[Span]) -> int:
    """How many spans begin inside a span of another category."""
    conflicts = 0
    # Where the open spans of each category end, and the last of those ends.
    reach: dict[int, int] = {}
    furthest = 0
    for start, end, category in sorted(spans):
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
    return count_conflicts([Span(start, end, index) for index, (start, end, _) in enumerate(spans)])
