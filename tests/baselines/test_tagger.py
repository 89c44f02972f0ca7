import shutil
import sys
from pathlib import Path

import pytest

from baselines.runs.folder import Run
from baselines.spans.tagger import NeuralTagger
from scorer.kinds.spans.notes import read_notes
from tests.baselines.helpers import notes_of, read_json, score_of, sets


@pytest.fixture(scope="module")
def run(baselines, meddec, tiny_tagger, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagger") / "run"
    settings = sets(training__steps=150, tuning__outside_bias="[-1, 1]")
    baselines("train", tiny_tagger, "--data", meddec, "--out", folder, *settings)
    return folder


def test_a_tiny_model_learns_far_above_chance(baselines, meddec, run, tmp_path):
    baselines("predict", run, *notes_of(meddec, "test"), "--output", tmp_path / "test.json")
    # Tags drawn at random score under 0.1.
    assert score_of(meddec, "test", tmp_path / "test.json") > 0.35


def test_int8_changes_the_score_little(baselines, meddec, run, tmp_path):
    options = [*notes_of(meddec, "val"), "--output", tmp_path / "val.json", *sets(prediction__int8="true")]
    baselines("predict", run, *options)
    exact = read_json(run / "metrics.json")["score"]
    assert score_of(meddec, "val", tmp_path / "val.json") == pytest.approx(exact, abs=0.05)


def test_the_saved_run_repeats_its_validation_score(baselines, meddec, run, tmp_path):
    baselines("predict", run, *notes_of(meddec, "val"), "--output", tmp_path / "val.json")
    assert score_of(meddec, "val", tmp_path / "val.json") == read_json(run / "metrics.json")["score"]


def test_the_run_folder_has_curves_and_no_pickle(run):
    assert {path.suffix for path in run.rglob("*") if path.is_file()} == {".json", ".png", ".safetensors"}
    assert [step for step, _ in read_json(run / "curves.json")["eval_score"]] == [50, 100, 150]


def test_spans_are_written_most_confident_first(baselines, meddec, run, tmp_path):
    baselines("predict", run, "--input", meddec / "raw_text", "--output", tmp_path / "all.json")
    found = NeuralTagger(Run.open(run)).finder()(read_notes(meddec / "raw_text"))
    for record in read_json(tmp_path / "all.json"):
        confidence = {span[:3]: round(span.confidence, 4) for span in found[record["file_name"]]}
        written = [confidence[tuple(span.values())] for span in record["predictions"]]
        assert written == sorted(confidence.values(), reverse=True)


@pytest.mark.parametrize("system", ["run", "quick_run"])
def test_empty_one_word_and_very_long_notes_get_predictions(baselines, system, request, tmp_path):
    long = "Started on bamomycin. Slept well.\n" * 10_000
    for name, text in {"empty": "", "blank": "\ufeff \n", "word": "bamomycin", "long": long}.items():
        (tmp_path / f"{name}.txt").write_text(text, encoding="utf-8")
    baselines(
        "predict", request.getfixturevalue(system), "--input", tmp_path, "--output", tmp_path / "out.json"
    )
    spans = {record["file_name"]: record["predictions"] for record in read_json(tmp_path / "out.json")}
    assert spans.keys() == {"empty", "blank", "word", "long"}
    assert spans["empty"] == spans["blank"] == []
    assert max(span["end_offset"] for span in spans["long"]) > len(long) - 100


def test_prediction_settings_can_change_after_training(baselines, meddec, run, tmp_path):
    options = [*notes_of(meddec, "val"), "--output", tmp_path / "val.json"]
    baselines("predict", run, *options, *sets(prediction__outside_bias=99))
    assert not any(record["predictions"] for record in read_json(tmp_path / "val.json"))
    assert "only prediction.*" in baselines("predict", run, *options, *sets(seed=1), status=1)


@pytest.mark.parametrize("part", ["model.safetensors", "head.safetensors", "tokenizer.json", "config.json"])
def test_a_run_that_lacks_a_part_is_refused(baselines, meddec, run, part, tmp_path):
    shutil.copytree(run, tmp_path / "run")
    (tmp_path / "run" / "model" / part).unlink()
    options = [*notes_of(meddec, "val"), "--output", tmp_path / "val.json"]
    assert "missing or damaged" in baselines("predict", tmp_path / "run", *options, status=1)


def test_the_papers_recipe_needs_only_another_backbone_and_step_count(
    baselines, meddec, tiny_tagger, tmp_path
):
    settings = [*sets(backbone=tiny_tagger.with_name("encoder"), training__steps=1), "--tokenizer", "plain"]
    baselines("train", "medexact-paper", "--data", meddec, "--out", tmp_path / "run", *settings)
    baselines("predict", tmp_path / "run", *notes_of(meddec, "val"), "--output", tmp_path / "val.json")
    assert score_of(meddec, "val", tmp_path / "val.json") == read_json(tmp_path / "run/metrics.json")["score"]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"backbone": "./nowhere"}, "no such folder; set backbone"),
        ({"windows__size": 513}, "at most 512 tokens; shorten windows.size"),
        ({"prediction__routed": "[12]"}, "has no category 12; use 1-9"),
        ({"tuning__anchor_weights": "[[1, 1, 1]]"}, "each list needs 2 weights"),
        ({"prediction__overlaps": "true"}, "trained with loss.per_category = true"),
        ({"loss__name": "nowhere:loss"}, "cannot import nowhere:loss"),
    ],
)
def test_a_bad_setting_fails_before_anything_is_written(
    baselines, meddec, tiny_tagger, settings, advice, tmp_path
):
    out = tmp_path / "run"
    assert advice in baselines(
        "train", tiny_tagger, "--data", meddec, "--out", out, *sets(**settings), status=1
    )
    assert not out.exists()


@pytest.mark.parametrize("part", ["pytorch_model.bin", "vocab.txt", "config.json"])
def test_a_backbone_that_lacks_a_part_is_refused(baselines, meddec, tiny_tagger, part, tmp_path):
    broken = shutil.copytree(tiny_tagger.with_name("encoder"), tmp_path / "encoder")
    (broken / part).unlink()
    options = ["--data", meddec, "--out", tmp_path / "run", *sets(backbone=broken)]
    assert "the model cannot be loaded" in baselines("train", tiny_tagger, *options, status=1)


def test_the_loss_in_the_docs_trains_and_its_run_predicts_without_it(
    baselines, meddec, tiny_tagger, tmp_path, monkeypatch
):
    page = (Path(__file__).parents[2] / "docs/baselines.md").read_text(encoding="utf-8")
    (tmp_path / "my_losses.py").write_text(page.partition("# my_losses.py\n")[2].partition("```")[0])
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        for name, loss in (("own", "my_losses:balanced_softmax"), ("stock", "cross_entropy")):
            settings = sets(loss__name=loss, loss__smoothing=0, training__steps=1)
            baselines("train", tiny_tagger, "--data", meddec, "--out", tmp_path / name, *settings)
    del sys.modules["my_losses"]
    assert (
        read_json(tmp_path / "own/curves.json")["loss"] != read_json(tmp_path / "stock/curves.json")["loss"]
    )
    baselines("predict", tmp_path / "own", *notes_of(meddec, "val"), "--output", tmp_path / "val.json")


def test_tuning_again_with_new_views_and_int8_gives_the_score_of_its_predictions(
    baselines, meddec, run, tmp_path
):
    settings = sets(prediction__views="[{size=20, anchor=2}, {size=48}]", prediction__int8="auto")
    output = baselines("tune", run, *settings, "--out", tmp_path / "run")
    assert read_json(tmp_path / "run/prediction.json")["int8"] is ("predicts with it" in output)
    baselines("predict", tmp_path / "run", *notes_of(meddec, "val"), "--output", tmp_path / "val.json")
    assert score_of(meddec, "val", tmp_path / "val.json") == read_json(tmp_path / "run/metrics.json")["score"]


def test_a_run_is_continued_with_its_head(baselines, meddec, tiny_tagger, run, tmp_path):
    settings = sets(backbone=run, training__steps=1, training__validations=1, training__learning_rate=1e-6)
    baselines("train", tiny_tagger, "--data", meddec, "--out", tmp_path / "more", *settings)
    assert read_json(tmp_path / "more/metrics.json")["score"] > 0.35
