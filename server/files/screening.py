"""Whether a file that is about to be released gives away the gold. This catches slips, not disguises."""

import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import IO, Any

from scorer.internal.files import GZIP_MAGIC, MAX_BYTES, InputError, Source
from scorer.internal.scoring import PACK_FORMAT, Gold
from server.event.folder import DATABASE_FILE
from server.files.label_columns import AnswerKey, holds_labels, table_rows

_PACK_START = re.compile(rb'\{\s*"format":\s*"%s"' % PACK_FORMAT.encode())
_ANNOTATION_SUFFIXES = (".ann", ".json")
_DEEPEST_ARCHIVE = 4
_MOSTLY = 0.8
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


def gold_in(file: IO[bytes], name: str, golds: Mapping[str, Gold[Any]]) -> str | None:
    """What was found, as the start of a sentence. Of each file in an archive, the first 50 MB are read."""
    file.seek(0)
    keys = {gold_name: AnswerKey(gold) for gold_name, gold in golds.items()}
    for inner, data in _contents(file, name, _DEEPEST_ARCHIVE):
        path, where = PurePosixPath(inner), name if inner == name else f"{inner}, in {name},"
        if _PACK_START.match(data):
            return f"{where} is a gold pack"
        if path.name == DATABASE_FILE:
            return f"{where} is an event's database"
        rows = table_rows(data)
        for gold_name, key in keys.items():
            if path.suffix.lower() in _ANNOTATION_SUFFIXES and key.gold.id_key(path.stem) in key.items:
                return f"{where} is named like the annotations of an item in the gold {gold_name}"
            if holds_labels(rows, key) or _answers(Source(inner, data), key):
                return f"{where} holds the answers of the gold {gold_name}, or nearly"
    return None


def _contents(file: IO[bytes], name: str, depth: int) -> Iterator[tuple[str, bytes]]:
    """The name and the first bytes of the file, or of each file in it."""
    head = file.read(512)
    file.seek(0)
    if depth and head.startswith(GZIP_MAGIC):
        with suppress(*_DAMAGE), gzip.open(file) as unpacked:
            yield from _contents(unpacked, name, depth - 1)  # type: ignore[arg-type]
    elif depth and head.startswith(b"PK\x03\x04"):
        with suppress(*_DAMAGE), zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                with suppress(*_DAMAGE), archive.open(member) as unpacked:
                    yield from _contents(unpacked, member.filename, depth - 1)
    elif depth and head[257:262] == b"ustar":
        # As a stream, since going back in a gzip means unpacking it again from its start.
        with suppress(*_DAMAGE), tarfile.open(fileobj=file, mode="r|") as tar:
            for entry in tar:
                if entry.isfile() and (stream := tar.extractfile(entry)):
                    yield from _contents(io.BytesIO(stream.read(MAX_BYTES)), entry.name, depth - 1)
    else:
        yield name, file.read(MAX_BYTES)


def _answers(source: Source, key: AnswerKey) -> bool:
    """Whether, sent as a submission, it would have most items exactly right."""
    gold = key.gold
    if PurePosixPath(source.name.lower().removesuffix(".gz")).suffix not in gold.inputs.suffixes:
        return False
    try:
        marks = gold.marks(gold.inputs.parse(source))
    except InputError:
        return False
    # A sample submission with one answer throughout is mostly right where one answer is most of the gold.
    ((usual, _),) = Counter(marks).most_common(1)
    right = [mark == truth for mark, truth in zip(marks, key.truths, strict=True) if truth != usual]
    return sum(right) > _MOSTLY * len(right)
