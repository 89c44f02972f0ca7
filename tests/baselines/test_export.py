"""Exports of taggers. Those of classifiers are in labels/test_export.py."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from transformers import pipeline

from baselines import load
from scorer.kinds.spans.notes import read_notes
from tests.baselines.helpers import sets
from tests.baselines.tiny import write_tiny_model

# A module that is None cannot be imported.
WITHOUT_THE_KIT = """
import json, sys
sys.modules.update(baselines=None, scorer=None)
from transformers import pipeline
print(json.dumps(pipeline("token-classification", sys.argv[1], trust_remote_code=True)(json.load(sys.stdin))))
"""


@pytest.fixture(autouse=True)
def own_code_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.setenv("HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.setattr("baselines.neural.engine.save_curves", lambda run, history: None)


@pytest.fixture
def notes(meddec):
    own = list(read_notes(meddec / "raw_text").values())[-4:]
    return [*own, "", "Sex: F\n----\n\u201cStarted\u201d  on\u00a0bamomycin [SEP] </s>.\r\n" + own[0]]


def assert_the_same_spans(found, run, notes):
    predictor = load(run)
    expected = predictor.predict(notes, probabilities=True)
    assert sum(map(len, expected)) > 20
    for theirs, ours, note in zip(found, expected, notes, strict=True):
        assert [(one["start"], one["end"], one["entity_group"], one["word"]) for one in theirs] == [
            (start, end, predictor.labels[category], note[start:end])
            for start, end, category, _ in map(dict.values, ours)
        ]
        assert [one["score"] for one in theirs] == pytest.approx(
            [one["confidence"] for one in ours], abs=1e-3
        )


def test_a_modernbert_tagger_with_every_inference_step_runs_without_the_kit(
    baselines, meddec, tiny_tagger, notes, tmp_path
):
    settings = sets(
        backbone=write_tiny_model(tmp_path / "backbone", notes, "modernbert"),
        training__steps=2,
        training__validations=1,
        preparation__mark_lines=True,
        prediction__views="[{size=48, specialist=3}, {size=20, offset=7}]",
        prediction__routed="[4, 7]",
        prediction__min_length="{3=6, 5=9}",
        prediction__thresholds="{1=0.2}",
        prediction__outside_bias=-2,
        prediction__repeats=True,
        prediction__int8=False,
    )
    baselines("train", tiny_tagger, "--data", meddec, "--out", tmp_path / "run", *settings)
    said = baselines("export", tmp_path / "run", "--output", tmp_path / "model")
    assert "answers 5 held-out texts as `predict` does" in said
    command = [sys.executable, "-c", WITHOUT_THE_KIT, tmp_path / "model"]
    result = subprocess.run(command, input=json.dumps(notes), capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    assert_the_same_spans(json.loads(result.stdout), tmp_path / "run", notes)


def test_overlapping_spans_and_a_convolution_head_are_exported(
    baselines, meddec, tiny_tagger, notes, tmp_path
):
    settings = sets(model__convolutions="[3]", loss__per_category=True, prediction__overlaps=True)
    settings += sets(prediction__outside_bias=-3, prediction__int8=False)
    baselines("train", tiny_tagger, "--data", meddec, "--out", tmp_path / "run", *settings)
    command = ["export", tmp_path / "run", "--output", tmp_path / "model"]
    assert "--set prediction.int8=false" in baselines(*command, *sets(prediction__int8=True), status=1)
    assert not (tmp_path / "model").exists()
    baselines(*command)
    tagger = pipeline("token-classification", str(tmp_path / "model"), trust_remote_code=True)
    assert_the_same_spans(tagger(notes, batch_size=4), tmp_path / "run", notes)
    assert tagger(notes[0]) == tagger(notes[:1])[0]
    assert "nltk" not in (tmp_path / "model/modeling.py").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="leave out stride"):
        tagger(notes, stride=16)


def test_a_run_of_the_first_format_is_exported_once_its_data_is_named(baselines, meddec, tmp_path):
    run = Path(__file__).with_name("released") / "format-1/tiny-tagger"
    command = ["export", run, "--output", tmp_path / "model"]
    assert "name its training data with --data" in baselines(*command, status=1)
    assert "as `predict` does" in baselines(*command, "--data", meddec)
