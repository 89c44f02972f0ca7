"""Uploads, quotas and deadlines. Several tests answer a complaint about other leaderboards, and say which."""

import gzip
import hashlib
import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from scorer.kinds.labels.gold import LabelGold
from server.uploads import accepting
from server.web.app import create_app
from tests.server.kit import DEADLINE, answers


def test_the_score_comes_back_in_the_request_with_a_receipt(season, clock):
    """No queue for a submission to get stuck in."""
    season.add_task()
    data = answers(wrong=range(10))
    receipt = season.accepted(season.team("A"), data, system=" My\tsystem ")
    assert receipt["score"] == receipt["metrics"]["accuracy"] == 0.75
    assert receipt["digest"] == hashlib.sha256(data).hexdigest()
    assert receipt["quota"] == {"daily_left": 4, "total_left": None, "resets_at": "2030-03-02T00:00:00Z"}
    assert (receipt["system"], receipt["final"], receipt["repeat"]) == ("My system", True, False)
    assert season.ranks() == [(1, "A", 0.75)]


def test_a_crash_while_scoring_does_not_hold_the_last_slot_or_log_a_value(season, monkeypatch, caplog):
    season.add_task("--total_quota", "1")
    token = season.team("A")
    with monkeypatch.context() as broken:
        broken.setattr(accepting, "score_file", lambda _, source, __, **___: {}[source.data])
        response = season.upload(token, answers())
    assert (response.status_code, "message" in response.json) == (500, True)
    assert "KeyError in api.submit" in caplog.text and "Predicted" not in caplog.text
    assert season.accepted(token, answers())["quota"]["total_left"] == 0


def test_invalid_files_are_free_but_throttled(season, clock):
    season.add_task("--total_quota", "2")
    season.edit("max_upload_mb = 50", "[throttles]\ninvalid_uploads = 2")
    token = season.team("A")
    season.accepted(token, answers())
    refused = season.upload(token, answers().replace(b"\n3,0", b"\n3,7").replace(b"\n4,1", b"\n4,"))
    assert (refused.status_code, refused.json["total"]) == (422, 2)
    assert [problem[:19] for problem in refused.json["problems"]] == [
        "answers.csv: line 5",
        "answers.csv: line 6",
    ]
    assert season.upload(token, b"").status_code == 422
    throttled = season.upload(token, b"")
    assert (throttled.status_code, throttled.headers["Retry-After"]) == (429, "600")
    assert season.upload(token, answers()).status_code == 200
    assert season.upload(season.team("B"), b"").status_code == 422
    clock.advance(minutes=10)
    assert season.accepted(token, answers([1]))["quota"]["total_left"] == 0


def test_quotas_are_per_team_reset_at_a_stated_time_and_can_be_topped_up(season, clock):
    season.add_task("--daily_quota", "2", "--total_quota", "3")
    token = season.team("A")
    season.accepted(token, answers([1]))
    on_page = season.browser(token).post("/team/triage/main", file=(io.BytesIO(answers([2])), "a.csv"))
    assert on_page.status_code == 303
    refused = season.upload(token, answers([3]))
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, str(12 * 3600))
    assert "2 Mar 2030, 00:00 UTC" in refused.json["message"]
    assert "2 Mar 2030, 00:00 UTC" in season.browser(token).get("/team/triage/main").text
    season.accepted(season.team("B"), answers([1]))

    season.run("team grant", "A", "--task", "triage", "--uploads", "1")
    assert season.history(token)["quota"]["daily_left"] == 1
    assert season.accepted(token, answers([3]))["quota"]["total_left"] == 1
    assert season.upload(token, answers([4])).status_code == 429
    clock.advance(hours=12)
    assert season.history(token)["quota"]["daily_left"] == 1
    season.accepted(token, answers([4]))
    assert "all its uploads" in season.upload(token, answers([5])).json["message"]


def test_a_repeat_gets_its_receipt_with_no_quota_left_and_after_the_deadline(season, clock):
    season.add_task("--total_quota", "1", "--closes", DEADLINE)
    token = season.team("A")
    first = season.accepted(token, answers())
    clock.advance(days=30)
    again = season.upload(token, answers(), name="renamed.csv")
    assert (again.status_code, again.json["id"], again.json["repeat"]) == (200, first["id"], True)


def test_racing_uploads_never_pass_the_quota(season):
    season.add_task("--total_quota", "3")
    racer, twin = season.team("A"), season.team("B")
    jobs = [(racer, answers([row])) for row in range(10)] + [(twin, answers())] * 6
    with ThreadPoolExecutor(16) as pool:
        statuses = list(pool.map(lambda job: season.upload(*job).status_code, jobs))
    assert sorted(statuses[:10]) == [201] * 3 + [429] * 7
    assert sorted(statuses[10:]) == [200] * 5 + [201]


def test_the_deadline_is_one_instant_in_every_zone(season, clock):
    season.add_task("--opens", "2030-03-01T14:00+01:00", "--closes", DEADLINE)
    token, late = season.team("A"), season.team("B")
    assert (
        "opens on 1 Mar 2030, 14:00 UTC+01:00 (1 Mar 2030, 13:00 UTC)" in season.upload(token, answers()).text
    )
    clock.now = clock.now.replace(day=11, hour=11, minute=59, second=59)
    season.accepted(token, answers())
    clock.advance(seconds=1)
    refused = season.upload(token, answers([1]))
    assert refused.status_code == 403
    assert "10 Mar 2030, 23:59:59 AoE (11 Mar 2030, 11:59:59 UTC)" in refused.json["message"]

    season.run("team grant", "B", "--task", "triage", "--closes", "2030-03-12 00:00 UTC")
    season.accepted(late, answers())
    assert season.upload(token, answers([1])).status_code == 403
    assert "late deadline" in season.publish(status=1).output


@pytest.mark.parametrize(
    ("trusted", "header", "status"),
    [
        (True, "{now} 90.5", 201),
        (True, "{now} 30", 403),
        (False, "{now} 90.5", 403),
        (True, "nan 1e400", 403),
    ],
)
def test_only_a_trusted_proxy_can_say_when_an_upload_began(season, clock, trusted, header, status):
    season.add_task("--closes", (clock.now - timedelta(minutes=1)).isoformat())
    season.client = create_app(season.event, proxies=1, trust_request_began=trusted).test_client()
    season.client.environ_base["HTTP_X_REQUEST_BEGAN"] = header.format(now=clock.now.timestamp())
    assert season.upload(season.team("A"), answers()).status_code == status


def test_a_request_cannot_be_held_open_long_past_the_deadline(season, clock):
    season.add_task("--closes", (clock.now - timedelta(minutes=11)).isoformat())
    season.client = create_app(season.event, proxies=1, trust_request_began=True).test_client()
    season.client.environ_base["HTTP_X_REQUEST_BEGAN"] = f"{clock.now.timestamp()} 3600"
    assert season.upload(season.team("A"), answers()).status_code == 403


def test_a_file_may_be_bare_gzipped_or_in_a_mac_zip(season):
    season.add_task()
    token, data, packed = season.team("A"), answers([0, 1]), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("run/answers.CSV", data)
        archive.writestr("__MACOSX/run/._answers.CSV", b"\x00")
    files = {"a.csv": data, "a.csv.gz": gzip.compress(data), "a.zip": packed.getvalue()}
    assert [season.accepted(token, content, name=name)["score"] for name, content in files.items()] == [
        0.95
    ] * 3


def test_a_score_that_is_not_finite_never_ranks(season, monkeypatch):
    season.add_task()
    monkeypatch.setattr(LabelGold, "ranking_score", lambda *_: float("nan"))
    token = season.team("A")
    assert season.upload(token, answers()).status_code == 422
    assert (season.ranks(), season.history(token)["quota"]["daily_left"]) == ([], 5)


def test_the_size_limit_holds_before_and_after_unpacking(season):
    season.add_task()
    season.edit("max_upload_mb = 50", "max_upload_mb = 1")
    token = season.team("A")
    for size in (1_000_001, 2_000_000):
        refused = season.upload(token, b"0" * size)
        assert (refused.status_code, refused.json["message"]) == (
            413,
            "The upload is over the limit of 1 MB.",
        )
    assert "1 MB after unpacking" in season.upload(token, gzip.compress(b"0" * 2_000_000)).json["problems"][0]
    season.accepted(token, answers(note="x" * 20_000))
    big = (io.BytesIO(answers(note="y" * 20_000)), "a.csv")
    assert season.browser(token).post("/team/triage/main", file=big).status_code == 303
    assert season.browser().post("/sign-in", token="x" * 100_000).status_code == 413


def test_every_refusal_is_json_with_a_message(season):
    season.add_task()
    token, address = season.team("A"), "/api/v1/tasks/triage/submissions"
    responses = [
        (401, season.upload("wrong", answers())),
        (401, season.upload(season.organiser_token, answers())),
        (401, season.browser(token).client.post(address)),
        (404, season.upload(token, answers(), task="other")),
        (404, season.upload(token, answers(), phase="other")),
        (405, season.client.delete(address)),
        (422, season.client.post(address, headers={"Authorization": f"Bearer {token}"})),
        (422, season.upload(token, answers(), system="x" * 61)),
    ]
    for status, response in responses:
        assert (response.status_code, bool(response.json["message"])) == (status, True)


def test_with_two_open_phases_an_upload_must_name_one(season):
    season.add_task("--phase", "dev")
    season.add_task("--phase", "test", labels=[0] * 40)
    token = season.team("A")
    assert "dev, test" in season.upload(token, answers()).json["problems"][0]
    assert [season.accepted(token, answers(), phase=name)["score"] for name in ("dev", "test")] == [1, 0.35]
