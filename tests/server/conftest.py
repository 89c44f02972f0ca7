import os
import secrets
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import make_url

from server import times
from server.store.database import URL_VARIABLE
from tests.server.kit import Season, postgres_admin

POSTGRES = os.environ.get("MEDTASK_TEST_POSTGRES")


@pytest.fixture(autouse=True)
def no_outside_database(monkeypatch):
    monkeypatch.delenv(URL_VARIABLE, raising=False)


@pytest.fixture
def new_postgres():
    """Makes empty databases, and gives their URLs."""
    if not POSTGRES:
        pytest.skip("needs MEDTASK_TEST_POSTGRES, the URL of a PostgreSQL user who may create databases")
    names = []

    def create():
        names.append(f"medtask_test_{secrets.token_hex(6)}")
        postgres_admin(f"CREATE DATABASE {names[-1]}")
        return make_url(POSTGRES).set(database=names[-1]).render_as_string(hide_password=False)

    yield create
    for name in names:
        postgres_admin(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.again_on_postgres)])
def new_season(request, tmp_path, monkeypatch):
    """Makes events on each kind of database in turn."""
    postgres = request.getfixturevalue("new_postgres") if request.param == "postgres" else None
    seasons = []

    def create():
        if postgres:
            monkeypatch.setenv(URL_VARIABLE, postgres())
        seasons.append(Season(tmp_path / f"season-{len(seasons)}"))
        return seasons[-1]

    yield create
    for season in seasons:
        season.event.database.close()


@pytest.fixture
def season(new_season):
    return new_season()


@pytest.fixture
def sqlite_season(tmp_path):
    """For what does not depend on the kind of database."""
    season = Season(tmp_path)
    yield season
    season.event.database.close()


class Clock:
    def __init__(self):
        self.now = datetime(2030, 3, 1, 12, tzinfo=UTC)

    def advance(self, **period):
        self.now += timedelta(**period)


@pytest.fixture
def clock(monkeypatch):
    """Stops the server's clock at noon UTC on 1 March 2030."""
    stopped = Clock()
    monkeypatch.setattr(times, "now", lambda: stopped.now)
    return stopped
