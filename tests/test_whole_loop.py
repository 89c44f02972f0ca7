"""The three commands together, against a served event."""

import json
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import urllib3
from click.testing import CliRunner

from baselines.cli import main as baselines
from scorer import load_gold
from scorer.cli import main as scorer
from server.cli import main as leaderboard

SUBMISSIONS = Path(__file__).parents[1] / "submissions"


def run(command, *arguments, status=0):
    result = CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def has_private(pack):
    return "Private" in load_gold(pack).usage


@contextmanager
def served(folder, *packs):
    event = folder / "event"
    run(leaderboard, "init", event)
    for pack in packs:
        run(
            leaderboard,
            "task",
            "add",
            event,
            "--gold",
            pack,
            *([] if has_private(pack) else ["--no_private"]),
        )
    command = [sys.executable, "-m", "server", "serve", event, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in process.stdout)
            address = next(filter(None, addresses))[0]
            yield address, lambda name: run(leaderboard, "team", "add", event, name).stdout.split()[-1]
        finally:
            process.terminate()


def offline_score(pack, predictions):
    report = pack.with_suffix(".report")
    run(scorer, "evaluate", "--gold", pack, "--predictions", predictions, "--output", report)
    scores = json.loads(report.read_text())
    return round(scores.get("public", scores)["score"], 4)


def board(address, task):
    entries = urllib3.request("GET", f"{address}/api/v1/tasks/{task}/leaderboard").json()["entries"]
    return {entry["team"]: entry["score"] for entry in entries}


def test_brat_files_become_a_fourth_task_without_new_code(shared, tmp_path):
    data, pack, predictions = tmp_path / "cases", tmp_path / "gold.pack", tmp_path / "run.json"
    run(scorer, "convert", "--input", shared / "data" / "brat", "--output", data)
    task, test = ["--task", data / "task.toml"], ["--split_file", data / "splits" / "test.txt"]
    run(baselines, "train", "medexact-quick", *task, "--data", data, "--out", tmp_path / "run")
    run(baselines, "predict", tmp_path / "run", "--input", data / "raw_text", *test, "--output", predictions)
    run(scorer, "validate", *task, "--input", data / "raw_text", *test, "--predictions", predictions)
    gold = ["--gold_dir", data / "data", "--raw_text_dir", data / "raw_text"]
    run(scorer, "pack", *task, *gold, *test, "--output", pack)
    with served(tmp_path, pack) as (address, add_team):
        upload = ["--server", address, "--token", add_team("Quick"), "--task", "cases"]
        run(scorer, "submit", *upload, "--predictions", predictions)
        assert board(address, "cases") == {"Quick": offline_score(pack, predictions)}
    assert offline_score(pack, predictions) > 0.15


def test_the_shipped_submissions_rank_with_their_offline_scores(shared, tmp_path):
    notes, abstracts, intents = (
        shared / "data" / name for name in ("case-reports", "medical-abstracts", "arabic-intents")
    )
    note_files = ["--gold_dir", notes / "data", "--raw_text_dir", notes / "raw_text"]
    golds = {
        "medexact": (
            notes,
            [*note_files, "--stats_csv", notes / "stats.csv", "--split_file", notes / "splits/test.txt"],
        ),
        "abstracts": (abstracts, ["--task", "abstracts", "--gold", abstracts / "medical_tc_test.csv"]),
        "arabic-intents": (intents, ["--task", intents / "task.toml", "--gold", intents / "solution.csv"]),
    }
    for task, (_, options) in golds.items():
        run(scorer, "pack", *options, "--output", tmp_path / f"{task}.pack")
    with served(tmp_path, *tmp_path.glob("*.pack")) as (address, add_team):
        for task, (corpus, _) in golds.items():
            files = [path for path in (SUBMISSIONS / corpus.name).iterdir() if path.suffix != ".md"]
            expected = {
                f"{task} {path.stem}": offline_score(tmp_path / f"{task}.pack", path) for path in files
            }
            for team, path in zip(expected, files, strict=True):
                upload = ["--server", address, "--token", add_team(team), "--task", task]
                run(scorer, "submit", *upload, "--predictions", path)
            assert board(address, task) == expected
            assert min(expected.values()) > 0.5


def test_submit_reports_every_answer_of_the_server(tmp_path):
    (tmp_path / "gold.csv").write_text("label\n1\n2\n")
    run(
        scorer,
        "pack",
        "--task",
        "abstracts",
        "--gold",
        tmp_path / "gold.csv",
        "--output",
        tmp_path / "gold.pack",
    )
    file = tmp_path / 'my "run" é.csv'
    with served(tmp_path, tmp_path / "gold.pack") as (address, add_team):
        token = add_team("Ours")

        def submit(rows, *options, status=0):
            file.write_text("Id,Predicted\n" + rows)
            upload = [
                "--server",
                address + "/",
                "--token",
                token,
                "--task",
                "abstracts",
                "--predictions",
                file,
            ]
            return run(scorer, "submit", *upload, *options, status=status).output

        assert "line 3: label 9 is unknown" in submit("0,1\n1,9\n", status=1)
        assert "HTTP 401" in submit("0,1\n1,2\n", "--token", "mistyped", status=1)
        assert "HTTP 404" in submit("0,1\n1,2\n", "--task", "other", status=1)
        assert "not as a leaderboard does" in submit("0,1\n1,2\n", "--server", address + "/x", status=1)
        receipt = submit("0,1\n1,2\n", "--system", "Right")
        assert "Accepted as submission 1.\nScore: 1.0" in receipt
        assert "Uploads left today: 4" in receipt
        assert "Already uploaded" in submit("0,1\n1,2\n")


@pytest.mark.parametrize(("scheme", "message"), [("http://", "no answer"), ("", "must begin with https://")])
def test_submit_without_a_server(tmp_path, scheme, message):
    (tmp_path / "run.json").write_text("[]")
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        upload = ["--server", f"{scheme}127.0.0.1:{not_listening.getsockname()[1]}", "--token", "secret"]
        said = run(scorer, "submit", *upload, "--predictions", tmp_path / "run.json", status=1).output
    assert message in said
    assert "secret" not in said
