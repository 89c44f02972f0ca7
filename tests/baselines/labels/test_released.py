"""Run folders as each format was first written, from synthetic rows. Never regenerate them: add new ones."""

import shutil
from pathlib import Path

import pytest

from baselines.runs.folder import Run
from tests.baselines.helpers import read_json
from tests.baselines.labels.helpers import predict, read_csv, refusal, succeed

RELEASED = Path(__file__).with_name("released")
INPUTS = RELEASED / "inputs.csv"


def assert_as_released(rows, name):
    expected = read_csv(RELEASED / f"{name}.csv")
    assert [row["Predicted"] for row in rows] == [row["Predicted"] for row in expected]
    now, then = ([float(row["Confidence"]) for row in table] for table in (rows, expected))
    assert now == pytest.approx(then, abs=1e-3)


@pytest.mark.parametrize(
    "name", ["quick-1", "neural-1", "folds-2", "neighbours-2", "normed-2", "unrefitted-2"]
)
def test_a_released_run_predicts_as_it_did(name, tmp_path):
    assert_as_released(predict(RELEASED / name, INPUTS, tmp_path / "out.csv", "--confidence"), name)


@pytest.mark.parametrize("name", ["sets-2", "neural-sets-2"])
def test_a_released_multilabel_run_predicts_as_it_did(name, tmp_path):
    assert predict(RELEASED / name, INPUTS, tmp_path / "out.csv") == read_csv(RELEASED / f"{name}.csv")


@pytest.mark.parametrize("name", ["folds-2", "sets-2", "neural-sets-2", "unrefitted-2"])
def test_a_released_run_is_tuned_again_from_its_stored_logits(name, tmp_path):
    succeed("tune", RELEASED / name, "--out", tmp_path / "run")
    then, now = (read_json(run / "metrics.json") for run in (RELEASED / name, tmp_path / "run"))
    assert now["validation"]["raw"]["score"] == then["validation"]["raw"]["score"]


def test_a_stored_recipe_keeps_the_defaults_of_its_release():
    first, unrefitted = (Run.open(RELEASED / name).recipe for name in ("quick-1", "unrefitted-2"))
    assert (first.data.split, first.data.validation, first.refits) == ("grouped", False, True)
    assert not unrefitted.refits


def test_released_runs_still_blend(tmp_path):
    runs = RELEASED / "quick-1", RELEASED / "neural-1"
    succeed("ensemble", *runs, "--input", INPUTS, "--output", tmp_path / "out.csv", "--confidence")
    now, then = (read_csv(path) for path in (tmp_path / "out.csv", RELEASED / "blend-1.csv"))
    assert [row["Predicted"] for row in now] == [row["Predicted"] for row in then]


@pytest.mark.parametrize(
    "part",
    [
        "quick-1/vocabulary.json",
        "quick-1/model.safetensors",
        "quick-1/decision.json",
        "neural-1/head.safetensors",
        "neural-1/backbone/model.safetensors",
    ],
)
def test_a_part_that_was_cut_short_is_reported(part, tmp_path):
    run = shutil.copytree(RELEASED / Path(part).parts[0], tmp_path / Path(part).parts[0])
    (tmp_path / part).write_bytes((RELEASED / part).read_bytes()[:40])
    assert "missing or damaged" in refusal(
        "predict", run, "--input", INPUTS, "--output", tmp_path / "out.csv"
    )
