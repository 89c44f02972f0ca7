"""Scoring in other processes, each of which has an interpreter lock of its own."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from scorer.reading.files import Source
from scorer.reading.problems import InputError
from server.errors import Unavailable
from server.gold.scoring import score_file
from server.gold.versions import LoadedGold, StoredGold
from server.store.models import Scoring

# In a scoring process, the last gold that it used under each name.
_golds: dict[str, LoadedGold] = {}


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def scoring_pool(processes: int) -> ProcessPoolExecutor:
    """Submit `score_files` to it. A process starts only when there is work for it."""
    # A fork would inherit other threads' locks, and the database's connections. Windows allows 61.
    return ProcessPoolExecutor(min(processes, 61), multiprocessing.get_context("spawn"), _prepare)


def score_files(
    stored: StoredGold, sources: list[Source], max_bytes: int, strict: bool = False
) -> list[Scoring | InputError]:
    loaded = _golds.get(stored.name)
    if loaded is None or (loaded.version_id, loaded.fingerprint) != (stored.version_id, stored.fingerprint):
        loaded = _golds[stored.name] = stored.load()
    results: list[Scoring | InputError] = []
    for source in sources:
        try:
            results.append(score_file(loaded, source, max_bytes, strict))
        except InputError as error:
            results.append(InputError(error.problems, error.total))
    return results


@contextmanager
def reporting_crashes() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool:
        raise Unavailable("A scoring process died, perhaps for lack of memory; try again.") from None


class ScoringProcess:
    """One process, started at its first file and kept. Use it from one thread at a time."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    def score(self, loaded: LoadedGold, source: Source, max_bytes: int, strict: bool) -> Scoring:
        self._pool = self._pool or scoring_pool(1)
        try:
            with reporting_crashes():
                (result,) = self._pool.submit(
                    score_files, loaded.stored, [source], max_bytes, strict
                ).result()
        except Unavailable:
            self._pool = None
            raise
        if isinstance(result, InputError):
            raise result
        return result


def _prepare() -> None:
    # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=[multiprocessing.parent_process()], daemon=True).start()


def _end_with(parent: Any) -> None:
    """A pool's processes would otherwise outlive a killed parent for good, with the gold in memory."""
    parent.join()
    os._exit(1)
