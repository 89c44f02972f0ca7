"""Rank ranges: where they come from, who computes them, and which upload they are about."""

import json
import shutil
import threading
from pathlib import Path

import pytest

from benchmarks.server_process import wait_until
from server.boards import statistics
from server.event.event import Event
from server.organising import publication
from server.store.models import Publication
from server.teams.accounts import add_team
from tests.server.kit import DEADLINE, LABELS, PRIVATE, Season, answers, label_pack, words

RELEASED = Path(__file__).with_name("released")


class Resampling:
    """Counts the real computations, and can hold them up."""

    def __init__(self, real):
        self.real, self.calls, self.allowed = real, 0, threading.Event()

    def __call__(self, *arguments):
        self.calls += 1
        assert self.allowed.wait(60)
        return self.real(*arguments)


@pytest.fixture
def resampling(monkeypatch):
    held = Resampling(statistics.resample)
    monkeypatch.setattr(statistics, "resample", held)
    monkeypatch.setattr(statistics, "_POLL_SECONDS", 0.02)
    yield held
    held.allowed.set()
    settle()


def settle():
    for thread in threading.enumerate():
        if thread.name == "statistics":
            thread.join(60)


def enter(season, **wrong):
    for name, count in wrong.items():
        season.accepted(add_team(season.event, "test", name), answers(range(count)))


def ranges(season, **query):
    return [entry["rank_range"] for entry in season.board(**query)["entries"]]


def test_ranges_leads_and_tiers_agree(season):
    season.add_task()
    enter(season, A=0, B=1, C=20, D=21, E=40)
    season.publish()
    entries = season.board()["entries"]
    assert ranges(season) == [[1, 2], [1, 2], [3, 4], [3, 4], [5, 5]]
    assert [entry["tier"] for entry in entries] == [1, 1, 2, 2, 3]
    page = season.client.get("/tasks/triage").text
    assert "Either <bdi>A</bdi> or <bdi>B</bdi> could be first." in page
    assert [page.count(f"Tier {tier}") for tier in (1, 2, 3)] == [2, 2, 1]
    assert page.count("clearly ahead of 3") == 2
    entry = words(season.client.get("/entries/3"))
    assert "Clearly ahead of it A and B Too close to call D Clearly behind it E" in entry


def test_no_request_waits_for_the_resampling(season, resampling):
    season.add_task()
    enter(season, A=0, B=1, C=30)
    organiser = season.browser(season.organiser_token)
    assert organiser.post("/organiser/tasks/triage/main/publish", sure="on").status_code == 303
    wait_until(lambda: resampling.calls, "the resampling")
    assert [rank for rank, _, _ in season.ranks()] == [1, 2, 3] and ranges(season) == [None] * 3
    assert "being computed" in season.client.get("/tasks/triage").text
    assert organiser.get("/organiser/exports/site.zip").status_code != 200

    # The board changes under the computation, whose result must then not be used.
    assert organiser.post("/organiser/teams/1/disqualify").status_code == 303
    resampling.allowed.set()
    settle()
    assert ranges(season) == [[1, 1], [2, 2]] and resampling.calls == 2


def test_one_of_several_workers_computes(season, resampling):
    season.add_task()
    enter(season, A=0, B=30)
    publication.publish(season.event, "test", season.event.rules.phase("triage", None))
    workers = [Event.open(season.folder) for _ in range(3)]
    for worker in workers * 2:
        statistics.refresh_in_background(worker)
    wait_until(lambda: resampling.calls, "the resampling")
    resampling.allowed.set()
    settle()
    assert ranges(season) == [[1, 1], [2, 2]] and resampling.calls == 1
    for worker in workers:
        worker.database.close()


def test_a_claim_is_renewed_while_its_worker_lives(season, clock, resampling, monkeypatch):
    def claimed_at():
        with season.event.database.read() as session:
            return session.get_one(Publication, "triage/main").computing_at

    monkeypatch.setattr(statistics, "_RENEW_SECONDS", 0.02)
    season.add_task()
    enter(season, A=0)
    publication.publish(season.event, "test", season.event.rules.phase("triage", None))
    season.board()
    wait_until(claimed_at, "the claim")
    clock.advance(minutes=1)
    wait_until(lambda: claimed_at() == clock.now, "the renewal", seconds=20)


@pytest.mark.parametrize("seconds", [16, -3600], ids=["later", "clock set back"])
def test_a_killed_workers_job_is_picked_up(season, clock, resampling, seconds):
    season.add_task()
    enter(season, A=0, B=30)
    phase = season.event.rules.phase("triage", None)
    publication.publish(season.event, "test", phase)
    with season.event.database.write() as session:
        session.get_one(Publication, phase.key).computing_at = clock.now
    resampling.allowed.set()
    assert ranges(season) == [None, None] and not statistics._compute(season.event, phase)
    clock.advance(seconds=seconds)
    settle()
    assert ranges(season) == [[1, 1], [2, 2]]


def test_a_board_of_the_first_release_gets_new_ranges_and_never_shows_the_old(tmp_path, resampling):
    then = json.loads((RELEASED / "published-1.json").read_text("utf-8"))["boards"]["medexact"]["final"]
    with Season.opened(shutil.copytree(RELEASED / "published-1", tmp_path / "event")) as season:
        before = season.board("medexact")["entries"]
        assert {(each["rank_range"], each["tier"]) for each in before} == {(None, None)}
        resampling.allowed.set()
        settle()
        after = season.board("medexact")["entries"]
    for name in ("id", "rank", "score", "interval", "shuffled_worst_group"):
        assert [each[name] for each in before] == [each[name] for each in after] == [x[name] for x in then]
    assert all(each["rank_range"][0] <= each["rank"] <= each["rank_range"][1] for each in after)
    assert [each["rank_range"] for each in after] != [each["rank_range"] for each in then]


@pytest.mark.parametrize("scores", [["--blind"], []], ids=["blind", "live"])
def test_the_best_run_counts_and_is_not_told_before_publication(season, scores):
    season.add_task("--final_entry", "best", "--total_quota", 0, *scores, private=PRIVATE)
    token = season.team("A")
    for wrong in (range(20, 25), [0, 1, 2, 20], [3, 4, 5, 6, 21], range(20, 30)):
        assert not season.accepted(token, answers(wrong))["final"]
    assert not any(each["final"] for each in season.history(token)["submissions"])
    assert season.client.get("/entries/2").status_code == 404
    assert "<dt>Teams</dt><dd>1</dd>" in season.client.get("/tasks/triage").text

    season.publish()
    season.edit('final_entry = "best"', "")
    assert [(each["id"], each["score"]) for each in season.board()["entries"]] == [(2, 0.95)]
    assert [each["final"] for each in season.history(token)["submissions"]] == [False, True, False, False]
    page = season.client.get("/tasks/triage").text
    assert "best of 4" in page and "flattered" in page and "do not allow for that choice" in page
    assert "flattered" in season.client.get("/tasks/triage/main/results.tex").text


def test_the_best_run_follows_a_corrected_gold(season):
    season.add_task("--final_entry", "best", "--blind")
    token = season.team("A")
    season.accepted(token, answers())
    season.accepted(token, answers([0]))
    season.publish()
    corrected = label_pack(season.root / "new.pack", [1, *LABELS[1:]])
    season.run("gold replace", "triage", "--gold", corrected, "--apply")
    assert [(each["id"], each["score"]) for each in season.board()["entries"]] == [(2, 1)]


def test_order_of_arrival_decides_the_latest_upload(season, clock):
    season.add_task("--blind")
    token = season.team("A")
    season.accepted(token, answers())
    clock.advance(hours=-1)
    season.accepted(token, answers(range(20)))
    season.publish()
    assert season.ranks() == [(1, "A", 0.5)]


def test_an_unpublished_phase_stays_closed_until_it_is_reopened(season):
    season.add_task(private=PRIVATE)
    token = season.team("A")
    season.accepted(token, answers())
    season.publish()
    said = season.publish("--undo").stdout
    assert season.upload(token, answers([1])).status_code == 403 and "--reopen" in said
    assert "Closed" in season.client.get("/tasks/triage").text
    season.publish("--reopen")
    season.accepted(token, answers([1]))


def test_a_refusal_names_the_team_with_a_late_deadline(season, clock):
    season.add_task("--closes", DEADLINE)
    season.team("Stragglers")
    season.run("team grant", "Stragglers", "--task", "triage", "--closes", "2030-05-01 12:00 UTC")
    clock.advance(days=30)
    assert "Stragglers, until 1 May 2030" in season.publish(status=1).output
