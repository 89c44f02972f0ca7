"""Bytes in and out: size limits, archives, decoding and atomic writes."""

import gzip
import io
import os
import tomllib
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from scorer.reading.problems import InputError
from scorer.reading.protection import protect
from scorer.reading.scratch import clear_abandoned, scratch_folder

StrPath = str | os.PathLike[str]

MEGABYTE = 1_000_000
MAX_BYTES = 50 * MEGABYTE
MAX_RECORDS = 1_000_000
MAX_FILES = 200_000
GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_ARCHIVE_FAULTS = (OSError, EOFError, ValueError, OverflowError, RuntimeError, zlib.error, zipfile.BadZipFile)


@dataclass(frozen=True, repr=False)
class Source:
    """A file's bytes, with the name that messages call it by."""

    name: str
    data: bytes

    @classmethod
    def read(cls, path: StrPath, max_bytes: int | None = None) -> "Source":
        try:
            with Path(path).open("rb") as file:
                protect(path)
                source = cls(str(path), file.read(-1 if max_bytes is None else max_bytes + 1))
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror})") from None
        return source if max_bytes is None else source._within(max_bytes)

    def text(self, encoding: str = "utf-8-sig") -> str:
        try:
            return self.data.decode(encoding)
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"{self.name}: line {line} is not UTF-8 text; save it as UTF-8") from None

    def toml(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text())
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{self.name}: not valid TOML: {error}") from None

    def unpacked(self, suffixes: tuple[str, ...], max_bytes: int = MAX_BYTES) -> "Source":
        """The file itself, or the one file with such a suffix inside a gzip or zip archive."""
        self._within(max_bytes)
        if self.data.startswith(GZIP_MAGIC):
            with self._unpacking(), gzip.open(io.BytesIO(self.data)) as file:
                return Source(self.name, file.read(max_bytes + 1))._within(max_bytes)
        if self.data.startswith(ZIP_MAGIC):
            with self._unpacking(), self._zip() as archive:
                (data,) = self._extract(archive, [self._only_member(archive, suffixes)], max_bytes)
                return Source(self.name, data)
        return self

    def members(
        self, suffixes: tuple[str, ...], max_bytes: int = MAX_BYTES, unless: tuple[str, ...] = ()
    ) -> list["Source"]:
        """A zip's files with such a suffix, by their names in it; none if it has a suffix of `unless`."""
        if not self._within(max_bytes).data.startswith(ZIP_MAGIC):
            return []
        with self._unpacking(), self._zip() as archive:
            if any(is_candidate(name, unless) for name in archive.namelist()):
                return []
            found = [member for member in archive.infolist() if is_candidate(member.filename, suffixes)]
            contents = zip(found, self._extract(archive, found, max_bytes), strict=True)
            return [Source(member.filename.replace("\\", "/"), data) for member, data in contents]

    @contextmanager
    def _unpacking(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except _ARCHIVE_FAULTS:
            raise InputError(f"{self.name}: the archive is damaged or encrypted; pack it again") from None

    def _zip(self) -> zipfile.ZipFile:
        # Counted by their signature, since zipfile builds an object for each before it can be asked.
        if self.data.count(b"PK\x01\x02") > MAX_FILES:
            raise InputError(f"{self.name}: over the limit of {MAX_FILES:,} files")
        return zipfile.ZipFile(io.BytesIO(self.data))

    def _only_member(self, archive: zipfile.ZipFile, suffixes: tuple[str, ...]) -> zipfile.ZipInfo:
        candidates = [member for member in archive.infolist() if is_candidate(member.filename, suffixes)]
        kinds = " or ".join(suffixes)
        if "xl/workbook.xml" in archive.namelist():
            raise InputError(f"{self.name}: this is an Excel workbook; save it as {kinds} in UTF-8")
        if not candidates:
            # pandas names the file after its archive, with no extension of its own.
            bare = ("", Path(Path(self.name).stem).suffix.lower())
            candidates = [member for member in archive.infolist() if is_candidate(member.filename, bare)]
            candidates = candidates if len(archive.infolist()) == 1 else []
        if len(candidates) != 1:
            raise InputError(
                f"{self.name}: the zip holds {len(candidates) or 'no'} {kinds} files; it must hold one"
            )
        return candidates[0]

    def _extract(
        self, archive: zipfile.ZipFile, members: list[zipfile.ZipInfo], max_bytes: int
    ) -> Iterator[bytes]:
        if sum(member.compress_size for member in members) > len(self.data):
            raise zipfile.BadZipFile  # Members that share their bytes would be unpacked over and over.
        room = max_bytes
        for member in members:
            # zipfile unpacks the other methods without a bound on memory.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{self.name}: the zip's compression is unusual; use the standard (deflate)")
            with archive.open(member) as file:
                data = file.read(room + 1)
            room -= len(data)
            if room < 0:
                raise _too_large(self.name, max_bytes)
            yield data

    def _within(self, max_bytes: int) -> "Source":
        if len(self.data) > max_bytes:
            raise _too_large(self.name, max_bytes)
        return self


def _too_large(name: str, max_bytes: int) -> InputError:
    return InputError(f"{name}: over the limit of {max_bytes / MEGABYTE:g} MB after unpacking")


def read_submission(path: StrPath, max_bytes: int | None = None) -> Source:
    """A file, or a folder's .ann files as a zip. The notes beside them stay where they are."""
    folder = Path(path)
    if not folder.is_dir():
        return Source.read(path, max_bytes)
    names = sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())
    names = [name for name in names if is_candidate(name, (".ann",))]
    if not names:
        raise InputError(f"{path}: this folder holds no .ann files; name the submission's file")
    packed, size = io.BytesIO(), 0
    with zipfile.ZipFile(packed, "w") as archive:
        for name in names:
            data = Source.read(folder / name, max_bytes).data
            size += len(data)
            if max_bytes is not None and size > max_bytes:
                raise _too_large(str(path), max_bytes)
            # Without the files' dates the same folder gives the same bytes, so a retry costs no quota.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return Source(f"{folder.resolve().name}.zip", packed.getvalue())


def is_candidate(name: str, suffixes: tuple[str, ...]) -> bool:
    path = PurePosixPath(name.replace("\\", "/"))
    hidden = any(part == "__MACOSX" or part.startswith(".") for part in path.parts)
    return not hidden and not name.endswith("/") and path.suffix.lower() in suffixes


def files_in(folder: StrPath, suffix: str) -> dict[str, Path]:
    """The files directly in a folder, by stem. Ids are looked up here, never joined to a path."""
    try:
        paths = sorted(Path(folder).iterdir())
    except OSError as error:
        raise InputError(f"{folder}: cannot be read as a folder ({error.strerror})") from None
    files = {path.stem: path for path in paths if is_candidate(path.name, (suffix,))}
    for path in files.values():
        protect(path)
    return files


@contextmanager
def replacing(path: StrPath, *, private: bool = False) -> Iterator[Path]:
    """A scratch file that takes the place of `path` only if the block ends well."""
    target = Path(path)
    if target.exists() and not target.is_file() and not target.is_dir():
        yield target  # A device or pipe, such as /dev/stdout, must not be replaced.
        return
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(target.parent) as holder:
            scratch = holder / "new.part"
            scratch.touch(0o600 if private else 0o666)
            yield scratch
            scratch.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from None


def write_file(path: StrPath, content: str | bytes, *, private: bool = False) -> None:
    """Write all of it or none. A private file is readable by its owner only."""
    with replacing(path, private=private) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def is_vacant(folder: Path) -> bool:
    """Whether nothing is at this path, or only an empty folder, once killed writers' scratch is cleared."""
    clear_abandoned(folder.parent)
    clear_abandoned(folder)
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


@contextmanager
def new_folder(path: StrPath) -> Iterator[Path]:
    """A scratch folder, for its owner only, whose files become `path` only if the block ends well."""
    folder = Path(path)
    try:
        existing = folder.exists()
        if not is_vacant(folder):
            raise InputError(f"{path}: already exists and is not empty; name a new folder")
        folder.parent.mkdir(parents=True, exist_ok=True)
        # An existing folder may be a mount or the working directory, so it is filled, not replaced.
        with scratch_folder(folder if existing else folder.parent) as holder:
            scratch = holder / "new"
            scratch.mkdir(0o700)
            yield scratch
            for made in list(scratch.iterdir()) if existing else [scratch]:
                made.rename(folder / made.name if existing else folder)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from None
