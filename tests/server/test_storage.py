"""Backups, the move to PostgreSQL, and the stored formats."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from server.boards.statistics import refresh_statistics
from server.store.database import URL_VARIABLE
from server.store.models import SCHEMA, Base
from server.store.schema import stored_schema
from tests.server.kit import PRIVATE, Season, answers, leaderboard, shown_now

RELEASED = Path(__file__).with_name("released")


def fill(season):
    season.add_task(private=PRIVATE)
    token = season.team("فريق")
    season.accepted(token, answers([1, 30]))
    return token


def test_the_migrations_make_the_tables_of_the_models(season):
    assert stored_schema(season.event.database) == SCHEMA
    with season.event.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_newer_database_is_refused(season):
    with season.event.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    assert "upgrade medtask-kit" in season.run("check", status=1).output


def test_a_backup_restores_to_the_same_event(season, request, monkeypatch):
    token, backup = fill(season), season.root / "backup.zip"
    season.run("backup", "--output", backup)
    assert backup.stat().st_mode & 0o077 == 0
    if season.event.database.is_postgres:
        assert (
            "already holds an event"
            in leaderboard("restore", season.root / "x", "--backup", backup, status=1).output
        )
        monkeypatch.setenv(URL_VARIABLE, request.getfixturevalue("new_postgres")())
    leaderboard("restore", season.root / "restored", "--backup", backup)
    with Season.opened(season.root / "restored") as restored:
        assert restored.board() == season.board()
        assert restored.accepted(token, answers())["id"] == 2


def test_no_output_replaces_an_events_own_file(tmp_path):
    season, other = Season(tmp_path), Season(tmp_path / "other")
    fill(season)
    (season.folder / "pages/draft.md").write_text("Not yet named by the rules.")
    (tmp_path / "link").symlink_to(season.folder)
    (tmp_path / "hard").hardlink_to(season.folder / "event.db")
    names = ["event.db", "event.db-wal", "event.db-journal", "event.toml", "pages/home.md", "pages/draft.md"]
    outputs = [*(tmp_path / "link" / name for name in names), tmp_path / "hard", other.folder / "event.db"]
    for output in outputs:
        assert "own files" in season.run("backup", "--output", output, status=2).output
    (tmp_path / "export.zip").symlink_to(season.folder / "event.db")
    assert "own files" in season.run("export", "files", "--output", tmp_path / "export.zip", status=2).output
    season.run("check")
    assert len(season.ranks()) == 1


def test_a_backup_holds_the_whole_folder_even_with_a_mistake_in_the_rules(tmp_path):
    season, restored = Season(tmp_path), tmp_path / "restored"
    fill(season)
    shared = tmp_path / "shared"
    shared.mkdir()
    (season.folder / "linked").symlink_to(shared)
    (shared / "loop").symlink_to(season.folder)
    kept = {"pages/draft.md": b"Draft", "pages/figures/صورة.png": b"png", "linked/dates.md": b"Dates"}
    for name, data in kept.items():
        (season.folder / name).parent.mkdir(exist_ok=True)
        (season.folder / name).write_bytes(data)
    (season.folder / "pages/draft.md").chmod(0o600)
    board = season.board()
    season.edit("version = 1", "version = 1 [")
    for name in ("first.zip", "nightly.zip", "nightly.zip"):
        season.run("backup", "--output", season.folder / name)
    assert "not valid TOML" in leaderboard("restore", restored, "--backup", season.folder / name).stderr
    files = {path.relative_to(restored).as_posix() for path in restored.rglob("*") if path.is_file()}
    assert files == {*kept, "event.db", "event.toml", "pages/home.md", "pages/terms.md"}
    assert all((restored / name).read_bytes() == data for name, data in kept.items())
    assert (restored / "pages/draft.md").stat().st_mode & 0o077 == 0
    (restored / "event.toml").write_text((restored / "event.toml").read_text().replace("1 [", "1"))
    with Season.opened(restored) as mended:
        assert mended.board() == board


def test_a_bad_backup_is_refused_and_leaves_nothing(tmp_path):
    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as archive:
        archive.writestr("backup.json", json.dumps({"format": "medtask-kit event backup", "version": 2}))
    (tmp_path / "cut.zip").write_bytes((RELEASED / "backup-1.zip").read_bytes()[:-100])
    for name, message in [
        ("newer.zip", "upgrade medtask-kit"),
        ("cut.zip", "damaged"),
        ("none.zip", "no such file"),
    ]:
        assert (
            message
            in leaderboard("restore", tmp_path / "event", "--backup", tmp_path / name, status=1).output
        )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut.zip", "newer.zip"]


def test_one_command_moves_an_event_to_postgres(tmp_path, new_postgres, monkeypatch):
    old, url = Season(tmp_path), new_postgres()
    token = fill(old)
    with monkeypatch.context() as early:
        early.setenv(URL_VARIABLE, url)
        assert "has its own event.db" in old.run("check", status=1).output
    old.run("move", "--to", url)
    assert old.upload(token, answers()).status_code == old.client.get("/healthz").status_code == 503
    assert "has moved" in old.run("check", status=1).output
    monkeypatch.setenv(URL_VARIABLE, url)
    with Season.opened(old.folder) as moved:
        assert moved.event.database.is_postgres
        assert moved.board() == old.board()
        assert moved.accepted(token, answers())["quota"]["daily_left"] == 3
        moved.team("Another")


def test_a_failed_move_changes_nothing_and_shows_no_password(tmp_path, new_postgres):
    season = Season(tmp_path)
    token = fill(season)
    for url in (new_postgres() + "_absent?password=hunter2", "mysql://me:hunter2@127.0.0.1/x"):
        assert "hunter2" not in season.run("move", "--to", url, status=1).output
    season.accepted(token, answers())


@pytest.mark.parametrize("source", ["event-1", "backup-1.zip"])
def test_the_first_releases_event_still_opens(source, tmp_path):
    """Never regenerate these files: add new ones beside them."""
    folder, expected = tmp_path / "event", json.loads((RELEASED / "expected-1.json").read_text("utf-8"))
    if source.endswith(".zip"):
        leaderboard("restore", folder, "--backup", RELEASED / source)
    else:
        shutil.copytree(RELEASED / source, folder)
    with Season.opened(folder) as season:
        refresh_statistics(season.event)
        for task, entries in expected["boards"].items():
            shown = season.board(task)["entries"]
            # That release's rank statistics were wrong, and are computed again.
            for now, then in zip(shown, entries, strict=True):
                kept = then.keys() - {"rank_range", "p_next", "tied_with_next", "worst_group", "metrics"}
                assert now["metrics"].items() >= then["metrics"].items()
                assert now["worst_group"] == shown_now(then)
                assert "rank_range" in now
                assert {key: now[key] for key in kept} == {key: then[key] for key in kept}
        assert season.accepted(expected["token"], answers(range(10)))["score"] == 0.5
        for kind in ("results", "site", "files"):
            season.run("export", kind, "--output", tmp_path / kind)
        season.run("team disqualify", "A")
        assert season.board("notes")["entries"][0]["rank_range"] == [1, 1]
