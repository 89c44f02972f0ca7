"""Every file inside an archive, however it is nested, and why any of them cannot be read."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import IO, cast

GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_DEEPEST = 5
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    GZIP_MAGIC: gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_TAR_MAGIC, _TAR_MAGIC_AT = (b"ustar\0", b"ustar  \0"), 257
# zipfile cannot read Deflate64, and unpacks the other methods without a bound on memory.
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED_FLAG, _UTF8_FLAG = 1, 0x800
# Microsoft's and OpenDocument's files are zips of XML, and each has one of these.
OFFICE_MARKERS = {"[Content_Types].xml", "mimetype", "xl/workbook.xml"}
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    OverflowError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


class Unreadable(StrEnum):
    """Why a file was not read whole, in words that follow its name."""

    TOO_LARGE = "is over the {megabytes} MB that are read"
    TOO_DEEP = "lies too deep in other archives"
    DAMAGED = "is a damaged archive"
    ENCRYPTED = "is encrypted"
    UNUSUAL = "is compressed with Deflate64 or another unusual method"
    OFFICE = "is an Excel or other office document"


@dataclass(frozen=True, repr=False)
class Member:
    """`data` is as much as was read. If that is not all, there is a `fault`."""

    name: str
    data: bytes = b""
    fault: Unreadable | None = None


# Given the name of a file in a zip, whether to unpack it.
Wanted = Callable[[str], bool]


def walk(
    file: IO[bytes], name: str, limit: int, depth: int = _DEEPEST, wanted: Wanted = lambda _name: True
) -> Iterator[Member]:
    """The file itself, or each file in a zip, tar, gzip, bzip2 or xz archive, up to `limit` bytes of each.

    The file must be able to seek.
    """
    try:
        head = file.read(512)
        file.seek(0)
        decompressors = [each for magic, each in _DECOMPRESSORS.items() if head.startswith(magic)]
        is_tar = head.startswith(_TAR_MAGIC, _TAR_MAGIC_AT)
        if not (decompressors or is_tar or head.startswith(ZIP_MAGIC)):
            data = file.read(limit)
            yield Member(name, data, Unreadable.TOO_LARGE if file.read(1) else None)
        elif not depth:
            yield Member(name, fault=Unreadable.TOO_DEEP)
        elif is_tar:
            yield from _tar_members(file, limit, depth)
        elif decompressors:
            with decompressors[0](file) as unpacked:
                yield from walk(cast(IO[bytes], unpacked), name, limit, depth - 1)
        else:
            yield from _zip_members(file, name, limit, depth, wanted)
    except _DAMAGE:
        yield Member(name, fault=Unreadable.DAMAGED)


def zip_names(data: bytes) -> list[str] | None:
    """The names in a zip, or None if it is damaged."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return [*map(_name_of, archive.infolist())]
    except _DAMAGE:
        return None


def _name_of(entry: zipfile.ZipInfo) -> str:
    """A Mac writes names in UTF-8 without the flag that says so, and zipfile then takes them for cp437."""
    if not entry.flag_bits & _UTF8_FLAG and not entry.filename.isascii():
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename


def _zip_members(file: IO[bytes], name: str, limit: int, depth: int, wanted: Wanted) -> Iterator[Member]:
    size = file.seek(0, io.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        if OFFICE_MARKERS.intersection(archive.namelist()):
            yield Member(name, fault=Unreadable.OFFICE)
            return
        entries = [
            entry for entry in archive.infolist() if entry.filename[-1:] != "/" and wanted(_name_of(entry))
        ]
        if sum(entry.compress_size for entry in entries) > size:
            raise zipfile.BadZipFile  # Members that share their bytes would be unpacked over and over.
        for entry in entries:
            if entry.flag_bits & _ENCRYPTED_FLAG:
                yield Member(_name_of(entry), fault=Unreadable.ENCRYPTED)
            elif entry.compress_type not in _ZIP_METHODS:
                yield Member(_name_of(entry), fault=Unreadable.UNUSUAL)
            else:
                with archive.open(entry) as unpacked:
                    yield from walk(unpacked, _name_of(entry), limit, depth - 1)


def _tar_members(file: IO[bytes], limit: int, depth: int) -> Iterator[Member]:
    # It is read as a stream, since going back in a gzip means unpacking it again from its start.
    with tarfile.open(fileobj=file, mode="r|") as archive:
        for entry in archive:
            if entry.isfile() and (stream := archive.extractfile(entry)):
                if entry.size > limit:
                    yield Member(entry.name, fault=Unreadable.TOO_LARGE)
                yield from walk(io.BytesIO(stream.read(limit)), entry.name, limit, depth - 1)
