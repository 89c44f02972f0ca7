"""A large upload is scored in another process, and holds up no other."""

import gzip
import io
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from server.gold.processes import ScoringProcess
from server.gold.scoring import score_file
from server.gold.versions import current_version, loaded_gold
from server.uploads import lanes
from tests.archives import zipped
from tests.server.kit import Season, answers

LARGE = answers([1], note="x" * 60_000)


@pytest.fixture
def season(tmp_path, monkeypatch):
    monkeypatch.setattr(lanes, "_PROCESS", ScoringProcess())
    season = Season(tmp_path)
    season.add_task()
    return season


@pytest.mark.parametrize("packed", [bytes, gzip.compress, lambda data: zipped({"answers.csv": data})])
def test_size_is_judged_after_unpacking(season, packed):
    with season.event.database.read() as session:
        loaded = loaded_gold(season.event, current_version(session, "triage"), session)
    for data, large in [(LARGE, True), (answers(), False)]:
        with lanes.turn_for(io.BytesIO(packed(data)), loaded) as process:
            assert bool(process) == large


def test_a_tiny_upload_to_a_large_gold_holds_up_no_small_task(season, monkeypatch):
    labels = [row % 2 for row in range(lanes.LARGE_GOLD)]
    season.add_task("--name", "large", labels=labels)
    slow, quick = season.team("A"), season.team("B")

    def scored_meanwhile(*arguments, **options):
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(season.accepted, quick, answers()).result(60)["id"] == 1
        return score_file(*arguments, **options)

    monkeypatch.setattr(lanes._PROCESS, "score", scored_meanwhile)
    assert season.upload(slow, b"Id,Predicted\n", task="large").status_code == 422
    assert len(season.history(quick)["submissions"]) == 1


def test_a_small_upload_passes_a_large_one(season, monkeypatch):
    slow, quick, begun, passed = season.team("A"), season.team("B"), threading.Event(), threading.Event()
    score = lanes._PROCESS.score

    def held(*arguments, **options):
        begun.set()
        assert passed.wait(60)
        return score(*arguments, **options)

    monkeypatch.setattr(lanes._PROCESS, "score", held)
    others = set(multiprocessing.active_children())
    with ThreadPoolExecutor(1) as pool:
        large = pool.submit(season.accepted, slow, LARGE)
        assert begun.wait(60)
        assert season.accepted(quick, answers())["id"] == 1
        passed.set()
        assert large.result()["score"] == 0.975
    refused = season.upload(slow, LARGE.replace(b"\n7,", b"\n77,"))
    assert refused.status_code == 422 and "77" in str(refused.json["problems"])

    (process,) = set(multiprocessing.active_children()) - others
    process.kill()
    assert season.upload(slow, LARGE + b"\n").status_code == 503
    assert season.accepted(slow, LARGE + b"\n")["quota"]["daily_left"] == 3
