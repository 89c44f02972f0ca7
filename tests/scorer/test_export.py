import json
import os
import shlex
import subprocess
import sys
import zipfile

import pytest
import yaml

from scorer import evaluate, load_gold
from tests.scorer.test_labels import CLEAN, GOLD

# A bare Python 3.12 with NumPy 1.26.4, like Codabench's image. `.ci/run` makes one.
IMAGE_PYTHON = os.environ.get("MEDTASK_TEST_CODABENCH_PYTHON")
DATES = ["--start", "2027-03-01T00:00Z", "--end", "2027-03-31T23:59-12:00"]


def run_bundle(bundle, app, files, phase=-1):
    """Lay the bundle out as a Codabench worker does, and run its command."""
    zipfile.ZipFile(bundle).extractall(app)
    competition = yaml.safe_load((app / "competition.yaml").read_text())
    task = competition["tasks"][competition["phases"][phase]["tasks"][0]]
    for folder in ("input/res", "output"):
        (app / folder).mkdir(parents=True)
    (app / task["scoring_program"]).rename(app / "program")
    (app / task["reference_data"]).rename(app / "input" / "ref")
    for name, content in files.items():
        (app / "input/res" / name).parent.mkdir(exist_ok=True)
        (app / "input/res" / name).write_text(content)
    command = yaml.safe_load((app / "program" / "metadata.yaml").read_text())["command"]
    arguments = [word.replace("/app", str(app)) for word in shlex.split(command)[1:]]
    python = IMAGE_PYTHON or sys.executable
    return subprocess.run([python, *arguments], cwd=app / "program", env={}, capture_output=True, text=True)


@pytest.fixture
def label_bundle(write, scorer, tmp_path):
    gold = ["--task", "abjadmed", "--gold", write("gold.csv", GOLD), "--terms", write("terms.md", "Be fair.")]
    scorer("export", "codabench", *gold, *DATES, "--part", "private", "--output", tmp_path / "bundle.zip")
    return tmp_path / "bundle.zip"


def test_a_label_bundle_scores_its_part(label_bundle, tmp_path):
    app = tmp_path / "app"
    result = run_bundle(label_bundle, app, {"mine/run.csv": CLEAN, "__MACOSX/._run.csv": "x"})
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    scores = json.loads((app / "output" / "scores.json").read_text())
    assert scores == {"score": 0.3333, "macro_f1": 0.3333, "accuracy": 0.5, "weighted_f1": 0.5}
    competition = yaml.safe_load((app / "competition.yaml").read_text())
    assert [column["key"] for column in competition["leaderboards"][0]["columns"]] == list(scores)
    assert competition["phases"][0]["end"] == "2027-04-01 11:59:00"
    for name in (competition["image"], competition["terms"], competition["pages"][0]["file"]):
        assert (app / name).stat().st_size


def test_private_rows_are_scored_only_after_the_deadline(label_bundle, tmp_path):
    result = run_bundle(label_bundle, tmp_path / "app", {"run.csv": CLEAN}, phase=0)
    assert "The file is valid" in result.stdout
    assert set(json.loads((tmp_path / "app/output/scores.json").read_text()).values()) == {0}
    competition = yaml.safe_load((tmp_path / "app/competition.yaml").read_text())
    (uploading, final), (board,) = competition["phases"], competition["leaderboards"]
    assert uploading["end"] < final["start"] == final["end"]
    assert (final["auto_migrate_to_this_phase"], board["hidden"], board["submission_rule"]) == (
        True,
        True,
        "Force_Last",
    )


def test_a_live_bundle_fills_its_board_and_has_no_hidden_cap(write, scorer, tmp_path):
    gold = ["--task", "abjadmed", "--gold", write("gold.csv", GOLD), "--terms", write("terms.md", "Be fair.")]
    scorer("export", "codabench", *gold, *DATES, "--output", tmp_path / "bundle.zip")
    bundle = zipfile.ZipFile(tmp_path / "bundle.zip")
    competition = yaml.safe_load(bundle.read("competition.yaml"))
    (phase,), (board,) = competition["phases"], competition["leaderboards"]
    assert (board["hidden"], board["submission_rule"]) == (False, "Force_Best")
    assert phase["max_submissions"] >= 32 * phase["max_submissions_per_day"]
    assert bundle.read("logo.png").startswith(b"\x89PNG")


def test_a_bad_upload_fails_with_its_problems(label_bundle, tmp_path):
    result = run_bundle(label_bundle, tmp_path / "app", {"run.csv": CLEAN + "9,1\n"})
    assert result.returncode == 1
    assert result.stderr.endswith("line 7: id 9 is not in the test set; remove the row\n")
    assert not (tmp_path / "app" / "output" / "scores.json").exists()


def test_a_span_bundle_needs_consent(notes, scorer):
    options = ["--terms", notes.write("terms.md", "x"), *DATES, "--output", notes.root / "bundle.zip"]
    assert "--allow_notes_upload" in scorer("export", "codabench", *notes.options, *options, status=1).stderr
    assert not (notes.root / "bundle.zip").exists()


@pytest.mark.skipif(not IMAGE_PYTHON, reason="fetches NLTK with pip; set MEDTASK_TEST_CODABENCH_PYTHON")
def test_a_span_bundle_gets_the_scorers_numbers(notes, scorer):
    options = ["--terms", notes.write("terms.md", "x"), *DATES, "--output", notes.root / "bundle.zip"]
    scorer("export", "codabench", *notes.options, *options, "--allow-notes-upload")
    run = notes.submission({"1_10_1": [(0, 7, 5), (52, 70, 3)], "2_20_2": [(0, 21, 1)]})
    result = run_bundle(notes.root / "bundle.zip", notes.root / "app", {"run.json": run.read_text()})
    assert (result.returncode, result.stderr) == (0, "")
    scores = json.loads((notes.root / "app" / "output" / "scores.json").read_text())
    assert 0 < scores["score"] == round(evaluate(notes.load(), run).score, 4)


def test_kaggle_files_read_back_as_the_same_gold(write, scorer, tmp_path):
    source, folder = write("gold.csv", GOLD), tmp_path / "kaggle"
    scorer("export", "kaggle", "--task", "abjadmed", "--gold", source, "--output", folder)
    gold = load_gold(folder / "solution.csv", task="abjadmed")
    assert gold.digest == load_gold(source, task="abjadmed").digest
    assert evaluate(gold, folder / "sample_submission.csv").to_dict()["accuracy"] == 0.25
