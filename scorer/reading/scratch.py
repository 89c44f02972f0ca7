"""Scratch folders that outlive a killed process only until the next write beside them.

Each has a lock file, made before it and removed after it. The system frees the lock when its process dies,
however it dies, so a lock that can be taken marks a folder that nobody is using.
"""

import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_NAME = re.compile(r"\.medtask-[0-9a-f]{16}\.(part|lock)")


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty folder in `parent`, for its owner only, that is removed with all it holds."""
    clear_abandoned(parent)
    folder = parent / f".medtask-{secrets.token_hex(8)}.part"
    lock = folder.with_suffix(".lock")
    file = os.fdopen(os.open(lock, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), "r+b")
    try:
        # Some network file systems have no locks. Nothing is cleared there, but writing still works.
        with suppress(OSError):
            _take(file, wait=True)
        folder.mkdir(0o700)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        file.close()
        with suppress(OSError):
            lock.unlink()


def clear_abandoned(parent: Path) -> None:
    """Remove what killed writers left in `parent`. A live writer's folder stays."""
    if any(map(is_scratch, parent.parts)):
        return  # It goes with the scratch folder around it, and a listing for each file would be quadratic.
    for lock in parent.glob(".medtask-*.lock"):
        if is_scratch(lock.name):
            with suppress(OSError):
                with lock.open("r+b") as file:
                    _take(file, wait=False)
                    with suppress(FileNotFoundError):
                        shutil.rmtree(lock.with_suffix(".part"))
                lock.unlink()


def is_scratch(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def _take(file: IO[bytes], *, wait: bool) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
