"""Whether a file that is about to be released gives a gold away. This catches slips, not disguises."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO

from scorer.core.gold import AnyGold
from scorer.core.kind import MOSTLY, Finder
from scorer.kinds.json_records import read_records
from scorer.kinds.registry import KINDS
from scorer.reading.archives import Member, walk
from scorer.reading.files import MAX_BYTES, MEGABYTE, Source
from scorer.reading.problems import InputError, LimitError
from scorer.tasks.packs import is_unzipped_pack

_JSON_OPENING = re.compile(r'\s*(\[\s*)?\{\s*"')
_XML_OPENING = re.compile(rb"(\xef\xbb\xbf)?\s*<\?xml\s")
_FIRST_CELL = re.compile(r'^"?([^,;|"\t\r\n]{1,200})', re.MULTILINE)
_SQLITE_MAGIC = b"SQLite format 3\0"
_EVENT_TABLE = b"CREATE TABLE gold_versions"


@dataclass(frozen=True)
class Finding:
    """A sentence about a file, without its full stop. One that is not `certain` could not be checked."""

    text: str
    certain: bool
    # The name of the gold that it is about, if it is about one.
    gold: str | None = None


def screen(file: IO[bytes], name: str, golds: Mapping[str, AnyGold]) -> Iterator[Finding]:
    """Puts the file, or each file in an archive, through the readers of each gold's kind."""
    finders = {gold_name: KINDS[gold.task.kind].finder(gold) for gold_name, gold in golds.items()}
    file.seek(0)
    for member in walk(file, name, MAX_BYTES):
        where = name if member.name == name else f"{member.name}, in {name},"
        if is_unzipped_pack(member.data):
            yield Finding(f"{where} is a gold pack", certain=True)
        elif member.data.startswith(_SQLITE_MAGIC) and _EVENT_TABLE in member.data:
            yield Finding(f"{where} is an event's database", certain=True)
        elif source := _as_text(member):
            for gold_name, finder in finders.items():
                yield from _findings(finder, source, where, gold_name, len(golds[gold_name].ids))
                if _lists_scored_items(source, golds[gold_name]):
                    text = f"{where} lists the items that the gold {gold_name} scores, and few of the others"
                    yield Finding(text, False, gold_name)
            if not member.fault and _is_broken_json(source):
                yield Finding(f"{where} is JSON that cannot be read", certain=False)
            elif _XML_OPENING.match(source.data):
                yield Finding(f"{where} is XML, whose annotations the kit cannot read", certain=False)
        elif not member.fault and not _is_macos_metadata(member.name):
            yield Finding(f"{where} is not UTF-8 text", certain=False)
        if member.fault:
            why = member.fault.format(megabytes=MAX_BYTES // MEGABYTE)
            yield Finding(f"{where} {why}", certain=False)


def _findings(finder: Finder, source: Source, where: str, gold: str, items: int) -> Iterator[Finding]:
    try:
        found = finder(source)
    except LimitError:
        yield Finding(f"{where} has more records than are read", certain=False)
        return
    if found.items:
        share = f"{found.items:,} of its {items:,} items"
        yield Finding(f"{where} holds the answers of the gold {gold}, or nearly, for {share}", True, gold)
    elif found.same_counts:
        text = f"{where} has no ids, and as many rows of each label as the gold {gold}"
        yield Finding(f"{text}, so it may be that gold in another order", False, gold)


def _lists_scored_items(source: Source, gold: AnyGold) -> bool:
    """A file that begins its lines with their ids would tell them from the background."""
    background = len(gold.inputs.ids) - len(gold.ids)
    if not background:
        return False
    listed = {*map(gold.id_key, _FIRST_CELL.findall(source.text()))}
    scored, released = (len(listed & {*map(gold.id_key, ids)}) for ids in (gold.ids, gold.inputs.ids))
    return scored > MOSTLY * len(gold.ids) and released - scored < (1 - MOSTLY) * background


def _as_text(member: Member) -> Source | None:
    # Of a file that was cut short, the last line may end inside a character.
    source = Source(member.name, member.data.rpartition(b"\n")[0] if member.fault else member.data)
    with suppress(InputError):
        return None if "\0" in source.text() else source
    return None


def _is_broken_json(source: Source) -> bool:
    try:
        if _JSON_OPENING.match(source.text()):
            read_records(source)
    except InputError:
        return True
    return False


def _is_macos_metadata(name: str) -> bool:
    file = PurePosixPath(name).name
    return file == ".DS_Store" or file.startswith("._")
