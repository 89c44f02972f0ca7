"""Every file inside an archive, however it is nested, and why any of them cannot be read."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, cast

from scorer.reading.files import GZIP_MAGIC, MAX_BYTES, MEGABYTE, ZIP_MAGIC

_DEEPEST = 5
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    GZIP_MAGIC: gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_TAR_MAGIC_AT = 257
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_ENCRYPTED_FLAG = 1
# Microsoft's and OpenDocument's files are zips of XML, and each has one of these.
_OFFICE_MARKERS = {"[Content_Types].xml", "mimetype", "xl/workbook.xml"}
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
_OVER_THE_LIMIT = f"is over the {MAX_BYTES // MEGABYTE} MB that are read"


@dataclass(frozen=True, repr=False)
class Member:
    """`data` is as much as was read. If that is not all, `fault` says why, in words that follow the name."""

    name: str
    data: bytes = b""
    fault: str = ""


def walk(file: IO[bytes], name: str, depth: int = _DEEPEST) -> Iterator[Member]:
    """The file itself, or each file in a zip, tar, gzip, bzip2 or xz archive. It must be able to seek."""
    try:
        head = file.read(512)
        file.seek(0)
        decompressors = [each for magic, each in _DECOMPRESSORS.items() if head.startswith(magic)]
        is_tar = head.startswith(b"ustar", _TAR_MAGIC_AT)
        if not (decompressors or is_tar or head.startswith(ZIP_MAGIC)):
            data = file.read(MAX_BYTES)
            yield Member(name, data, _OVER_THE_LIMIT if file.read(1) else "")
        elif not depth:
            yield Member(name, fault="lies too deep in other archives")
        elif is_tar:
            yield from _tar_members(file, depth)
        elif decompressors:
            with decompressors[0](file) as unpacked:
                yield from walk(cast(IO[bytes], unpacked), name, depth - 1)
        else:
            yield from _zip_members(file, name, depth)
    except _DAMAGE:
        yield Member(name, fault="is a damaged archive")


def _zip_members(file: IO[bytes], name: str, depth: int) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        if _OFFICE_MARKERS.intersection(archive.namelist()):
            yield Member(name, fault="is an Excel or other office document")
            return
        for entry in archive.infolist():
            if entry.flag_bits & _ENCRYPTED_FLAG:
                yield Member(entry.filename, fault="is encrypted")
            elif entry.compress_type not in _ZIP_METHODS:
                yield Member(entry.filename, fault="is compressed with Deflate64 or another unusual method")
            elif not entry.is_dir():
                with archive.open(entry) as unpacked:
                    yield from walk(unpacked, entry.filename, depth - 1)


def _tar_members(file: IO[bytes], depth: int) -> Iterator[Member]:
    # It is read as a stream, since going back in a gzip means unpacking it again from its start.
    with tarfile.open(fileobj=file, mode="r|") as archive:
        for entry in archive:
            if entry.isfile() and (stream := archive.extractfile(entry)):
                if entry.size > MAX_BYTES:
                    yield Member(entry.name, fault=_OVER_THE_LIMIT)
                yield from walk(io.BytesIO(stream.read(MAX_BYTES)), entry.name, depth - 1)
