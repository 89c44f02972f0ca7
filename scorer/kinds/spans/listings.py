"""What a span submission lists for each document, in any of its formats, before the notes are consulted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from scorer.formats.brat import located, read_annotations
from scorer.formats.conll import CONLL_SUFFIXES, is_conll
from scorer.formats.documents import Annotated, check_size, count_annotations, left_out
from scorer.formats.pubtator import PUBTATOR_SUFFIXES, is_pubtator, read_articles
from scorer.kinds.json_records import JSON_SUFFIXES, is_json, read_records
from scorer.kinds.spans.conll_submission import conll_predictions
from scorer.kinds.spans.notes import document_id
from scorer.kinds.spans.task import SpanTask
from scorer.reading.files import MAX_RECORDS, Source
from scorer.reading.numbers import plain, whole_number
from scorer.reading.problems import InputError, LimitError, Problems, plural, shown, shown_name, some

_MISTAKEN_KEYS = "start begin end label type id doc_id filename spans annotations".split()


@dataclass(frozen=True, repr=False)
class Listing:
    """`entries` are objects with a span's keys. From a format of lines, each has its line."""

    where: str
    name: str
    entries: list[Any]
    lines: Sequence[int] = ()

    def place(self, entry: int) -> str:
        return f"{self.where}, " + (f"line {self.lines[entry]}" if self.lines else f"span {entry + 1}")


class ListingReader:
    """Reads one submission. `notes` are by the ids that `document_id` gives."""

    def __init__(self, task: SpanTask, notes: Mapping[str, str], *, strict: bool) -> None:
        self._task, self._notes, self._strict = task, notes, strict
        self.problems = Problems()
        self.warnings: list[str] = []

    def read(self, source: Source, max_bytes: int) -> list[Listing]:
        """A zip holds .ann files, or one file of another format. Their content tells them apart."""
        annotations = source.members((".ann",), max_bytes)
        others = source.members(
            (*JSON_SUFFIXES, *PUBTATOR_SUFFIXES, *CONLL_SUFFIXES),
            max_bytes,
            lambda name: not self._is_note(name),
        )
        runs = [
            each for each in others if b'"file_name"' in each.data or is_pubtator(each) or _is_tagged(each)
        ]
        if len(runs) + bool(annotations) > 1:
            found = [*map(_file_name, runs)]
            if annotations:
                found.append(plural(len(annotations), ".ann file"))
            raise InputError(
                f"{source.name}: the zip holds several submissions ({some(found)}); it must hold one"
            )
        if not runs and not annotations:
            return self.parse(source.unpacked(JSON_SUFFIXES, max_bytes))
        if unread := [_file_name(each) for each in others if each not in runs]:
            self.warnings.append(f"{source.name}: not read, for want of predictions: {some(unread)}")
        if annotations:
            return self._listed([*self._brat(annotations, source.name)])
        return self.parse(Source(source.name, runs[0].data))

    def parse(self, source: Source) -> list[Listing]:
        if is_pubtator(source):
            check_size(source.name, [source])
            articles = read_articles(source, self.problems)
            return self._listed([replace(x, file=f"{x.file}: id {shown(x.name)}") for x in articles])
        if source.name.lower().endswith(".ann"):
            raise InputError(f"{source.name}: submit the .ann files together, as a folder or a zip")
        if _is_tagged(source):
            return self._listed(
                [*conll_predictions(source, self._task, self._notes, self.problems, self.warnings)]
            )
        records = read_records(source)
        if records == [{}]:
            if self._strict:
                raise InputError(f"{source.name}: this holds one empty object, and no predictions")
            records = []
        return [*json_listings(records, source.name, self.problems)]

    def _is_note(self, name: str) -> bool:
        path = PurePosixPath(name.replace("\\", "/"))
        return path.suffix.lower() == ".txt" and document_id(path.stem) in self._notes

    def _brat(self, sources: list[Source], file: str) -> Iterator[Annotated]:
        check_size(file, sources)
        seen = set()
        for source in sources:
            name = document_id(PurePosixPath(source.name).stem)
            where = f"{file}: {name if name in self._notes else shown(name)}.ann"
            if name in seen:
                self.problems.add(where, "two folders hold a file of this name; submit one run at a time")
                continue
            seen.add(name)
            try:
                document = replace(read_annotations(Source(where, source.data), self.problems), name=name)
            except InputError as error:
                self.problems.include(error)
                continue
            if (note := self._notes.get(name)) is not None:
                # brat counts both characters of CRLF.
                document = replace(
                    document, mentions=located(document.mentions, note, note.replace("\n", "\r\n"))
                )
            yield document

    def _listed(self, documents: list[Annotated]) -> list[Listing]:
        self.warnings += left_out(count_annotations(documents))
        return [*map(_listing, documents)]


def _is_tagged(source: Source) -> bool:
    return not is_json(source) and is_conll(source)


def _listing(document: Annotated) -> Listing:
    entries = [
        {
            "start_offset": each.start,
            "end_offset": each.end,
            "category": each.type,
            "fragments": each.fragments if len(each.fragments) > 1 else None,
            "text": each.quoted,
        }
        for each in document.mentions
    ]
    return Listing(document.file, document_id(document.name), entries, [x.line for x in document.mentions])


def _file_name(source: Source) -> str:
    return shown_name(PurePosixPath(source.name).name)


def json_listings(records: list[Any], file: str, problems: Problems) -> Iterator[Listing]:
    lists = (record.get("predictions") for record in records if isinstance(record, dict))
    if len(records) > MAX_RECORDS or sum(len(x) for x in lists if isinstance(x, list)) > MAX_RECORDS:
        raise LimitError(f"{file}: over the limit of {MAX_RECORDS:,} spans")
    first_record: dict[str, int] = {}
    for number, record in enumerate(records, 1):
        where = f"{file}: record {number}"
        if not isinstance(record, dict) or "file_name" not in record or "predictions" not in record:
            problems.add(where, key_advice(record, ("file_name", "predictions")))
            continue
        name = plain(record["file_name"])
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
            yield Listing(where, name, record["predictions"])


def key_advice(entry: object, keys: Sequence[str]) -> str:
    if not isinstance(entry, dict):
        return f"expected an object with the keys {', '.join(keys)}"
    mistaken = ", ".join(key for key in _MISTAKEN_KEYS if key in entry)
    missing = ", ".join(key for key in keys if key not in entry)
    return f"missing {missing}" + (f" (it has {mistaken}); rename the keys" if mistaken else "; add it")
