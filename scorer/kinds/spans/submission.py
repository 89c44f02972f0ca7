"""Span submissions: reading and checking them against the notes, and writing them."""

import difflib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scorer.core.gold import Inputs
from scorer.core.task import Task
from scorer.kinds.spans.markup import Markup, count_conflicts
from scorer.kinds.spans.notes import SPAN_KEYS, Span, category_id, document_id
from scorer.kinds.spans.records import read_records
from scorer.kinds.spans.refine import widen
from scorer.reading.files import MAX_RECORDS, Source
from scorer.reading.numbers import whole_number
from scorer.reading.problems import InputError, Problems, plural, shown, shown_number

MAX_TEXT_MULTIPLE = 200
_SUSPICIOUS_CUT_SHARE = 0.25
_MISTAKEN_KEYS = (
    "start",
    "begin",
    "end",
    "label",
    "type",
    "id",
    "doc_id",
    "filename",
    "spans",
    "annotations",
)


class OtherSplitError(InputError):
    """A submission whose every document is outside the split."""


@dataclass(frozen=True, repr=False)
class SpanPredictions:
    documents: dict[str, Markup]
    warnings: list[str]


class SpanInputs(Inputs[SpanPredictions]):
    suffixes = (".json", ".jsonl", ".ndjson")

    def __init__(self, task: Task, notes: dict[str, str], split: Sequence[str] | None = None) -> None:
        self.task = task
        self.notes = notes
        self.ids = list(notes)
        self.split = None if split is None else set(split)

    def parse(self, source: Source) -> SpanPredictions:
        records = read_records(source)
        return self._check([] if records == [{}] else records, source.name)

    def accept(self, predictions: Any) -> SpanPredictions:
        if isinstance(predictions, Mapping) or not isinstance(predictions, Iterable):
            raise InputError("predictions: expected a list of objects with file_name and predictions")
        return self._check(list(predictions), "predictions")

    def _check(self, records: list[Any], file: str) -> SpanPredictions:
        lists = (record.get("predictions") for record in records if isinstance(record, dict))
        if len(records) > MAX_RECORDS or sum(len(x) for x in lists if isinstance(x, list)) > MAX_RECORDS:
            raise InputError(f"{file}: over the limit of {MAX_RECORDS:,} spans")
        problems = Problems()
        spans: dict[str, list[Span]] = {}
        outside = 0
        for where, name, entries in _documents(records, file, problems):
            if name in self.notes:
                spans[name] = list(self._spans(entries, len(self.notes[name]), where, problems))
            elif self.split is not None and name not in self.split:
                outside += 1
            else:
                problems.add(where, "no such document" + ("" if problems.full else self._nearest(name)))
        problems.raise_any()
        if outside and not spans:
            found = plural(outside, "document")
            raise OtherSplitError(
                f"{file}: none of its {found} is in this split; predict on the split's notes"
            )
        scored = {name: [span for span in spans[name] if span.category in self.task.labels] for name in spans}
        marked = sum(end - start for document in scored.values() for start, end, _ in document)
        if marked > MAX_TEXT_MULTIPLE * sum(map(len, self.notes.values())):
            raise InputError(
                f"{file}: the spans' text is over the limit of {MAX_TEXT_MULTIPLE} times the notes'"
            )
        documents = {name: Markup.of(self.notes[name], scored[name]) for name in scored}
        ignored = sum(len(spans[name]) - len(scored[name]) for name in spans)
        return SpanPredictions(documents, list(self._warnings(documents, outside, ignored)))

    def _nearest(self, name: str) -> str:
        nearest = difflib.get_close_matches(name[:100], self.ids, n=1)
        return f"; did you mean {nearest[0]}?" if nearest else f"; ids look like {self.ids[0]}"

    def _spans(self, entries: list[Any], length: int, where: str, problems: Problems) -> Iterator[Span]:
        allowed = {*self.task.labels, *self.task.ignored}
        for number, entry in enumerate(entries, 1):
            try:
                start, end = whole_number(entry["start_offset"]), whole_number(entry["end_offset"])
                category = category_id(entry["category"], self.task)
            except (KeyError, TypeError, IndexError):
                problems.add(f"{where}, span {number}", _key_advice(entry, SPAN_KEYS))
                continue
            if start is None or end is None or not 0 <= start < end <= length:
                problems.add(f"{where}, span {number}", _offset_advice(entry, start, end, length))
            elif category is not None and category in allowed:
                yield Span(start, end, category)
            if category not in allowed:
                written = shown_number(entry["category"])
                advice = f"category {written} is unknown; use {self.task.describe_labels()}"
                problems.add(f"{where}, span {number}", advice)

    def _warnings(self, documents: dict[str, Markup], outside: int, ignored: int) -> Iterator[str]:
        spans = sum(len(markup.spans) for markup in documents.values())
        if absent := len(self.notes) - len(documents):
            of_all = f"{absent:,} of {plural(len(self.notes), 'document')}"
            yield f"No entry for {of_all}: their spans count as misses"
        elif not spans:
            yield f"No spans in any of {plural(len(documents), 'document')}: all gold spans count as misses"
        if outside:
            yield f"Left out {plural(outside, 'predicted document')} outside the split"
        if ignored:
            categories = " or ".join(map(str, self.task.ignored))
            yield f"Ignored {plural(ignored, 'span')} of category {categories}, which the task does not score"
        if conflicts := sum(count_conflicts(markup.spans) for markup in documents.values()):
            yield (
                f"{plural(conflicts, 'overlap')} between spans of different categories: "
                "the first listed wins the token, so list the most confident first"
            )
        if dropped := spans - sum(len(markup.refined) for markup in documents.values()):
            yield f"Span F1 drops {plural(dropped, 'span')} of only punctuation or space, refined to nothing"
        cut = sum(
            widen(self.notes[name], start, end) != (start, end)
            for name, markup in documents.items()
            for start, end, _ in markup.spans
        )
        if cut > _SUSPICIOUS_CUT_SHARE * spans:
            yield (
                f"{cut / spans:.0%} of the spans cut words: offsets must count characters, "
                "not bytes or UTF-16 units, with CRLF as one"
            )


def _documents(records: list[Any], file: str, problems: Problems) -> Iterator[tuple[str, str, list[Any]]]:
    first_record: dict[str, int] = {}
    for number, record in enumerate(records, 1):
        where = f"{file}: record {number}"
        if not isinstance(record, dict) or "file_name" not in record or "predictions" not in record:
            problems.add(where, _key_advice(record, ("file_name", "predictions")))
            continue
        name = record["file_name"]
        if not isinstance(name, str) and (name := whole_number(name)) is None:
            problems.add(where, f"file_name is {shown(record['file_name'])}; give the document's id")
            continue
        name = document_id(str(name))
        where += f" ({shown(name)})"
        if first_record.setdefault(name, number) != number:
            problems.add(where, f"the same file_name as record {first_record[name]}; merge the two")
        elif not isinstance(record["predictions"], list):
            problems.add(where, "predictions must be a list of spans; write [] for none")
        else:
            yield where, name, record["predictions"]


def _key_advice(entry: object, keys: Sequence[str]) -> str:
    if not isinstance(entry, dict):
        return f"expected an object with the keys {', '.join(keys)}"
    mistaken = ", ".join(key for key in _MISTAKEN_KEYS if key in entry)
    missing = ", ".join(key for key in keys if key not in entry)
    return f"missing {missing}" + (f" (it has {mistaken}); rename the keys" if mistaken else "; add it")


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


def span_submission(spans: Mapping[str, Iterable[tuple[int, int, int]]]) -> str:
    """The text of a submission file: a JSON list, one document a line."""
    return "[\n" + ",\n".join(map(json.dumps, span_records(spans))) + "\n]\n"
