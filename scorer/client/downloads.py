"""Files that a leaderboard releases: their names, and saving one only if its SHA-256 is right."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from scorer.reading.files import replacing
from scorer.reading.problems import InputError

NAME_RULE = (
    'a name has at most 120 characters and none of / \\ : * ? " < > |, does not begin or end with a dot '
    "or a space, and is not one that Windows keeps for a device"
)
_NAME = re.compile(r'(?!(?i:con|prn|aux|nul|com\d|lpt\d)(\.|$))(?![. ])[^/\\:*?"<>|]{1,120}(?<![. ])')


def is_file_name(name: str) -> bool:
    """Whether every system would save a file of this name, and in the folder that it is meant for."""
    # Persian is written with joiners, which count as unprintable.
    printable = name.replace("\u200c", "").replace("\u200d", "").isprintable()
    return bool(_NAME.fullmatch(name)) and printable and len(name.encode()) <= 255


@dataclass(frozen=True)
class ListedFile:
    name: str
    size: int
    sha256: str

    def is_at(self, path: Path) -> bool:
        if not path.is_file() or path.stat().st_size != self.size:
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256

    def save(self, chunks: Iterable[bytes], path: Path) -> None:
        """For its owner only, since task data may be patients' notes."""
        digest = hashlib.sha256()
        with (
            replacing(path, private=True) as scratch,
            scratch.open("wb") as file,
            byte_progress(self.name, self.size) as advance,
        ):
            for chunk in chunks:
                digest.update(chunk)
                advance(file.write(chunk))
                if file.tell() > self.size:
                    break
            if digest.hexdigest() != self.sha256:
                raise InputError(
                    f"{self.name}: what arrived has the wrong SHA-256, so it was not kept; try again"
                )


def size_text(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)


@contextmanager
def byte_progress(name: str, size: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each number of bytes done. The bar shows only on a terminal."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(escape(name), total=size)
        yield lambda done: progress.advance(bar, done)
