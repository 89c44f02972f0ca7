import json
import shutil
import subprocess
import sys

import pytest

from baselines.runs.folder import FORMAT
from scorer import evaluate, load_gold
from tests.baselines.helpers import notes_of, read_json, score_of, sets


def test_the_quick_system_learns_and_repeats_its_validation_score(baselines, meddec, quick_run, tmp_path):
    plain = tmp_path / "plain"
    no_tuning = sets(tuning__outside_bias="[]", tuning__overlaps="[]", tuning__repeats="[]")
    baselines("tune", quick_run, *no_tuning, "--out", plain)
    printed, scored = {}, {}
    for run in (plain, quick_run):
        baselines("predict", run, *notes_of(meddec, "val"), "--output", tmp_path / f"{run.name}.json")
        scored[run] = score_of(meddec, "val", tmp_path / f"{run.name}.json")
        printed[run] = read_json(run / "metrics.json")["score"]
    assert scored[plain] == printed[plain] > 0.5
    # The tuned run's score is cross-fitted, so it lacks what tuning gains on its own notes.
    assert printed[plain] < printed[quick_run] <= scored[quick_run]


def test_the_quick_system_reaches_its_mark_on_the_case_reports(baselines, shared, tmp_path):
    data = shared / "data/case-reports"
    baselines("train", "medexact-quick", "--data", data, "--out", tmp_path / "run")
    baselines("predict", tmp_path / "run", *notes_of(data, "test"), "--output", tmp_path / "test.json")
    files = {"stats_csv": data / "stats.csv", "split_file": data / "splits/test.txt"}
    gold = load_gold(data / "data", raw_text_dir=data / "raw_text", **files)
    assert evaluate(gold, tmp_path / "test.json").score >= 0.52


def test_any_span_task_works_without_torch(tmp_path):
    data = tmp_path / "my data"
    for folder in ("data", "raw_text", "splits"):
        (data / folder).mkdir(parents=True)
    task = 'name = "pets"\nkind = "spans"\nmetric = "medexact"\ntokenizer = "plain"\n'
    task += '[labels]\n0 = "cat"\n40 = "dog"\n41 = "eel"\n'
    (data / "task.toml").write_text(task)
    for name in "abcdefgh":
        (data / f"raw_text/note-{name}.txt").write_text(f"A cat met a dog in {name}.")
        spans = [{"start_offset": at, "end_offset": at + 3, "category": c} for at, c in ((2, 0), (12, "dog"))]
        (data / f"data/note-{name}.json").write_text(json.dumps({"annotations": spans}))
    (data / "splits/train.txt").write_text("".join(f"note-{name}\n" for name in "abcdefg"))
    (data / "splits/val.txt").write_text("note-h\n")
    script = (
        "import sys, baselines.cli as cli; cli.main(standalone_mode=False); print('torch' in sys.modules)"
    )
    options = ["--data", data, "--out", tmp_path / "run", "--task", data / "task.toml"]
    result = subprocess.run(
        [sys.executable, "-c", script, "train", "medexact-quick", *options], capture_output=True, text=True
    )
    assert "Validation score: 1.0000" in result.stdout, result.stderr
    assert result.stdout.endswith("False\n")


def test_train_fraction_is_a_seeded_share(baselines, meddec, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        settings = sets(train_fraction=0.3, seed=seed, tokenizer="plain")
        baselines("train", "medexact-quick", "--data", meddec, "--out", tmp_path / name, *settings)
    a, b, c = (read_json(tmp_path / name / "run.json")["data_digest"] for name in "abc")
    assert a == b != c


def test_a_finished_run_is_never_overwritten(baselines, meddec, quick_run):
    command = [
        "train",
        "medexact-quick",
        "--data",
        meddec,
        "--out",
        quick_run,
        "--task",
        meddec / "task.toml",
    ]
    before = {path: path.read_bytes() for path in quick_run.iterdir()}
    assert "already trained" in baselines(*command)
    assert "differs in its recipe" in baselines(*command, *sets(model__c=1), status=1)
    assert {path: path.read_bytes() for path in quick_run.iterdir()} == before


def test_a_folder_of_other_files_is_left_alone(baselines, meddec):
    options = ["--data", meddec, "--out", meddec, "--tokenizer", "plain"]
    assert "is not a run" in baselines("train", "medexact-quick", *options, status=1)


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda data: (data / "splits/val.txt").unlink(), "lacks splits/val.txt"),
        (lambda data: shutil.copy(data / "splits/train.txt", data / "splits/val.txt"), "share 30 notes"),
        (lambda data: (data / "raw_text/1_1001_1.txt").unlink(), "no note for document 1_1001_1"),
        (lambda data: (data / "data/1_1001_1.json").write_text("{"), "1_1001_1.json: line 1"),
    ],
)
def test_bad_data_is_named_before_anything_is_written(baselines, meddec, spoil, advice, tmp_path):
    spoil(shutil.copytree(meddec, tmp_path / "data"))
    options = ["--data", tmp_path / "data", "--out", tmp_path / "run", "--tokenizer", "plain"]
    assert advice in baselines("train", "medexact-quick", *options, status=1)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("part", "content", "advice"),
    [
        ("run.json", json.dumps({"format": FORMAT + 1}), "upgrade medtask-kit"),
        ("run.json", json.dumps({"format": FORMAT}), "missing or damaged"),
        ("run.json", "[", "missing or damaged"),
        ("model.safetensors", "text", "missing or damaged"),
    ],
)
def test_a_newer_or_damaged_run_is_refused(baselines, meddec, quick_run, part, content, advice, tmp_path):
    (shutil.copytree(quick_run, tmp_path / "run") / part).write_text(content)
    options = [*notes_of(meddec, "val"), "--output", tmp_path / "val.json"]
    assert advice in baselines("predict", tmp_path / "run", *options, status=1)


def test_an_option_for_labels_is_refused(baselines, meddec, quick_run, tmp_path):
    options = [*notes_of(meddec, "val"), "--output", tmp_path / "val.json", "--rerank_model", "any"]
    assert "leave out --rerank_model" in baselines("predict", quick_run, *options, status=1)
