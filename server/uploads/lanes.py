"""Where an upload is scored. Large files and large golds have a lane of their own, and hold up no other."""

import gzip
import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from scorer.reading.archives import GZIP_MAGIC
from scorer.reading.files import MEGABYTE
from server.gold.processes import ScoringProcess
from server.gold.versions import LoadedGold

# After unpacking. A file of this size is scored in a few tenths of a second.
LARGE_BYTES = 2 * MEGABYTE
# Even a file of one line is counted against every item and label of the gold.
LARGE_GOLD = 25_000

# Each lane takes one file at a time: a second would only double the memory and, here, starve the pages.
_SMALL, _LARGE = threading.Lock(), threading.Lock()
_PROCESS = ScoringProcess()


@contextmanager
def turn_for(file: IO[bytes], loaded: LoadedGold) -> Iterator[ScoringProcess | None]:
    """Wait, with the file on disk and no connection held. A large job is given a process to score it."""
    gold_size = len(loaded.gold.inputs.ids) + len(loaded.gold.label_names)
    large = gold_size > LARGE_GOLD or len(loaded.stored.pack) > LARGE_BYTES or _is_large(file)
    with _LARGE if large else _SMALL:
        yield _PROCESS if large else None


def _is_large(file: IO[bytes]) -> bool:
    if file.seek(0, 2) > LARGE_BYTES:
        return True
    file.seek(0)
    gzipped = file.read(2) == GZIP_MAGIC
    file.seek(0)
    try:
        if gzipped:
            with gzip.open(file) as unpacked:
                return len(unpacked.read(LARGE_BYTES + 1)) > LARGE_BYTES
        # zipfile never gives more of a member than its stated size.
        with zipfile.ZipFile(file) as archive:
            return sum(member.file_size for member in archive.infolist()) > LARGE_BYTES
    except (OSError, EOFError, ValueError, OverflowError, RuntimeError, zlib.error, zipfile.BadZipFile):
        return False  # It is no archive, or a damaged one, which the reader will say.
