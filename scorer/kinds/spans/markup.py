"""A note's spans, with what refinement makes of them. Gold and predictions are held alike."""

from collections.abc import Iterator
from dataclasses import dataclass

from scorer.core.task import Task
from scorer.kinds.spans.notes import Span
from scorer.kinds.spans.refine import refine_span

MEDEXACT = "medexact"


@dataclass(frozen=True)
class Markup:
    """`spans` are as written, in order; `refined` leaves out those with no content."""

    spans: list[Span]
    refined: list[Span]

    @classmethod
    def of(cls, text: str, spans: list[Span]) -> "Markup":
        return cls(spans, list(_refined(text, spans)))

    def keys(self, text: str) -> set[tuple[int, str]]:
        """What the official span F1 matches: category and text, wherever it stands."""
        return {(category, text[start:end].lower()) for start, end, category in self.refined}


def is_refined(task: Task) -> bool:
    """Only MedExACT's metric moves a span's ends. The others take offsets as written."""
    return task.metric == MEDEXACT


def markup_for(task: Task, text: str, spans: list[Span]) -> Markup:
    return Markup.of(text, spans) if is_refined(task) else Markup(spans, spans)


def _refined(text: str, spans: list[Span]) -> Iterator[Span]:
    for span in spans:
        start, end = refine_span(text, span.start, span.end)
        if start is not None and end is not None:
            yield span if start == span.start and end == span.end else Span(start, end, span.category)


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
    return count_conflicts([Span(start, end, place) for place, (start, end, _) in enumerate(spans)])
