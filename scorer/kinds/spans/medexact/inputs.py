"""A submission under MedExACT's metric, which moves each span's ends before it compares their texts."""

from collections.abc import Iterator

from scorer.kinds.spans.markup import Markup, count_conflicts
from scorer.kinds.spans.medexact.refine import refine_span
from scorer.kinds.spans.span import Span
from scorer.kinds.spans.submission import SpanInputs
from scorer.reading.problems import plural


class MedexactInputs(SpanInputs):
    joins_because = "MedExACT's metric knows only contiguous spans"

    @staticmethod
    def markup(text: str, spans: list[Span]) -> Markup:
        """A span with no content is refined to nothing."""
        refined = []
        for span in spans:
            start, end = refine_span(text, span.start, span.end)
            if start is not None and end is not None:
                unmoved = start == span.start and end == span.end
                refined.append(span if unmoved else Span(start, end, span.category))
        return Markup(spans, refined)

    def metric_warnings(self, documents: list[Markup]) -> Iterator[str]:
        if self.task.typed and (conflicts := sum(count_conflicts(markup.spans) for markup in documents)):
            yield (
                f"{plural(conflicts, 'overlap')} between spans of different categories: "
                "the first listed wins the token, so list the most confident first"
            )
        if dropped := sum(len(markup.spans) - len(markup.refined) for markup in documents):
            yield f"Span F1 drops {plural(dropped, 'span')} of only punctuation or space, refined to nothing"
