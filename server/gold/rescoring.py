"""Scoring earlier uploads on another version of their gold, on every core."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future

from sqlalchemy import Select, func, select

from scorer.reading.files import MEGABYTE, Source
from scorer.reading.problems import InputError
from server.event.event import Event
from server.gold.processes import cores, reporting_crashes, score_files, scoring_pool
from server.gold.scoring import failed_scoring, score_file
from server.gold.versions import LoadedGold, loaded_gold
from server.store.models import GoldVersion, Scoring, Submission, Upload

# Wraps the ids of the uploads as they are stored, and is told how many there will be.
Progress = Callable[[Iterable[int], int], Iterable[int]]
# Other processes take this long to start, so a job that ends sooner does without them.
SECONDS_ALONE = 1.0
_BATCH_UPLOADS, _BATCH_BYTES = 50, 8 * MEGABYTE
# These files passed the size limit of their day, which may since have been lowered.
ANY_SIZE = 500 * MEGABYTE


def unscored(version: GoldVersion) -> Select[int]:
    scoring = select(Scoring.submission_id).filter_by(submission_id=Submission.id, version_id=version.id)
    return (
        select(Submission.id)
        .where(Submission.gold == version.name, ~scoring.exists())
        .order_by(Submission.id)
    )


def rescore(event: Event, version: GoldVersion, progress: Progress = lambda done, _total: done) -> None:
    """Scorings are committed as they come, so an interruption loses only those under way."""
    loaded = loaded_gold(event, version)
    with event.database.read() as session:
        query = unscored(version).join(Upload).add_columns(func.length(Upload.data))
        sizes = {number: size for number, size in session.execute(query).all()}  # noqa: C416
    for _ in progress(_scored(event, loaded, sizes), len(sizes)):
        pass


def _scored(event: Event, loaded: LoadedGold, sizes: dict[int, int]) -> Iterator[int]:
    waiting, until = deque(sizes), time.monotonic() + SECONDS_ALONE
    while waiting and time.monotonic() < until:
        batch = [waiting.popleft()]
        result: Scoring | InputError
        try:
            result = score_file(loaded, _sources(event, batch)[0], ANY_SIZE)
        except InputError as error:
            result = error
        yield from _store(event, loaded, batch, [result])
    if waiting:
        yield from _scored_in_parallel(event, loaded, _batches(waiting, sizes))


def _scored_in_parallel(event: Event, loaded: LoadedGold, batches: Iterable[list[int]]) -> Iterator[int]:
    """Only this process uses the database. It reads just enough ahead to keep the others busy."""
    running: deque[tuple[list[int], Future[list[Scoring | InputError]]]] = deque()
    pool = scoring_pool(cores())

    def finish_oldest() -> list[int]:
        batch, future = running.popleft()
        return _store(event, loaded, batch, future.result())

    try:
        with reporting_crashes():
            for batch in batches:
                running.append(
                    (batch, pool.submit(score_files, loaded.stored, _sources(event, batch), ANY_SIZE))
                )
                if len(running) > 2 * cores():
                    yield from finish_oldest()
            while running:
                yield from finish_oldest()
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(numbers: Sequence[int], sizes: dict[int, int]) -> Iterator[list[int]]:
    most = max(1, min(_BATCH_UPLOADS, len(numbers) // (4 * cores())))
    batch: list[int] = []
    for number in numbers:
        batch.append(number)
        if len(batch) == most or sum(map(sizes.__getitem__, batch)) >= _BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch


def _sources(event: Event, batch: list[int]) -> list[Source]:
    query = select(Submission.file_name, Upload.data).join(Upload).where(Submission.id.in_(batch))
    with event.database.read() as session:
        return [Source(*row) for row in session.execute(query.order_by(Submission.id))]


def _store(
    event: Event, loaded: LoadedGold, batch: list[int], results: list[Scoring | InputError]
) -> list[int]:
    by_number = dict(zip(batch, results, strict=True))
    # Another organiser may be running the same command.
    done = select(Scoring.submission_id).filter_by(submission_id=Submission.id, version_id=loaded.version_id)
    query = select(Submission.id, Submission.phase, Submission.team_id)
    with event.database.write(changes_boards=False) as session:
        for number, phase, team_id in session.execute(
            query.where(Submission.id.in_(batch), ~done.exists())
        ).all():
            result = by_number[number]
            scoring = failed_scoring(loaded, result) if isinstance(result, InputError) else result
            scoring.submission_id, scoring.phase, scoring.team_id = number, phase, team_id
            session.add(scoring)
    return batch
