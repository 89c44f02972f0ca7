"""A published event as release a43f63f stored it. Never regenerate these files: add new ones beside them."""

import json
import shutil
from pathlib import Path

import pytest
from sqlalchemy import select

from scorer.core.counts import Counts
from scorer.core.scores import score_rows
from scorer.reading.files import Source
from server.store.database import URL_VARIABLE
from server.store.models import GoldVersion, Scoring, Upload
from tests.server.kit import Season, leaderboard

RELEASED = Path(__file__).with_name("released")
EXPECTED = json.loads((RELEASED / "published-1.json").read_text("utf-8"))
# The method behind these may be corrected; ranks, scores and intervals may not move.
RANK_STATISTICS = {"rank_range", "p_next", "tied_with_next"}


@pytest.fixture(params=["folder", "backup", "backup on postgres"])
def published(request, tmp_path, monkeypatch):
    if request.param.endswith("postgres"):
        monkeypatch.setenv(URL_VARIABLE, request.getfixturevalue("new_postgres")())
    if request.param == "folder":
        shutil.copytree(RELEASED / "published-1", tmp_path / "event")
    else:
        leaderboard("restore", tmp_path / "event", "--backup", RELEASED / "published-1.zip")
    with Season.opened(tmp_path / "event") as season:
        yield season


def released_part(now, then):
    """`now`, less what later releases added."""
    if isinstance(then, dict):
        return {
            key: then[key] if key in RANK_STATISTICS else released_part(now[key], then[key]) for key in then
        }
    if isinstance(then, list):
        return [released_part(*pair) for pair in zip(now, then, strict=True)]
    return now


def test_boards_and_histories_are_as_they_were(published):
    for task, parts in EXPECTED["boards"].items():
        for part, entries in parts.items():
            assert released_part(published.board(task, part=part)["entries"], entries) == entries
    for task, history in EXPECTED["histories"].items():
        shown = published.history(EXPECTED["tokens"]["Beta"], task)
        assert released_part(shown["submissions"], history["submissions"]) == history["submissions"]
        assert (shown["closes"], shown["quota"]["total_left"]) == (
            history["closes"],
            history["quota"]["total_left"],
        )


def test_stored_counts_mean_what_they_meant(published):
    with published.event.database.read() as session:
        scorings = session.scalars(select(Scoring).order_by(Scoring.version_id)).all()
        assert len(scorings) == 56
        for scoring in scorings:
            version = session.get_one(GoldVersion, scoring.version_id)
            loaded = published.event.gold(version)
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
