import socket
from datetime import UTC, datetime

import pytest

from scorer import InputError
from server.event.rules import parse_rules
from tests.server.kit import answers, label_pack, leaderboard

RULES = 'version = 1\ntitle = "T"\n[tasks.t.phases.p]\ngold = "g"\nscores = "live"\n'


@pytest.mark.parametrize(
    "written",
    [
        "2030-03-11T11:59:00Z",
        "2030-03-11 17:29:00+05:30",
        '"2030-03-10 23:59 AoE"',
        '"2030-03-10T23:59:00 aoe"',
        '"2030-03-11 11:59 UTC"',
        '"2030-03-11 06:59 -05:00"',
    ],
)
def test_a_time_may_have_any_offset(written, tmp_path):
    phase = parse_rules(f"{RULES}closes = {written}", tmp_path).phase("t", "p")
    assert phase.closes == datetime(2030, 3, 11, 11, 59, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RULES + "closes = 2030-03-10T23:59:00", "tasks.t.phases.p.closes: the time has no offset"),
        (RULES + "closes = 2030-03-10", "closes: not a date with a time of day"),
        (RULES + 'closes = "2030-03-10 AoE"', "closes: not a date with a time of day"),
        (RULES + 'closes = "2030-03-10 23:59 CET"', "closes: not a valid time"),
        (RULES + "opens = 2030-03-02T00:00:00Z\ncloses = 2030-03-01T00:00:00Z", "later than opens"),
        (RULES + "daily_qouta = 3", "did you mean daily_quota?"),
        (RULES + "daily_quota = 0", "daily_quota: should be 1 or more"),
        (RULES + "decimals = 2", "belongs to another table"),
        (RULES.replace('scores = "live"', ""), "scores: this key is missing"),
        (RULES.replace("tasks.t", 'tasks."a/b"'), "a name must be"),
        (RULES.replace("version = 1", "version = 2"), "upgrade medtask-kit"),
        ('registration = "open"\n' + RULES, "registration needs terms"),
        ('home = "../secret.md"\n' + RULES, "inside the event folder"),
        ('home = "event.db"\n' + RULES, "inside the event folder"),
        ('home = "absent.md"\n' + RULES, "absent.md: cannot be read"),
        (RULES + "[", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(text, message, tmp_path):
    with pytest.raises(InputError) as refusal:
        parse_rules(text, tmp_path)
    assert message in str(refusal.value)


def test_a_mistake_stops_the_start_but_not_a_running_server(season):
    season.add_task()
    token = season.team("A")
    season.accepted(token, answers())
    season.run("gold add", "other", "--gold", label_pack(season.root / "other.pack"))
    season.edit('gold = "triage"', 'gold = "typo"')
    assert "tasks.triage.phases.main.gold: no gold typo" in season.run("serve", status=1).output
    season.accepted(token, answers([1]))
    assert "no gold typo" in season.browser(season.organiser_token).get("/organiser").text
    season.edit('gold = "typo"', 'gold = "other"')
    assert "has uploads on triage" in season.run("check", status=1).output


def test_markdown_pages_hold_no_script(season):
    (season.folder / "pages/dates.md").write_text("<script>1</script> [x](javascript:1)\n\n|a|\n|-:|\n|*b*|")
    season.edit("max_upload_mb = 50", '[pages.dates]\ntitle = "Dates"\nfile = "pages/dates.md"')
    page = season.client.get("/pages/dates").text
    assert '<td class="align-right"><em>b</em>' in page
    assert "<script" not in page and 'href="javascript' not in page


def test_an_event_is_one_private_folder_and_commands_lose_nothing(tmp_path, monkeypatch):
    """Self-hosting takes no other service."""
    folder = tmp_path / "an event #1?%"
    folder.mkdir()
    monkeypatch.chdir(folder)
    leaderboard("init", ".", "--title", 'The "فريق" \\ task')
    assert sorted(path.name for path in folder.iterdir()) == ["event.db", "event.toml", "pages"]
    assert (folder / "event.db").stat().st_mode & 0o077 == 0
    pack = label_pack(tmp_path / "gold.pack")
    leaderboard("task", "add", folder, "--gold", pack, "--name", "v1.0")
    rules = (folder / "event.toml").read_bytes()
    for arguments, message in [
        (["init", folder], "already exists"),
        (["task", "add", folder, "--gold", pack, "--name", "v1.0"], "already has v1.0/main"),
        (["task", "add", folder, "--gold", folder / "event.toml"], "not a gold pack"),
        (["task", "add", folder, "--gold", pack, "--name", "../x"], "a name must be"),
        (["team", "add", tmp_path, "A"], "leaderboard init"),
        (["team", "approve", folder, "nobody"], "No team has that name"),
    ]:
        assert message in leaderboard(*arguments, status=1).output
    assert (folder / "event.toml").read_bytes() == rules
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in leaderboard("serve", folder, "--port", taken.getsockname()[1], status=1).output
