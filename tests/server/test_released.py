"""Published events, as each database version stored them. Never regenerate these files: add new ones."""

import json
import re
import shutil
from pathlib import Path

import pytest
from sqlalchemy import select

from scorer.core.counts import Counts
from scorer.core.scores import score_rows
from scorer.reading.files import Source
from server.gold.versions import loaded_gold
from server.store.database import URL_VARIABLE
from server.store.models import GoldVersion, Scoring, Upload
from tests.server.kit import Season, leaderboard, shown_now

RELEASED = Path(__file__).with_name("released")
SCORINGS = {1: 56, 2: 32}
# These may be corrected or withdrawn; ranks, scores and intervals may not move.
RANK_STATISTICS = {"rank_range", "p_next", "tied_with_next"}


@pytest.fixture(params=SCORINGS)
def release(request):
    return request.param


@pytest.fixture
def expected(release):
    return json.loads((RELEASED / f"published-{release}.json").read_text("utf-8"))


@pytest.fixture(params=["folder", "backup", "backup on postgres"])
def published(request, release, tmp_path, monkeypatch):
    if request.param.endswith("postgres"):
        monkeypatch.setenv(URL_VARIABLE, request.getfixturevalue("new_postgres")())
    if request.param == "folder":
        shutil.copytree(RELEASED / f"published-{release}", tmp_path / "event")
    else:
        leaderboard("restore", tmp_path / "event", "--backup", RELEASED / f"published-{release}.zip")
    with Season.opened(tmp_path / "event") as season:
        yield season


def released_part(now, then):
    """`now`, less what later releases added."""
    if isinstance(then, dict):
        if then.get("worst_group"):
            assert now["worst_group"] == shown_now(then)
            now = now | {"worst_group": then["worst_group"]}
        return {
            key: then[key] if key in RANK_STATISTICS else released_part(now[key], then[key]) for key in then
        }
    if isinstance(then, list):
        return [released_part(*pair) for pair in zip(now, then, strict=True)]
    return now


def test_boards_and_histories_are_as_they_were(published, expected):
    if 'final_entry = "best"' in re.sub("#.*", "", (published.folder / "event.toml").read_text("utf-8")):
        # The changelog's step for a phase that is to keep having no limit.
        published.edit('\nfinal_entry = "best"', '\nfinal_entry = "best"\ntotal_quota = "unlimited"')
    for task, parts in expected["boards"].items():
        for part, entries in parts.items():
            assert released_part(published.board(task, part=part)["entries"], entries) == entries
    for task, history in expected["histories"].items():
        shown = published.history(expected["tokens"]["Beta"], task)
        assert released_part(shown["submissions"], history["submissions"]) == history["submissions"]
        assert (shown["closes"], shown["quota"]["total_left"]) == (
            history["closes"],
            history["quota"]["total_left"],
        )


def test_stored_counts_mean_what_they_meant(published, release):
    with published.event.database.read() as session:
        scorings = session.scalars(select(Scoring).order_by(Scoring.version_id)).all()
        assert len(scorings) == SCORINGS[release]
        for scoring in scorings:
            version = session.get_one(GoldVersion, scoring.version_id)
            loaded = loaded_gold(published.event, version)
            gold, stored = loaded.gold, Counts.from_bytes(scoring.counts, loaded.gold.columns)
            assert gold.digest == version.digest
            file = Source("upload", session.get_one(Upload, scoring.submission_id).data)
            fresh = gold.count(gold.inputs.read(file))
            for field in ("item", "column", "value"):
                assert getattr(stored, field) == pytest.approx(getattr(fresh, field), abs=1e-12)
            for part, summary in scoring.summary.items():
                scores = score_rows(gold, stored, loaded.rows(part))
                figures = {"score": summary["score"], **summary["metrics"]}
                now = {"score": scores.score, **scores.metrics}
                assert {name: now[name] for name in figures} == pytest.approx(figures, abs=1e-12)


@pytest.mark.parametrize("release", [2])
def test_files_announcements_and_statuses_are_kept(published, expected):
    def download(team):
        headers = {"Authorization": f"Bearer {expected['tokens'][team]}"}
        return published.client.get("/api/v1/tasks/topics/files/readme.txt", headers=headers, buffered=True)

    assert download("Beta").data == b"Synthetic data for the teams.\n"
    assert download("Gone").status_code == 403
    assert "The results are out." in published.client.get("/").text
