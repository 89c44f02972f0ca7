"""Bytes in and out: size limits, archives, decoding and atomic writes."""

import io
import os
import tomllib
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from scorer.reading.archives import GZIP_MAGIC, OFFICE_MARKERS, ZIP_MAGIC, Unreadable, Wanted, walk, zip_names
from scorer.reading.problems import InputError
from scorer.reading.protection import protect
from scorer.reading.scratch import clear_abandoned, scratch_folder

StrPath = str | os.PathLike[str]

MEGABYTE = 1_000_000
MAX_BYTES = 50 * MEGABYTE
MAX_RECORDS = 1_000_000
MAX_FILES = 200_000
_DAMAGED = "the archive is damaged or encrypted; pack it again"
_BINARY_TABLES = {
    b"PAR1": "a Parquet file",
    b"ARROW1": "an Arrow or Feather file",
    b"\xd0\xcf\x11\xe0": "an Excel workbook or another office document",
    ZIP_MAGIC[0]: "an Excel workbook or a zip",
}
_ADVICE = {
    Unreadable.TOO_DEEP: "the archive holds another archive; use a single zip or gzip",
    Unreadable.UNUSUAL: "the zip's compression is unusual; use the standard (deflate)",
    Unreadable.OFFICE: "this is an office document; save it as plain text in UTF-8",
}


@dataclass(frozen=True, repr=False)
class Source:
    """A file's bytes, with the name that messages call it by."""

    name: str
    data: bytes
    # What messages count. A table that was converted from a typed format has rows, and no lines of its own.
    unit: str = "line"
    # The columns that its task allows a table without a header to have.
    layouts: tuple[tuple[str, ...], ...] = ()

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
            for magic, format_name in _BINARY_TABLES.items():
                if self.data.startswith(magic):
                    raise InputError(
                        f"{self.name}: this is {format_name}; save it as text, such as CSV"
                    ) from None
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"{self.name}: line {line} is not UTF-8 text; save it as UTF-8") from None

    def toml(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text())
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{self.name}: not valid TOML: {error}") from None

    def unpacked(
        self, suffixes: tuple[str, ...], max_bytes: int = MAX_BYTES, otherwise: tuple[str, ...] = ()
    ) -> "Source":
        """The file itself, or the one file in a gzip or zip with such a suffix, or else `otherwise`."""
        if not self._within(max_bytes).data.startswith((GZIP_MAGIC, *ZIP_MAGIC)):
            return self
        names = [self._only_member(suffixes, otherwise)] if self.data.startswith(ZIP_MAGIC) else []
        (member,) = self._extract(names, max_bytes)
        return Source(self.name, member.data)

    def members(
        self, suffixes: tuple[str, ...], max_bytes: int = MAX_BYTES, wanted: Wanted = lambda _name: True
    ) -> list["Source"]:
        """A zip's files with such a suffix, by their names in it. Any other file has none."""
        names = self._zip_names if self._within(max_bytes).data.startswith(ZIP_MAGIC) else []
        found = [name for name in names if is_candidate(name, suffixes) and wanted(name)]
        return list(self._extract(found, max_bytes)) if found else []

    @cached_property
    def _zip_names(self) -> list[str]:
        # Counted by their signature, since zipfile builds an object for each before it can be asked.
        if self.data.count(b"PK\x01\x02") > MAX_FILES:
            raise InputError(f"{self.name}: over the limit of {MAX_FILES:,} files")
        if (names := zip_names(self.data)) is None:
            raise InputError(f"{self.name}: {_DAMAGED}")
        return names

    def _only_member(self, suffixes: tuple[str, ...], otherwise: tuple[str, ...]) -> str:
        names, kinds = self._zip_names, " or ".join(suffixes)
        if OFFICE_MARKERS.intersection(names):
            raise InputError(
                f"{self.name}: this is an Excel workbook or another office document; "
                f"save it as {kinds} in UTF-8"
            )
        if len(names) == 1:
            # pandas names the file after its archive, with no extension of its own.
            suffixes += ("", Path(Path(self.name).stem).suffix.lower())
        candidates = [name for name in names if is_candidate(name, suffixes)]
        if not candidates and (candidates := [name for name in names if is_candidate(name, otherwise)]):
            kinds = " or ".join(otherwise)
        if len(candidates) != 1:
            raise InputError(
                f"{self.name}: the zip holds {len(candidates) or 'no'} {kinds} files; it must hold one"
            )
        return candidates[0]

    def _extract(self, names: list[str], max_bytes: int) -> Iterator["Source"]:
        """These files of a zip, or the content of a gzip. The limit is for all of them together."""
        wanted, room = set(names), max_bytes
        for member in walk(io.BytesIO(self.data), self.name, max_bytes, 1, lambda name: name in wanted):
            room -= len(member.data)
            if room < 0 or member.fault == Unreadable.TOO_LARGE:
                raise _too_large(self.name, max_bytes)
            if member.fault:
                raise InputError(f"{self.name}: {_ADVICE.get(member.fault, _DAMAGED)}")
            yield Source(member.name.replace("\\", "/"), member.data)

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
    *folders, file = name.replace("\\", "/").split("/")
    hidden = any(part == "__MACOSX" or (part.startswith(".") and part != ".") for part in (*folders, file))
    return bool(file) and not hidden and os.path.splitext(file)[1].lower() in suffixes  # noqa: PTH122 (speed)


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


def subfolders_with(folder: StrPath, suffix: str) -> list[str]:
    """The folders in a folder that hold such files, however deep. `files_in` passes over them."""
    below = (path.relative_to(folder) for path in Path(folder).glob("*/**/*"))
    return sorted({path.parts[0] for path in below if is_candidate(path.as_posix(), (suffix,))})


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
