"""Releasing a file that holds gold, and adding a gold that a released file holds."""

import io

import pytest

from scorer import InputError
from server.files import releasing
from server.organising import adding_gold
from tests.archives import zipped
from tests.server.kit import LABELS, answers, label_pack

OTHERS = [row // 2 % 3 for row in range(40)]


def release(season, name, data, *options, status=0):
    (season.root / name).write_bytes(data)
    return season.run("file add", season.root / name, "--task", "triage", *options, status=status).output


def test_a_pack_or_a_backup_is_added_only_if_confirmed(sqlite_season):
    season = sqlite_season
    season.add_task()
    season.run("backup", "--output", season.root / "backup.zip")
    for name, finding in [("gold.pack", "a gold pack"), ("backup.zip", "an event's database")]:
        refusal = release(season, name, (season.root / name).read_bytes(), "--allow_unchecked", status=1)
        assert finding in refusal and "--allow_gold" in refusal
    assert "gold.pack" not in season.run("file list").stdout
    season.run("file add", season.root / "gold.pack", "--task", "triage", "--allow_gold")
    assert "gold.pack" in season.run("file list").stdout


def test_what_could_not_be_checked_is_named_and_needs_confirming(sqlite_season):
    season, files = sqlite_season, {"notes.txt": b"Fine.", "test.parquet": b"PAR1\0\xff"}
    season.add_task()
    refusal = release(season, "data.zip", zipped(files), status=1)
    assert "test.parquet, in data.zip, is not UTF-8 text" in refusal and "--allow_unchecked" in refusal
    with_gold = zipped(files | {"y.csv": answers()})
    assert "y.csv, in more.zip, holds" in release(
        season, "more.zip", with_gold, "--allow_unchecked", status=1
    )
    release(season, "data.zip", zipped(files), "--allow_unchecked")
    assert "confirmed although test.parquet" in season.run("audit").stdout
    assert "test.parquet, in data.zip" in season.add_task("--phase", "test", labels=OTHERS).stderr


def test_new_gold_is_checked_against_the_files_that_are_out(season):
    season.add_task()
    # The table lies beyond the first chunk of the stored file.
    release(season, "all.zip", zipped({"a.txt": b"a" * 1_100_000, "y.csv": answers(labels=OTHERS)}, method=0))
    pack = ["--gold", label_pack(season.root / "test.pack", labels=OTHERS)]
    for command in (
        ["task add", "--phase", "test"],
        ["gold add", "test"],
        ["gold replace", "triage", "--apply"],
    ):
        assert "y.csv, in all.zip, holds the answers" in season.run(*command, *pack, status=1).output
    assert season.accepted(season.team("A"), answers())["score"] == 1
    season.run("task add", "--phase", "practice", "--allow_gold", *pack)
    corrected = label_pack(season.root / "new.pack", labels=[2, *OTHERS[1:]])
    assert "y.csv" in season.run("gold replace", "triage-practice", "--gold", corrected, "--apply").stderr


def test_a_gold_that_comes_while_a_file_is_stored_stops_the_file(season):
    season.add_task()
    new = releasing.NewFile("triage", None, "y.csv", io.BytesIO(answers(labels=OTHERS)))
    with pytest.raises(InputError, match="The gold changed"):
        releasing.add_file(
            season.event, "test", new, lambda _: season.add_task("--phase", "b", labels=OTHERS)
        )
    assert "y.csv" not in season.run("file list").stdout


def test_a_file_that_comes_while_a_gold_is_checked_stops_the_gold(season, monkeypatch):
    season.add_task(labels=OTHERS)
    check = adding_gold.check_gold

    def overtaken(*arguments, **options):
        warnings = check(*arguments, **options)
        new = releasing.NewFile("triage", None, "y.csv", io.BytesIO(answers()))
        releasing.add_file(season.event, "test", new)
        return warnings

    monkeypatch.setattr(adding_gold, "check_gold", overtaken)
    pack = label_pack(season.root / "test.pack", labels=LABELS)
    assert "y.csv holds the answers" in season.run("gold add", "test", "--gold", pack, status=1).output
