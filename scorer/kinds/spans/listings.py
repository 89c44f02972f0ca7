"""What a span submission lists for each document, in any of its formats, before the notes are consulted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from scorer.kinds.spans.formats.brat import located, read_mentions
from scorer.kinds.spans.formats.mentions import Mention, check_size
from scorer.kinds.spans.formats.pubtator import read_articles
from scorer.kinds.spans.notes import document_id
from scorer.reading.files import MAX_RECORDS, Source
from scorer.reading.numbers import plain, whole_number
from scorer.reading.problems import InputError, LimitError, Problems, shown

_MISTAKEN_KEYS = "start begin end label type id doc_id filename spans annotations".split()


@dataclass(frozen=True, repr=False)
class Listing:
    """`entries` are objects with a span's three keys. From a format of lines, each has its mention."""

    where: str
    name: str
    entries: list[Any]
    mentions: Sequence[Mention] = ()

    @classmethod
    def of(cls, where: str, name: str, mentions: list[Mention]) -> "Listing":
        entries = [{"start_offset": x.start, "end_offset": x.end, "category": x.type} for x in mentions]
        return cls(where, name, entries, mentions)

    def place(self, entry: int) -> str:
        return f"{self.where}, " + (
            f"line {self.mentions[entry].line}" if self.mentions else f"span {entry + 1}"
        )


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


def brat_listings(
    sources: list[Source], file: str, notes: Mapping[str, str], problems: Problems
) -> Iterator[Listing]:
    check_size(file, sources)
    seen = set()
    for source in sources:
        name = document_id(PurePosixPath(source.name).stem)
        where = f"{file}: {name if name in notes else shown(name)}.ann"
        if name in seen:
            problems.add(where, "two folders hold a file of this name; submit one run at a time")
            continue
        seen.add(name)
        try:
            mentions = read_mentions(Source(where, source.data), problems)
        except InputError as error:
            problems.include(error)
            continue
        if name in notes:
            # brat counts both characters of CRLF.
            mentions = located(mentions, notes[name], notes[name].replace("\n", "\r\n"))
        yield Listing.of(where, name, mentions)


def pubtator_listings(source: Source, problems: Problems) -> Iterator[Listing]:
    check_size(source.name, [source])
    for article in read_articles(source, problems):
        yield Listing.of(
            f"{source.name}: id {shown(article.name)}", document_id(article.name), article.mentions
        )


def key_advice(entry: object, keys: Sequence[str]) -> str:
    if not isinstance(entry, dict):
        return f"expected an object with the keys {', '.join(keys)}"
    mistaken = ", ".join(key for key in _MISTAKEN_KEYS if key in entry)
    missing = ", ".join(key for key in keys if key not in entry)
    return f"missing {missing}" + (f" (it has {mistaken}); rename the keys" if mistaken else "; add it")
