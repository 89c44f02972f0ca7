"""Folds, refits and tuning again, for the span systems."""

import shutil

import pytest

from baselines import load
from baselines.runs.folder import Run
from scorer.kinds.spans.notes import read_notes, read_split
from tests.baselines.helpers import notes_of, read_json, score_of, sets


@pytest.fixture(scope="module")
def train(baselines, meddec, tmp_path_factory):
    def run(recipe, **settings):
        folder = tmp_path_factory.mktemp("spans") / "run"
        baselines("train", recipe, "--data", meddec, "--out", folder, *sets(tokenizer="plain", **settings))
        return folder

    return run


def test_folds_hold_out_every_note_once_and_all_predict(baselines, meddec, train, tmp_path):
    run = train("medexact-quick", folds=2)
    held = [item for outputs in Run.open(run).held_out() for item in outputs["items"]]
    assert sorted(held) == list(range(35))
    command = ["predict", run, *notes_of(meddec, "test"), "--confidence", "--output"]
    baselines(*command, tmp_path / "both.json")
    assert score_of(meddec, "test", tmp_path / "both.json") > 0.5
    shutil.copy(run / "fold-1/model.safetensors", run / "fold-2")
    baselines(*command, tmp_path / "first.json")
    assert read_json(tmp_path / "first.json") != read_json(tmp_path / "both.json")


def test_a_refit_learns_the_validation_notes_and_reports_the_held_out_score(
    baselines, meddec, train, tmp_path
):
    plain, refit = (train("medexact-quick", train_fraction=0.1, refit=on) for on in ("false", "true"))
    score = read_json(refit / "metrics.json")["score"]
    assert score == read_json(plain / "metrics.json")["score"]
    baselines("predict", refit, *notes_of(meddec, "val"), "--output", tmp_path / "val.json")
    assert score_of(meddec, "val", tmp_path / "val.json") > score + 0.1


def test_a_neural_refit_of_folds_keeps_one_model_and_the_views_it_had(
    baselines, tiny_tagger, train, tmp_path
):
    run = train(tiny_tagger, folds=2, refit="true", training__steps=2, training__validations=1)
    assert len([*run.rglob("head.safetensors")]) == len(load(run).predict(["pain"])) == 1
    command = ["tune", run, "--set", "prediction.views=[{size=48}]", "--out"]
    baselines(*command, tmp_path / "fewer")
    assert "a refit keeps no held-out model" in baselines(
        *command, tmp_path / "new", *sets(prediction__views="[{size=40}]"), status=1
    )


def test_a_refit_checks_int8_on_the_models_that_held_notes_out(baselines, meddec, tiny_tagger, tmp_path):
    settings = sets(refit="true", prediction__int8="auto", training__steps=2, training__validations=1)
    said = baselines("train", tiny_tagger, "--data", meddec, "--out", tmp_path / "run", *settings)
    assert "with int8 and" in said
    baselines("tune", tmp_path / "run", *sets(tuning__outside_bias="[-2.0]"), "--out", tmp_path / "again")
    for run in ("run", "again"):
        assert read_json(tmp_path / run / "prediction.json")["int8"] is ("predicts with it" in said)


def test_the_score_lacks_what_tuning_gains_on_its_own_notes(baselines, meddec, train, tmp_path):
    run = train("medexact-quick", train_fraction=0.1, tuning="{thresholds=[0.4, 0.5, 0.6, 0.7, 0.8]}")
    baselines("tune", run, *sets(tuning__keep_all="true"), "--out", tmp_path / "forced")
    baselines("predict", tmp_path / "forced", *notes_of(meddec, "val"), "--output", tmp_path / "val.json")
    assert read_json(tmp_path / "forced/metrics.json")["score"] < score_of(
        meddec, "val", tmp_path / "val.json"
    )
    assert "thresholds" in read_json(run / "metrics.json")["tuning"]["dropped"]
    assert not read_json(run / "prediction.json")["thresholds"]


def test_python_gets_the_spans_of_the_submission(baselines, meddec, quick_run, tmp_path):
    baselines(
        "predict", quick_run, *notes_of(meddec, "val"), "--confidence", "--output", tmp_path / "val.json"
    )
    written = [record["predictions"] for record in read_json(tmp_path / "val.json")]
    texts = read_notes(meddec / "raw_text", read_split(meddec / "splits/val.txt")).values()
    model = load(quick_run)
    assert model.predict(texts, probabilities=True) == written
    assert model.predict(texts)[0][0].keys() == written[0][0].keys() - {"confidence"}
    assert model.predict([""]) == [[]]
    refusal = baselines("export", quick_run, "--output", tmp_path / "out", status=1)
    assert "a linear model is no transformer" in refusal
