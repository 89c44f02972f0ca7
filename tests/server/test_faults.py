"""Faults under a real gunicorn. MEDTASK_TEST_KILLS sets how often it is killed."""

import hashlib
import itertools
import os
import random
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
import urllib3
from sqlalchemy import func, select

from benchmarks.server_process import served, upload, wait_until
from server import times
from server.store.database import URL_VARIABLE
from server.store.models import Scoring, Submission, Upload
from tests.server.kit import Season, answers, leaderboard, postgres_admin, slow_upload

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits")
KILLS = int(os.environ.get("MEDTASK_TEST_KILLS", "3"))
QUOTA = 1_000_000


@contextmanager
def uploading(url, tokens):
    """Each team uploads new files without pause. A file that got no answer is sent again until it does."""
    receipts, stop = [], threading.Event()

    def run(token):
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            data, deadline = answers(range(number % 40), note=number), time.monotonic() + 120
            while True:
                try:
                    response = upload(url, token, "triage", data)
                    break
                except urllib3.exceptions.HTTPError:
                    assert time.monotonic() < deadline
                    time.sleep(0.05)
            assert response.status in (200, 201), response.data
            assert response.json()["score"] == (40 - number % 40) / 40
            assert response.json()["quota"]["total_left"] == QUOTA - number - 1
            receipts.append(response.json())

    with ThreadPoolExecutor(len(tokens)) as pool:
        runs = [pool.submit(run, token) for token in tokens]
        try:
            yield receipts
        finally:
            stop.set()
            for each in runs:
                each.result()


def stored(season):
    """Each submission's digest and score, once none is found to be half-written."""
    with season.event.database.read() as session:
        rows = session.execute(
            select(Submission.id, Submission.digest, Upload.data, Scoring.score)
            .select_from(Submission)
            .join(Upload)
            .join(Scoring)
        ).all()
        assert {
            session.scalar(select(func.count()).select_from(table)) for table in (Submission, Upload, Scoring)
        } == {len(rows)}
    assert all(hashlib.sha256(row.data).hexdigest() == row.digest for row in rows)
    return {row.id: (row.digest, round(row.score, 4)) for row in rows}


def unlimited_teams(season):
    season.add_task("--daily_quota", "0", "--total_quota", QUOTA)
    return [season.team(name) for name in "ABCD"]


def test_a_killed_server_loses_no_acknowledged_upload(season):
    tokens, generator = unlimited_teams(season), random.Random(0)
    # With no connection left open here, each start must recover the database by itself.
    season.event.database.close()
    with served(season.folder) as server, uploading(server.url, tokens) as receipts:
        for _ in range(KILLS):
            goal = len(receipts) + 4
            wait_until(lambda goal=goal: len(receipts) >= goal, "uploads")
            time.sleep(generator.uniform(0, 0.1))
            server.kill()
            server.start()
    assert stored(season) == {receipt["id"]: (receipt["digest"], receipt["score"]) for receipt in receipts}
    unanswered = sum(receipt["repeat"] for receipt in receipts)
    print(f"{KILLS} kills, {len(receipts)} uploads, {unanswered} stored but answered only on a retry")
    assert not any(token in server.log.read_text() for token in tokens)


def test_a_backup_under_load_restores_to_the_board_of_its_moment(season, monkeypatch):
    tokens, backup = unlimited_teams(season), season.root / "backup.zip"
    with served(season.folder) as server, uploading(server.url, tokens) as receipts:
        wait_until(lambda: len(receipts) > 20, "uploads")
        before = {receipt["id"] for receipt in list(receipts)}
        season.run("backup", "--output", backup)
    monkeypatch.delenv(URL_VARIABLE, raising=False)
    leaderboard("restore", season.root / "restored", "--backup", backup)
    with Season.opened(season.root / "restored") as restored:
        copied = stored(restored)
        assert before <= copied.keys() and copied.items() <= stored(season).items()
        # Each team's first file is its best, so the later ones change no entry.
        assert restored.board() == season.board()


@pytest.mark.parametrize("size", [1, 20_000], ids=["in the database", "in the temporary file"])
def test_a_full_disk_gives_503_and_costs_nothing(tmp_path, size):
    import resource

    season = Season(tmp_path)
    season.add_task()
    token, data = season.team("A"), answers(note="x" * size)
    with served(season.folder, "--workers", "1") as server:
        (worker,) = map(
            int, Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text().split()
        )
        # From here every write by the worker fails, as on a full disk.
        limits = resource.prlimit(worker, resource.RLIMIT_FSIZE)
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (1, limits[1]))
        assert_unavailable(upload(server.url, token, "triage", data))
        assert urllib3.request("GET", f"{server.url}/tasks/triage").status == 200
        resource.prlimit(worker, resource.RLIMIT_FSIZE, limits)
        assert upload(server.url, token, "triage", data).json()["quota"]["daily_left"] == 4


def test_a_database_that_is_gone_gives_503_until_it_is_back(season):
    season.add_task()
    token = season.team("A")
    season.event.database.close()
    with served(season.folder, "--workers", "1") as server:
        assert upload(server.url, token, "triage", answers()).status == 201
        with database_gone(season):
            assert_unavailable(upload(server.url, token, "triage", answers([1])))
            for path in ("/healthz", "/tasks/triage"):
                assert urllib3.request("GET", server.url + path, retries=False).status == 503
        assert upload(server.url, token, "triage", answers([1])).json()["quota"]["daily_left"] == 3
    assert "The database is unavailable" in server.log.read_text()


def test_an_upload_begun_before_the_deadline_counts(tmp_path):
    season = Season(tmp_path)
    season.add_task("--closes", "2999-01-01T00:00:00+00:00")
    token = season.team("A")
    with served(season.folder) as server, socket.create_connection(("127.0.0.1", server.port)) as connection:
        closes = times.now() + timedelta(seconds=3)
        season.edit("2999-01-01T00:00:00+00:00", closes.isoformat())
        assert slow_upload(connection, token, answers(), until=closes) == 201
        assert upload(server.url, token, "triage", answers([1])).status == 403


def assert_unavailable(response):
    assert (response.status, response.headers["Retry-After"]) == (503, "10")
    assert "Try again" in response.json()["message"]


@contextmanager
def database_gone(season):
    if season.event.database.is_postgres:
        name = season.event.database.engine.url.database
        postgres_admin(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        postgres_admin(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        yield
        postgres_admin(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    else:
        moved = [path.rename(season.root / path.name) for path in list(season.folder.glob("event.db*"))]
        yield
        for path in moved:
            path.rename(season.folder / path.name)
