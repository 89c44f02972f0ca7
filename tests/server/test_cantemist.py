"""CANTEMIST's three subtasks through a served season, with synthetic background documents."""

import shutil
import threading
import zipfile

import pytest
from click.testing import CliRunner
from werkzeug.serving import make_server

from scorer import load_gold
from scorer.cli import main
from scorer.reading.files import write_file
from tests.archives import zipped
from tests.server.kit import DEADLINE, words

BACKGROUND = [f"background{number}" for number in range(200)]


def scorer(*arguments, status=0):
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def address(sqlite_season):
    server = make_server("127.0.0.1", 0, sqlite_season.app, threaded=True)
    thread = threading.Thread(target=server.serve_forever)
    thread.start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
    thread.join()


def with_background(run):
    """As a team writes it: for every released document in which it found something."""
    if run.suffix == ".tsv":
        return run.read_bytes() + "".join(f"{name}\t8000/3\n" for name in BACKGROUND[::2]).encode()
    with zipfile.ZipFile(run) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    found = "T1\tMORFOLOGIA_NEOPLASIA 0 5\tTumor\n#1\tAnnotatorNotes T1\t8000/3\n"
    return zipped(files | {f"{name}.ann": found for name in BACKGROUND[::2]})


def test_a_season(shared, sqlite_season, address, clock, tmp_path):
    corpus, season, notes = shared / "data" / "cantemist", sqlite_season, tmp_path / "notes"
    shutil.copytree(
        corpus / "norm", notes, ignore=shutil.ignore_patterns("*.ann"), copy_function=shutil.copyfile
    )
    notes.chmod(0o700)
    for name in BACKGROUND:
        write_file(notes / f"{name}.txt", f"Tumor sintético, {name}.")
    ner = tmp_path / "cantemist-ner"
    scorer("convert", "--input", corpus / "norm", "--output", ner)
    mentions, codes = ["norm-run-b.zip", "norm-run-a.zip"], ["coding-run-first.tsv", "coding-run-last.tsv"]
    subtasks = {
        "ner": (
            ner / "task.toml",
            [ner / "data", "--raw_text_dir", ner / "raw_text"],
            mentions,
            [0.834, 0.926],
        ),
        "norm": (corpus / "norm.toml", [corpus / "norm"], mentions, [0.787, 0.459]),
        "coding": (corpus / "coding.toml", [corpus / "test-coding.tsv"], codes, [0.800, 0.257]),
    }
    tokens = {team: season.team(team) for team in "AB"}
    for name, (task, gold, runs, _) in subtasks.items():
        pack, task_name = tmp_path / f"{name}.pack", f"cantemist-{name}"
        scorer("pack", "--task", task, "--gold", *gold, "--input", notes, "--output", pack)
        season.run("task add", "--gold", pack, "--blind", "--closes", DEADLINE)
        for team, run in zip("AB", runs, strict=True):
            write_file(file := tmp_path / run, with_background(corpus / run))
            offline = scorer("validate", "--task", task, "--input", notes, "--predictions", file).stderr
            where = ["--server", address, "--task", task_name, "--token", tokens[team]]
            assert "Accepted" in scorer("submit", *where, "--predictions", file).stdout
            receipt = season.history(tokens[team], task_name)["submissions"][0]
            assert [f"Warning: {each}" for each in receipt["warnings"]] == offline.splitlines()
            assert "No entry for 100 of 500 documents" in offline and receipt["score"] is None

    texts = zipped({path.name: path.read_bytes() for path in notes.iterdir()})
    write_file(tmp_path / "notes.zip", texts)
    season.run("file add", tmp_path / "notes.zip", "--task", "cantemist-ner")
    refused = season.run("file add", corpus / "test-coding.tsv", "--task", "cantemist-ner", status=1)
    assert "holds the answers of the gold cantemist-coding" in refused.stderr

    clock.advance(days=30)
    for name, (*_, scores) in subtasks.items():
        season.run("publish", "--task", f"cantemist-{name}")
        entries = sorted(season.board(f"cantemist-{name}")["entries"], key=lambda entry: entry["team"])
        assert [entry["score"] for entry in entries] == pytest.approx(scores, abs=6e-4)
        assert all(
            x["interval"][0] < x["score"] < x["interval"][1] and x["metrics"]["recall"] for x in entries
        )
    assert "Precision" in words(season.client.get("/tasks/cantemist-norm", follow_redirects=True))
    season.run("export", "overview", "--output", tmp_path / "overview")
    rankings = [path.read_text("utf-8-sig") for path in (tmp_path / "overview").rglob("ranking.csv")]
    assert len(rankings) == 3 and all('"Precision","Recall"' in each for each in rankings)
    golds = [load_gold(tmp_path / f"{name}.pack") for name in subtasks]
    assert [len(golds[1].shared_items(other)) for other in golds] == [300] * 3
