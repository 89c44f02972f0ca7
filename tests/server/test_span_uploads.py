"""A span upload that is surely a slip is refused for free, but one that is already stored still rescores."""

import json
from pathlib import Path

import pytest
from sqlalchemy import func, select

from scorer import load_gold
from scorer.kinds.spans.submission import SpanInputs
from scorer.tasks.packs import pack_bytes
from server.store.models import Scoring, Submission
from tests.server.kit import Season

EXAMPLE = Path(__file__).parents[2] / "examples/medexact"
WHOLE = (EXAMPLE / "predictions.json").read_bytes()
MISTYPED = WHOLE.replace(b"5_1005_5", b"5_1050_5")


def pack(path, **options):
    files = {"raw_text_dir": EXAMPLE / "raw_text", "split_file": EXAMPLE / "splits/val.txt"}
    path.write_bytes(pack_bytes(load_gold(EXAMPLE / "data", tokenizer="plain", **files, **options)))
    return path


@pytest.fixture
def season(tmp_path):
    season = Season(tmp_path)
    season.run("task add", "--gold", pack(tmp_path / "gold.pack"), "--total_quota", 1, "--no_private")
    yield season
    season.event.database.close()


@pytest.mark.parametrize(
    ("data", "message"),
    [(MISTYPED, "5_1050_5"), (b"[{}]", "no predictions"), (b"{}", "no predictions")],
    ids=["mistyped", "empty record", "empty object"],
)
def test_a_slip_costs_no_quota(season, data, message):
    token = season.team("A")
    response = season.upload(token, data, "run.json", "medexact")
    assert (response.status_code, message in json.dumps(response.json)) == (422, True)
    assert season.accepted(token, WHOLE, name="run.json", task="medexact")["score"] > 0.5


def test_a_slip_that_was_once_accepted_still_rescores(season, monkeypatch):
    read = SpanInputs.read
    with monkeypatch.context() as lenient:
        lenient.setattr(SpanInputs, "read", lambda self, source, most, strict: read(self, source, most))
        for team, data in (("A", MISTYPED), ("B", b"[{}]")):
            season.accepted(season.team(team), data, name="run.json", task="medexact")
    with season.event.database.read() as session:
        name = session.scalar(select(Submission.gold))
    corrected = pack(season.root / "new.pack", stats_csv=EXAMPLE / "stats.csv")
    season.run("gold replace", name, "--gold", corrected, "--apply")
    with season.event.database.read() as session:
        assert session.scalar(select(func.count(Scoring.score))) == 4
