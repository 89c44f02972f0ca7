"""Commands that once lost a file, filled the disk or stopped each other."""

import io
import random
import re
import shutil
import socket
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from sqlalchemy import event as sql_event
from sqlalchemy.orm import Session

from scorer import InputError
from server.event.audit import audit_log
from server.files import releasing
from server.organising import creation
from server.store import disk, schema
from server.store.database import Database
from server.store.models import SCHEMA
from server.web.organiser_files import MOST_BYTES
from server.web.serving import listen, waitress_server
from tests.archives import zipped
from tests.server.kit import answers, leaderboard

RELEASED = Path(__file__).with_name("released")
DATA = random.Random(0).randbytes(6_000_000)


@pytest.fixture
def season(sqlite_season):
    sqlite_season.add_task()
    return sqlite_season


@pytest.mark.parametrize("command", [["backup"], ["export", "files"]])
def test_an_archive_replaces_only_one_of_its_own_kind(season, command):
    pack, archive = (season.root / "gold.pack").read_bytes(), zipped({"a": "a"})
    kept = {season.root / "a.zip": archive, season.folder / "a.zip": archive, season.root / "b.zip": pack}
    for path, data in kept.items():
        path.write_bytes(data)
        assert "would be lost" in season.run(*command, "--output", path, status=1).output
        assert path.read_bytes() == data
    (season.root / "new.zip").touch()
    for _ in range(2):
        season.run(*command, "--output", season.root / "new.zip")


def leave_free(monkeypatch, size):
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: SimpleNamespace(free=size))


def add(season, advance=lambda _bytes: None):
    new = releasing.NewFile("triage", None, "data.bin", io.BytesIO(DATA), allow_unchecked=True)
    return releasing.add_file(season.event, "test", new, advance)


def test_a_file_with_no_room_is_refused_at_once(season, monkeypatch):
    leave_free(monkeypatch, disk.RESERVE + 1_000_000)
    with pytest.raises(InputError, match=r"needs 5\.0 MB more"):
        add(season, lambda _bytes: pytest.fail("a chunk was stored"))
    page = season.browser(season.organiser_token).post("/organiser/files", file=(io.BytesIO(DATA), "a.bin"))
    assert page.status_code == 422 and "no room" in page.text
    assert "data.bin" not in season.run("file list").stdout


def test_a_file_that_fails_gives_its_room_back(season, monkeypatch):
    stored = []

    def disk_fills(size):
        stored.append(size)
        if len(stored) == 5:
            leave_free(monkeypatch, disk.RESERVE)

    with pytest.raises(InputError, match="no room"):
        add(season, disk_fills)
    assert len(stored) == 5 and (season.folder / "event.db").stat().st_size < 1_000_000
    assert "data.bin" not in season.run("file list").stdout
    season.accepted(season.team("A"), answers())


@pytest.mark.parametrize("released", [False, True])
def test_a_removed_file_gives_its_room_back(season, released):
    database = season.folder / "event.db"
    if released:
        season.event.database.run_script("PRAGMA auto_vacuum = NONE; VACUUM")
    add(season)
    token = season.team("A")
    season.accepted(token, answers())
    assert database.stat().st_size > 4_000_000
    season.run("file remove", "data.bin")
    assert database.stat().st_size < 1_000_000
    assert season.history(token)["submissions"][0]["score"] == 1


def test_task_add_killed_at_its_last_commit_is_finished_by_the_retry(sqlite_season):
    season, options = sqlite_season, ["--closes", "2030-03-10 23:59:59 AoE", "--private_share", 0.5]

    def killed(_session):
        if "triage" in (season.folder / creation.RULES_FILE).read_text("utf-8"):
            raise KeyboardInterrupt

    sql_event.listen(Session, "before_commit", killed)
    try:
        season.add_task(*options, status=1)
    finally:
        sql_event.remove(Session, "before_commit", killed)
    rules = (season.folder / creation.RULES_FILE).read_bytes()
    for _ in range(2):
        assert "Added triage/main" in season.add_task(*options).stdout
    assert b"triage" in rules == (season.folder / creation.RULES_FILE).read_bytes()
    with season.event.database.read() as session:
        assert [entry.action for entry in audit_log(session)].count("add phase") == 1
    assert "already has triage/main" in season.add_task("--blind", status=1).output


def test_a_command_waits_for_another_that_is_upgrading_the_event(tmp_path):
    folder = shutil.copytree(RELEASED / "event-1", tmp_path / "event")
    with closing(sqlite3.connect(folder / "event.db", isolation_level=None)) as other:
        other.execute("PRAGMA journal_mode = WAL")
        other.execute("BEGIN IMMEDIATE")
        other.execute("UPDATE state SET revision = 'other'")
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(leaderboard, "team", "list", folder)
            time.sleep(1.5)
            other.execute("COMMIT")
            waiting.result()
    with closing(Database.sqlite(folder / "event.db")) as database:
        assert schema.stored_schema(database) == SCHEMA


def test_waitress_refuses_only_what_is_over_the_stated_size(season):
    listener = listen("127.0.0.1", 0)
    server = waitress_server(season.app, listener)
    serving = threading.Thread(target=server.run, daemon=True)
    serving.start()
    with socket.create_connection(listener.getsockname(), timeout=60) as connection:
        connection.sendall(b"POST /organiser/files HTTP/1.1\r\nContent-Length: 6000000000\r\n\r\n")
        refusal = connection.makefile().read()
    # Its sockets are closed from its own thread, which may be waiting on them.
    server.trigger.pull_trigger(server.close)
    serving.join(10)
    assert MOST_BYTES < int(re.search(r"exceeds max_body of (\d+)", refusal)[1]) < 1.01 * MOST_BYTES
