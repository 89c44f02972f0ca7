"""Span submissions: reading and checking them against the notes, and writing them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import itemgetter
from typing import Any

from scorer.core.gold import Inputs
from scorer.kinds.coverage import Coverage
from scorer.kinds.samples import sample_ids
from scorer.kinds.spans.listings import (
    Listing,
    ListingReader,
    json_listings,
    key_advice,
)
from scorer.kinds.spans.markup import Markup, count_discontinuous, joined_warning
from scorer.kinds.spans.notes import category_id, document_id, numbering_clash
from scorer.kinds.spans.span import SPAN_KEYS, Span, with_optional_keys
from scorer.kinds.spans.span_warnings import misquote_warning, span_warnings
from scorer.kinds.spans.task import SpanTask
from scorer.reading.files import MAX_BYTES, Source
from scorer.reading.numbers import plain, whole_number
from scorer.reading.problems import InputError, Problems, plural, shown_number

MAX_TEXT_MULTIPLE = 200
_SPAN_VALUES = itemgetter(*SPAN_KEYS)


@dataclass(frozen=True, repr=False)
class SpanPredictions:
    documents: dict[str, Markup]
    warnings: list[str]


class SpanInputs(Inputs[SpanPredictions]):
    task: SpanTask
    # Why discontinuous spans are joined, if they are.
    joins_because = ""

    def __init__(self, task: SpanTask, notes: dict[str, str], split: Sequence[str] | None = None) -> None:
        self.task = task
        self.notes = notes
        self.ids = list(notes)
        self.split = None if split is None else set(split)
        # An earlier release's pack has its ids as a Mac spelt their accents.
        self._own_ids = {document_id(name): name for name in notes}

    def read(self, source: Source, max_bytes: int = MAX_BYTES, *, strict: bool = False) -> SpanPredictions:
        notes = {name: self.notes[own] for name, own in self._own_ids.items()}
        reader = ListingReader(self.task, notes, strict=strict)
        listings = reader.read(source, max_bytes)
        return self._check(listings, source.name, reader.problems, reader.warnings, strict=strict)

    def accept(self, predictions: Any) -> SpanPredictions:
        if isinstance(predictions, Mapping) or not isinstance(predictions, Iterable):
            raise InputError("predictions: expected a list of objects with file_name and predictions")
        problems = Problems()
        listings = json_listings(list(predictions), "predictions", problems)
        return self._check(listings, "predictions", problems, [], strict=False)

    def sample(self) -> Source:
        """It marks the first word of the first note, and nothing in the others."""
        first, *others = sample_ids(self.ids, has_split=self.split is not None)
        word = re.search(r"\w+", self.notes[first])
        marked = [(word.start(), word.end(), next(iter(self.task.labels)))] if word else []
        records = span_records({first: marked, **{name: [] for name in others}})
        return Source("sample.json", span_submission(records).encode())

    def stored(self) -> dict[str, object]:
        return {"notes": self.notes}

    @staticmethod
    def markup(text: str, spans: list[Span]) -> Markup:
        """Offsets are taken as written."""
        return Markup(spans, spans)

    def metric_warnings(self, documents: list[Markup]) -> Iterable[str]:
        """Of what the task's metric makes of these spans, which their author may not expect."""
        return ()

    def _check(
        self, found: Iterable[Listing], file: str, problems: Problems, unread: list[str], *, strict: bool
    ) -> SpanPredictions:
        listings = [replace(each, name=self._own_ids.get(each.name, each.name)) for each in found]
        places = {listing.name: listing.where for listing in listings}
        coverage = Coverage([*places], self.ids, self.split, "span")
        coverage.check(file, places.__getitem__, problems, strict=strict)
        listings = [listing for listing in listings if listing.name in self.notes]
        reader = _SpanReader(self.task, problems)
        spans = {x.name: list(reader.spans(x, self.notes[x.name])) for x in listings}
        clashes = [f"{file} says {clash}; use the task's numbers, or names alone" for clash in reader.clashes]
        if strict and clashes:
            problems.include(InputError(clashes))
        problems.raise_any()
        scored = {name: [span for span in spans[name] if span.category in self.task.labels] for name in spans}
        marked = sum(span.end - span.start for document in scored.values() for span in document)
        if marked > MAX_TEXT_MULTIPLE * sum(map(len, self.notes.values())):
            raise InputError(
                f"{file}: the spans' text is over the limit of {MAX_TEXT_MULTIPLE} times the notes'"
            )
        warnings = [*coverage.warnings(), *clashes[:1], *unread]
        if self.joins_because and (count := sum(map(count_discontinuous, scored.values()))):
            warnings += joined_warning(count, "span", self.joins_because)
            scored = {name: [span.joined() for span in scored[name]] for name in scored}
        documents = {name: self.markup(self.notes[name], scored[name]) for name in scored}
        if not coverage.missing and not any(scored.values()):
            warnings.append(
                f"No spans in any of {plural(len(spans), 'document')}: all gold spans count as misses"
            )
        if ignored := sum(len(spans[name]) - len(scored[name]) for name in spans):
            categories = " or ".join(map(str, self.task.ignored))
            warnings.append(
                f"Ignored {plural(ignored, 'span')} of category {categories}, which the task does not score"
            )
        warnings += self.metric_warnings(list(documents.values()))
        warnings += [*misquote_warning(reader.misquoted), *span_warnings(self.notes, documents)]
        return SpanPredictions(documents, warnings)


class _SpanReader:
    """Checks entries against a note's length and the task's categories."""

    def __init__(self, task: SpanTask, problems: Problems) -> None:
        self.task = task
        self.problems = problems
        self.clashes: dict[str, None] = {}
        self._allowed = {*task.labels, *task.ignored}
        self.misquoted: list[str] = []
        self._known = lru_cache(maxsize=1024)(self._category)

    def spans(self, listing: Listing, note: str) -> Iterator[Span]:
        length = len(note)
        for number, entry in enumerate(listing.entries):
            try:
                start, end, written = _SPAN_VALUES(entry)
            except (KeyError, TypeError, IndexError):
                self.problems.add(listing.place(number), key_advice(entry, SPAN_KEYS))
                continue
            if type(start) is not int or type(end) is not int:
                start, end = whole_number(start), whole_number(end)
            category = self._known(written) if type(written) in (int, str) else self._category(plain(written))
            if start is None or end is None or not 0 <= start < end <= length:
                self.problems.add(listing.place(number), _offset_advice(entry, start, end, length))
            elif category is not None and len(entry) == len(SPAN_KEYS):
                yield Span(start, end, category)
            elif category is not None:
                yield from self._detailed(Span(start, end, category), listing, number, note)
            if category is None:
                advice = self.task.label_advice(written, suggest=not self.problems.full)
                self.problems.add(
                    listing.place(number), f"category {shown_number(written)} is unknown; {advice}"
                )

    def _detailed(self, span: Span, listing: Listing, number: int, note: str) -> Iterator[Span]:
        entry = listing.entries[number]
        try:
            span, quote = with_optional_keys(span, entry if hasattr(entry, "get") else {})
        except InputError as error:
            self.problems.add(listing.place(number), str(error))
            return
        if quote and not quote.agrees(note):
            self.misquoted.append(listing.place(number))
        yield span

    def _category(self, written: object) -> int | None:
        category = category_id(written, self.task)
        if not self.task.typed and category not in self.task.ignored:
            # An untyped task takes a system's output whatever it calls its spans.
            return category if category in self._allowed else min(self.task.labels)
        if clash := numbering_clash(written, self.task):
            self.clashes[clash] = None
        return category if category in self._allowed else None


def _offset_advice(entry: dict[str, Any], start: int | None, end: int | None, length: int) -> str:
    offsets = f"offsets {shown_number(entry['start_offset'])} to {shown_number(entry['end_offset'])}"
    if start is None or end is None:
        return f"{offsets} must be whole numbers"
    if start < 0 or end < 0:
        return f"{offsets} must not be negative; count from the start of the note"
    if start > end:
        return f"{offsets} are reversed; swap them"
    if start == end:
        return f"{offsets} make an empty span; end_offset is one past the last character"
    return (
        f"{offsets} run past the end of the note ({length:,} characters); count characters, with CRLF as one"
    )


def span_records(spans: Mapping[str, Iterable[tuple[int, int, int]]]) -> list[dict[str, Any]]:
    """`(start, end, category)` triples by document, as the records of a submission."""
    return [
        {
            "file_name": name,
            "predictions": [dict(zip(SPAN_KEYS, map(int, span), strict=True)) for span in found],
        }
        for name, found in spans.items()
    ]


def span_submission(records: Iterable[dict[str, Any]]) -> str:
    """The text of a submission file: a JSON list, one document a line."""
    return "[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n"
