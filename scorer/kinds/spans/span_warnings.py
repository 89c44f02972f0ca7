"""Signs, in spans that can be scored, that they are not what their author meant."""

from collections.abc import Iterator, Sequence

from scorer.kinds.spans.markup import Markup
from scorer.reading.problems import plural

_SUSPICIOUS_SHARE = 0.25
_INCLUSIVE_SHARE = 0.8
_COUNTING = "offsets must count characters, not bytes or UTF-16 units, with CRLF as one"


def misquote_warning(places: Sequence[str], noun: str = "span") -> Iterator[str]:
    if places:
        yield (
            f"The offsets of {plural(len(places), noun)} do not select the text that is quoted, "
            f"first at {places[0]}. They are scored as written; {_COUNTING} and a BOM as character 0"
        )


def span_warnings(notes: dict[str, str], documents: dict[str, Markup]) -> Iterator[str]:
    spans = [(notes[name], span.start, span.end) for name in documents for span in documents[name].spans]
    cut = [(note, start, end) for note, start, end in spans if _cuts(note, start, end)]
    if len(cut) > _SUSPICIOUS_SHARE * len(spans):
        whole = sum(not _cuts(note, start, end + 1) for note, start, end in cut)
        inclusive = "the ends look inclusive, so add 1 to each: end_offset is one past the last character"
        advice = inclusive if whole >= _INCLUSIVE_SHARE * len(cut) else _COUNTING
        yield f"{len(cut) / len(spans):.0%} of the spans cut words: {advice}"
    compared = [(notes[name], span) for name in documents for span in documents[name].refined]
    spaced = {
        "begin": sum(note[span.start].isspace() for note, span in compared),
        "end": sum(note[span.end - 1].isspace() for note, span in compared),
    }
    for side, count in spaced.items():
        if count > _SUSPICIOUS_SHARE * len(compared):
            yield (
                f"{count / len(compared):.0%} of the spans {side} with a space, "
                "as some tokenizers' offsets do; they are scored as written, so trim them"
            )


def _cuts(note: str, start: int, end: int) -> bool:
    if start > 0 and note[start - 1 : start + 1].isalnum():
        return True
    return end < len(note) and note[end - 1 : end + 1].isalnum()
