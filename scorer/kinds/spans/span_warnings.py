"""Signs, in spans that can be scored, that they are not what their author meant."""

from collections.abc import Iterator

from scorer.kinds.spans.listings import Listing
from scorer.kinds.spans.markup import Markup
from scorer.reading.problems import plural

_SUSPICIOUS_CUT_SHARE = 0.25
_INCLUSIVE_SHARE = 0.8
_COUNTING = "offsets must count characters, not bytes or UTF-16 units, with CRLF as one"


def span_warnings(
    notes: dict[str, str], documents: dict[str, Markup], listings: list[Listing]
) -> Iterator[str]:
    spans = [(notes[name], start, end) for name in documents for start, end, _ in documents[name].spans]
    misquoted = [
        listing.place(number)
        for listing in listings
        for number, mention in enumerate(listing.mentions)
        if not mention.agrees(notes[listing.name])
    ]
    if misquoted:
        yield (
            f"The offsets of {plural(len(misquoted), 'span')} do not select the text that is quoted, "
            f"first at {misquoted[0]}. They are scored as written; a BOM counts as character 0"
        )
    cut = [(note, start, end) for note, start, end in spans if _cuts(note, start, end)]
    if len(cut) > _SUSPICIOUS_CUT_SHARE * len(spans):
        whole = sum(not _cuts(note, start, end + 1) for note, start, end in cut)
        inclusive = "the ends look inclusive, so add 1 to each: end_offset is one past the last character"
        advice = inclusive if whole >= _INCLUSIVE_SHARE * len(cut) else _COUNTING
        yield f"{len(cut) / len(spans):.0%} of the spans cut words: {advice}"


def _cuts(note: str, start: int, end: int) -> bool:
    if start > 0 and note[start - 1 : start + 1].isalnum():
        return True
    return end < len(note) and note[end - 1 : end + 1].isalnum()
