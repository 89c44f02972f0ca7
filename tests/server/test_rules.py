import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from scorer import InputError
from scorer.kinds.labels.gold import LabelGold
from scorer.reading.files import Source
from scorer.tasks.packs import pack_bytes, read_pack
from server.event.audit import audit_log
from server.event.event import Event
from server.event.images import shown_images
from server.event.rules import parse_rules
from server.gold.private_part import SplitChoice
from server.gold.versions import current_versions
from server.organising import creation
from server.organising.adding_gold import NewGold
from tests.server.kit import DEADLINE, TASK, answers, label_pack, leaderboard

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
    assert "<script" not in page.partition("<body")[2] and 'href="javascript' not in page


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
        (["task", "add", folder, "--gold", pack, "--name", "v1.0", "--blind"], "already has v1.0/main"),
        (["task", "add", folder, "--gold", folder / "event.toml"], "not a gold pack"),
        (["task", "add", folder, "--gold", pack, "--name", "../x"], "a name must be"),
        (["team", "add", tmp_path, "A"], "leaderboard init"),
        (["team", "approve", folder, "nobody"], "No team has that name"),
    ]:
        assert message in leaderboard(*arguments, status=1).output
    assert (folder / "event.toml").read_bytes() == rules
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in leaderboard("serve", folder, "--port", taken.getsockname()[1], status=1).output


def edits(season):
    with season.event.database.read() as session:
        return [entry.detail for entry in audit_log(session) if entry.action == "edit rules"]


def test_an_edit_is_logged_once_however_many_processes_see_it(season):
    season.add_task("--blind", "--closes", DEADLINE)
    workers = [Event(season.folder, season.event.database) for _ in range(4)]
    assert edits(season) == []
    season.edit("2030-03-10", "2030-03-12")
    season.edit('"blind"', '"live"')
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda worker: worker.rules.phase("triage", None).scores, workers)) == {"live"}
    season.run("check")
    assert edits(season) == [
        "tasks.triage.phases.main.scores: blind → live; "
        "tasks.triage.phases.main.closes: 2030-03-10T23:59:59-12:00 → 2030-03-12T23:59:59-12:00"
    ]
    season.edit("version = 1", "version = 1  # a comment is no edit")
    season.run("check")
    (season.folder / "pages/terms.md").write_text("Other terms.")
    season.add_task("--phase", "second")
    season.edit("daily_quota = 5", "daily_qouta = 6")
    season.client.get("/")
    assert [detail.split(":")[0] for detail in edits(season)[1:]] == ["pages/terms.md"]


@pytest.mark.parametrize("title", ["Plain", 'A "title" \x7f 🩺'])
def test_phases_added_at_once_are_all_kept(season, title):
    pack, names = Source.read(label_pack(season.root / "gold.pack")), ["a", "b", "c", "d"]
    gold, start = read_pack(pack), threading.Barrier(len(names))
    written = (season.folder / "event.toml").read_text("utf-8")

    def add(name):
        new = NewGold(name, pack, gold, SplitChoice())
        start.wait()
        creation.add_phase(season.event, "test", "v1.0", title, name, new, {"scores": "live"})

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(add, names))
    task = season.event.rules.task("v1.0")
    assert (sorted(task.phases), task.title) == (names, title)
    assert (season.folder / "event.toml").read_text("utf-8").startswith(written)
    assert edits(season) == []
    with season.event.database.read() as session:
        assert len({tuple(each.private_ids) for each in current_versions(session).values()}) == 1


def test_a_task_takes_only_its_own_packs(season):
    pack = label_pack(season.root / "gold.pack")
    refusal = season.run("task add", "--gold", pack, "--name", "medexact", status=1).output
    assert "for the task triage (labels), but medexact is the task medexact (spans)" in refusal
    season.add_task("--final_entry", "best")
    other = season.root / "other.pack"
    other.write_bytes(pack_bytes(LabelGold(replace(TASK, name="other"), ["1", "2"], [0, 1])))
    refusal = season.run("task add", "--gold", other, "--name", "triage", "--phase", "test", status=1).output
    assert "give it another --name" in refusal
    assert [(phase.key, phase.final_entry) for phase in season.event.rules.phases()] == [
        ("triage/main", "best")
    ]


def test_check_names_images_that_will_not_show(season):
    (season.folder / "pages/my logo.png").write_bytes(b"png")
    sources = ["my%20logo.png", "absent.png", "https://example.org/a.png", "../../a.png", "../event.db"]
    (season.folder / "pages/home.md").write_text("\n".join(f"![]({source})" for source in sources))
    warnings = season.run("check").stderr
    assert "pages/absent.png is missing" in warnings and warnings.count("will not show") == 3
    assert list(shown_images(season.folder, season.event.rules)) == ["pages/my logo.png"]
