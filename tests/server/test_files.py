"""Releasing data: who gets a file, and when."""

import hashlib
import io
import random
import re

import pytest
from sqlalchemy import func, select, update

from scorer import InputError
from server.event.audit import audit_log
from server.files import chunks, downloading, releasing
from server.store.database import URL_VARIABLE
from server.store.models import PENDING, FileChunk, Team
from tests.server.kit import Season, alert, answers, leaderboard

DATA = random.Random(0).randbytes(2 * chunks.CHUNK_BYTES + 5)
FILES = "/api/v1/tasks/triage/files"


@pytest.fixture
def season(season):
    season.add_task()
    return season


def add(season, name="train.zip", data=DATA, *options, status=0):
    (season.root / name).write_bytes(data)
    return season.run(
        "file add", season.root / name, "--task", "triage", "--allow_unchecked", *options, status=status
    )


def get(season, token, path="", buffered=True, **headers):
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    return season.client.get(FILES + path, headers=headers, buffered=buffered)


def names(season, token):
    return [file["name"] for file in get(season, token).json["files"]]


def stored_chunks(season):
    with season.event.database.read() as session:
        return session.scalar(select(func.count()).select_from(FileChunk))


def test_a_team_downloads_a_file_and_each_download_is_logged(season):
    token, name = season.team("A"), "بيانات #1 100%.zip"
    add(season, name)
    (listed,) = get(season, token).json["files"]
    assert (listed["name"], listed["size"]) == (name, len(DATA))
    assert listed["sha256"] == hashlib.sha256(DATA).hexdigest()
    browser = season.browser(token)
    (link,) = {
        re.search(r'href="(/files/[^"]+)', browser.get(page).text)[1]
        for page in ("/team", "/team/triage/main")
    }
    assert browser.get(link, buffered=True).data == DATA
    path = "/" + link.rpartition("/")[2]
    rest = get(season, token, path, Range=f"bytes={chunks.CHUNK_BYTES + 3}-")
    assert (rest.status_code, rest.data) == (206, DATA[chunks.CHUNK_BYTES + 3 :])
    assert browser.client.head(link).content_length == len(DATA)
    season.run("file remove", name)
    assert (get(season, token, path).status_code, stored_chunks(season)) == (404, 0)
    assert season.run("file log").stdout.count(listed["sha256"][:12]) == 1
    with season.event.database.read() as session:
        assert [entry.action for entry in audit_log(session)][-2:] == ["add file", "remove file"]


def test_only_approved_teams_get_anything(season):
    add(season, "canary.txt", b"canary")
    tokens = {name: season.team(name) for name in ("Waiting", "Out")}
    with season.event.database.write() as session:
        session.execute(update(Team).filter_by(name="Waiting").values(status=PENDING))
    season.run("team disqualify", "Out")
    for token, status in [
        (None, 401),
        (season.organiser_token, 401),
        *((each, 403) for each in tokens.values()),
    ]:
        assert [get(season, token, path).status_code for path in ("", "/canary.txt", "/absent")] == [
            status
        ] * 3
        browser = season.browser(token)
        for page in ("/files/triage/canary.txt", "/team", "/team/triage/main", "/tasks/triage"):
            assert "canary" not in re.sub(r"/files/triage/canary.txt", "", browser.get(page).text)
    season.run("export", "site", "--output", season.root / "site")
    assert not any(b"canary" in path.read_bytes() for path in (season.root / "site").rglob("*.*"))
    assert "canary" not in season.run("file log").stdout


def test_a_phases_files_appear_when_it_opens(season, clock):
    season.add_task("--phase", "test", "--opens", "2030-03-02 00:00 UTC")
    token = season.team("A")
    assert "from 2 Mar 2030" in add(season, "test.txt", b"notes", "--phase", "test").stdout
    early, absent = (get(season, token, path) for path in ("/test.txt", "/absent.txt"))
    assert (names(season, token), early.status_code, early.json) == ([], 404, absent.json)
    clock.advance(hours=12)
    assert get(season, token, "/test.txt").data == b"notes"
    season.edit("phases.test", "phases.renamed")
    assert names(season, token) == []
    assert "test.txt is for triage/test, which is not in the rules" in season.run("check").stderr


def test_adding_twice_is_harmless_and_never_replaces(season):
    add(season)
    add(season)
    for arguments, message in [
        (["TRAIN.zip", b"other"], "already has train.zip"),
        (["a.txt", b""], "is empty"),
        (["a.txt", b"a", "--name", "../a.txt"], "another name"),
        (["a.txt", b"a", "--phase", "absent"], "phases of triage"),
    ]:
        assert message in add(season, *arguments, status=1).output
    assert (stored_chunks(season), get(season, season.team("A"), "/train.zip").data) == (3, DATA)


def test_a_file_being_added_holds_up_no_upload_and_a_retry_clears_an_interrupted_one(season):
    token = season.team("A")

    def interrupted(_bytes):
        season.accepted(token, answers())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        releasing.add_file(
            season.event,
            "test",
            releasing.NewFile("triage", None, "train.zip", io.BytesIO(DATA), allow_unchecked=True),
            interrupted,
        )
    assert (names(season, token), stored_chunks(season)) == ([], 1)
    assert "train.zip is unfinished" in season.run("check").stderr
    add(season)
    assert (stored_chunks(season), get(season, token, "/train.zip").data) == (3, DATA)


def test_a_download_never_runs_on_into_another_file_or_takes_every_thread(season, monkeypatch):
    monkeypatch.setattr(downloading, "AT_ONCE_FOR_A_TEAM", 1)
    token, other = season.team("A"), season.team("B")
    add(season)
    with get(season, token, "/train.zip", buffered=False) as running:
        assert len(next(running.response)) == chunks.CHUNK_BYTES
        assert [get(season, each, "/train.zip").status_code for each in (token, other)] == [429, 200]
        season.run("file remove", "train.zip")
        add(season, data=DATA[::-1])
        with pytest.raises(InputError, match="removed"):
            next(running.response)
    assert get(season, token, "/train.zip").data == DATA[::-1]


def test_a_backup_has_the_files(season, monkeypatch):
    token = season.team("A")
    add(season)
    season.run("backup", "--output", season.root / "backup.zip")
    monkeypatch.delenv(URL_VARIABLE, raising=False)
    leaderboard("restore", season.root / "restored", "--backup", season.root / "backup.zip")
    with Season.opened(season.root / "restored") as restored:
        assert get(restored, token, "/train.zip").data == DATA


def test_the_ranges_of_one_download_are_logged_once(season, clock):
    one, other = season.team("A"), season.team("B")
    add(season)

    def logged_after(token, **headers):
        assert get(season, token, "/train.zip", **headers).status_code == (206 if headers else 200)
        return season.run("file log").stdout.count("train.zip")

    # Leaving out the first byte is no way round the log.
    assert [logged_after(one, Range=f"bytes={part}") for part in ("1-9", "0-0", "10-")] == [1, 1, 1]
    assert (logged_after(other, Range="bytes=5-"), logged_after(one)) == (2, 3)
    clock.advance(days=1)
    assert logged_after(one, Range="bytes=5-") == 4


def test_a_file_that_would_go_out_at_once_is_asked_about(season, clock):
    season.add_task("--phase", "test", "--opens", "2030-03-02 00:00 UTC")
    token, chair = season.team("A"), season.browser(season.organiser_token)
    page = chair.get("/organiser/files").text
    assert "triage/main, at once" in page and "triage/test, from 2 Mar 2030, 00:00 UTC" in page
    form = chair.form("/organiser/files", "/organiser/files", file=b"data", allow_unchecked="on")
    assert form.send(place="triage/test", name="early").status_code == 303
    # The phase opens while the page is open.
    clock.advance(days=1)
    for place in ("triage", "triage/main", "triage/test"):
        assert f"a file for {place} at once" in alert(form.send(place=place))
    assert names(season, token) == ["early"]


def test_the_organisers_page_adds_and_removes(season):
    token, browser = season.team("A"), season.browser(season.organiser_token)

    def send(data, sender=browser, **fields):
        return sender.post(
            "/organiser/files", file=(io.BytesIO(data), "a.csv"), place="triage/main", at_once="on", **fields
        )

    assert send(DATA, season.browser(token)).status_code == 403
    refused = send(answers(), name="kept.csv")
    assert (
        refused.status_code == 422 and "tick the box" in refused.text and 'value="kept.csv"' in refused.text
    )
    assert "could not be checked" in send(DATA).text
    assert send(answers(), name="dev.csv", allow_gold="on").status_code == 303
    assert send(DATA, allow_unchecked="on").status_code == 303
    assert get(season, token, "/a.csv").data == DATA
    key = re.search(r'name="key" value="(\w+)"', browser.get("/organiser/files").text)[1]
    assert "The team that downloaded it keeps its copy" in browser.get("/organiser/files").text
    assert browser.post("/organiser/files/remove", key=key).status_code == 422
    assert names(season, token) == ["a.csv", "dev.csv"]
    assert browser.post("/organiser/files/remove", key=key, sure="").status_code == 303
    send(b"newer")
    assert "already been removed" in browser.post("/organiser/files/remove", key=key, sure="").text
    assert names(season, token) == ["a.csv", "dev.csv"]
    assert "confirmed although dev.csv holds the answers" in season.run("audit").stdout
