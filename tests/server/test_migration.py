"""A database of the first release, upgraded where it lies."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, func, select, text

from server.store import schema
from server.store.database import URL_VARIABLE, Database
from server.store.models import SCHEMA, Base, Scoring, Submission, Team
from tests.server.kit import Season, answers

RELEASED = Path(__file__).with_name("released")
EXPECTED = json.loads((RELEASED / "expected-1.json").read_text("utf-8"))


def contents(database, tables):
    with database.engine.connect() as connection:
        return {
            table.name: connection.execute(select(table).order_by(*table.primary_key)).mappings().all()
            for table in tables
        }


def fill_as_released(database, tables, rows):
    config = Config()
    config.set_main_option("script_location", str(Path(schema.__file__).with_name("migrations")))
    with database.engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0001")
        for table in tables:
            if rows[table.name]:
                connection.execute(table.insert(), [*map(dict, rows[table.name])])
            if "id" in table.c:
                sequence = func.pg_get_serial_sequence(table.name, "id")
                connection.execute(select(func.setval(sequence, func.max(table.c.id))))


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_first_release_database_is_upgraded_in_place_and_whole(kind, tmp_path, request, monkeypatch):
    folder = shutil.copytree(RELEASED / "event-1", tmp_path / "event")
    released = MetaData()
    with closing(Database.sqlite(folder / "event.db")) as old:
        with old.engine.begin() as connection:
            released.reflect(connection, only=lambda name, _: name != "alembic_version")
            # A disqualified team, with an upload that began first and was stored second.
            for statement in (
                "INSERT INTO teams VALUES (90, 'Out: 1', 'out', '', '', 'disqualified', 'x', :late, NULL)",
                "INSERT INTO audit_log VALUES (90, :late, 'chair', 'disqualify', 'Out: 1: a twin')",
                "INSERT INTO submissions VALUES (90, 90, 'a/b', 'g', 'd1', 'f', :late, 0, 0, '', '')",
                "INSERT INTO submissions VALUES (91, 90, 'a/b', 'g', 'd2', 'f', :early, 0, 0, '', '')",
            ):
                moments = {"early": "2026-01-01 10:00:00.000000", "late": "2026-01-01 10:01:00.000000"}
                connection.execute(text(statement), moments)
        tables = released.sorted_tables
        before = contents(old, tables)
    if kind == "postgres":
        monkeypatch.setenv(URL_VARIABLE, url := request.getfixturevalue("new_postgres")())
        with closing(Database.postgres(url)) as remote:
            fill_as_released(remote, tables, before)
            assert schema.stored_schema(remote) == "0001"
        (folder / "event.db").unlink()

    with closing(
        Database.postgres(url) if kind == "postgres" else Database.sqlite(folder / "event.db")
    ) as new:
        schema.upgrade(new)
        assert (schema.stored_schema(new), contents(new, tables)) == (SCHEMA, before)
        with new.read() as session:
            assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []
            assert session.get(Team, 90).status_reason == "a twin"
            assert [session.get(Submission, number).arrival for number in (90, 91)] == [2, 1]
            assert all(session.scalars(select(Scoring.counts_digest)))
    with Season.opened(folder) as season:
        for task, entries in EXPECTED["boards"].items():
            assert [row[1:] for row in season.ranks(task=task)] == [(e["team"], e["score"]) for e in entries]
        assert season.accepted(EXPECTED["token"], answers(range(10)))["id"] == 92
        assert season.browser(EXPECTED["token"]).get("/team").status_code == 200
