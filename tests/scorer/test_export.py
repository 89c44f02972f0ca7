import json
import os
import shlex
import subprocess
import sys
import zipfile
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
import yaml

from scorer import evaluate, load_gold
from scorer.core.gold import Cohort
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.multilabel.gold import MultilabelGold
from scorer.kinds.records.gold import RecordGold
from scorer.kinds.registry import KINDS
from scorer.kinds.spans.annotations import Corpus
from scorer.kinds.spans.medexact.gold import MedexactGold
from scorer.kinds.spans.preparing import prepare_gold
from scorer.kinds.spans.span import Span
from scorer.results.hosted import codabench
from tests.archives import zipped
from tests.scorer.test_labels import CLEAN, GOLD

# A bare Python 3.12 with NumPy 1.26.4, like Codabench's image. `.ci/run` makes one.
IMAGE_PYTHON = os.environ.get("MEDTASK_TEST_CODABENCH_PYTHON")
DATES = ["--start", "2027-03-01T00:00Z", "--end", "2027-03-31T23:59-12:00"]


def run_bundle(bundle, app, files):
    """Lay the bundle out as a Codabench worker does, and run its command."""
    zipfile.ZipFile(bundle).extractall(app)
    competition = yaml.safe_load((app / "competition.yaml").read_text())
    task = competition["tasks"][competition["phases"][0]["tasks"][0]]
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
    scorer("export", "codabench", *gold, *DATES, "--output", tmp_path / "bundle.zip")
    return tmp_path / "bundle.zip"


def test_a_label_bundle_scores_the_public_part(label_bundle, tmp_path):
    app = tmp_path / "app"
    result = run_bundle(label_bundle, app, {"mine/run.csv": CLEAN, "__MACOSX/._run.csv": "x"})
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    scores = json.loads((app / "output" / "scores.json").read_text())
    assert scores == dict.fromkeys(["score", "macro_f1", "accuracy", "weighted_f1"], 1.0)
    competition = yaml.safe_load((app / "competition.yaml").read_text())
    assert [column["key"] for column in competition["leaderboards"][0]["columns"]] == list(scores)
    assert competition["phases"][0]["end"] == "2027-04-01 11:59:00"
    for name in (competition["image"], competition["terms"], competition["pages"][0]["file"]):
        assert (app / name).stat().st_size


@pytest.mark.parametrize("part", ["private", "all"])
def test_a_bundle_for_private_rows_only_checks_the_files(write, scorer, tmp_path, part):
    gold = ["--task", "abjadmed", "--gold", write("gold.csv", GOLD), "--terms", write("terms.md", "Be fair.")]
    said = scorer("export", "codabench", *gold, *DATES, "--part", part, "--output", tmp_path / "bundle.zip")
    assert f"scorer compare --part {part}" in said.stdout
    result = run_bundle(tmp_path / "bundle.zip", tmp_path / "app", {"run.csv": CLEAN})
    assert "The file is valid" in result.stdout
    assert set(json.loads((tmp_path / "app/output/scores.json").read_text()).values()) == {0}
    competition = yaml.safe_load((tmp_path / "app/competition.yaml").read_text())
    assert (len(competition["phases"]), competition["leaderboards"][0]["submission_rule"]) == (
        1,
        "Force_Last",
    )


def with_private_answer(kind, answer):
    """A gold of a public and a private item, of which the second varies."""
    task = KINDS[kind].task_type("task", kind, "Task", {1: "a", 2: "b", 3: "c"}, metric="micro_f1")
    groups = {"site": {"north": np.array([True, answer == 2])}}
    cohort = Cohort(["p", f"q{answer}"], ["Public", "Private"], groups, [f"Label {answer} is rare"])
    if kind == "records":
        task = replace(task, labels={}, fields=("code",), class_field="code")
        return RecordGold(task, {"1": [("a",)], "2": [(str(answer),)]}, cohort, has_split=False)
    if kind == "labels":
        return LabelGold(task, ["1", "2"], [1, answer], **vars(cohort))
    if kind == "multilabel":
        return MultilabelGold(task, ["1", "2"], [[1], [answer]], cohort)
    spans = {"1": [Span(0, 4, 1)], "2": [Span(5, 9, answer)]}
    corpus = Corpus({"1": "Took pills", "2": "Take rest"}, spans, None, [])
    prepared = prepare_gold(replace(task, metric="medexact", tokenizer="plain"), corpus)
    return MedexactGold(prepared.task, prepared.documents, None, cohort, prepared.tokens, "3.10.4")


@pytest.mark.parametrize("part", ["public", "private", "all"])
@pytest.mark.parametrize("kind", KINDS)
def test_no_bundle_depends_on_a_private_answer(kind, part, tmp_path, monkeypatch):
    monkeypatch.setattr(codabench, "_install", lambda _program, _requirement: None)
    contents, moment = [], datetime(2027, 3, 1, tzinfo=UTC)
    for answer in (2, 3):
        codabench.export_codabench(
            with_private_answer(kind, answer), tmp_path / "a.zip", "x", moment, moment, part
        )
        with zipfile.ZipFile(tmp_path / "a.zip") as bundle:
            contents.append({name: bundle.read(name) for name in bundle.namelist()})
    assert contents[0] == contents[1]


def test_the_downloaded_files_are_ranked_on_the_private_part(write, scorer, tmp_path):
    gold = write("gold.csv", "Id,label,Usage\n0,1,Public\n1,1,Public\n2,1,Public\n3,2,Private\n4,2,Private\n")
    for name, label in (("fitted", 1), ("honest", 2)):
        rows = "".join(f"{row},{label}\n" for row in range(5))
        (tmp_path / f"{name}.zip").write_bytes(zipped({"run.csv": f"Id,Predicted\n{rows}"}))
    command = ["compare", "--task", "abjadmed", "--gold", gold, *tmp_path.glob("*.zip"), "--format", "json"]
    systems = json.loads(scorer(*command, "--part", "private").stdout)["systems"]
    assert [(each["name"], each["score"]) for each in systems] == [("honest", 1), ("fitted", 0)]
    assert json.loads(scorer(*command).stdout)["systems"][0]["name"] == "fitted"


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
    assert "it has 1 id from outside the test set" in result.stderr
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
