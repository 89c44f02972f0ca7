"""Folds, refits, tuning again, pseudo-labels and continuing a run, on the label systems."""

import shutil
from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import baselines
from baselines.runs.folder import Run
from baselines.runs.folds import plan_folds
from baselines.runs.system import Dataset
from baselines.runs.text_hashes import seen, text_hashes
from baselines.tables.held_out import read_held_out
from baselines.tables.linear.systems import LinearClassifier
from baselines.tables.neural.network import Classifier
from baselines.tables.system import TableSystem
from scorer import InputError
from tests.baselines.helpers import read_json, sets
from tests.baselines.labels.helpers import (
    predict,
    read_csv,
    refusal,
    succeed,
    synthetic_rows,
    train,
    write_table,
)
from tests.baselines.labels.test_released import RELEASED

pytestmark = pytest.mark.usefixtures("no_plots")
TEXTS = [text for text, _ in synthetic_rows(200, 200)]


def held_out_by(run, texts):
    """For each text, the place of the fold that the run's record says held it out."""
    record = run.read_arrays("items.safetensors")
    folds = dict(zip(record["held_out"].tolist(), record["fold"].tolist(), strict=True))
    return [folds[mark] for mark in text_hashes(texts).tolist()]


def dealt(groups, strata, count):
    dataset = Dataset([""] * len(groups), groups, strata, range(len(groups)), [], None, 0)
    return plan_folds(dataset, count, [False] * len(groups))


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 3)), min_size=8), st.integers(2, 4))
def test_no_group_is_on_both_sides_and_every_fold_learns_every_label(items, count):
    groups, strata = zip(*items, strict=True)
    try:
        folds = dealt(groups, strata, count)
    except InputError:
        assume(False)
    assert max(Counter(item for fold in folds for item in fold.held_out).values()) == 1
    for fold in folds:
        assert not {groups[item] for item in fold.train} & {groups[item] for item in fold.held_out}
        assert {strata[item] for item in fold.train} == set(strata)


def test_folds_share_out_each_label():
    strata = [0] * 50 + [1] * 10 + [2] * 5
    for fold in dealt(range(65), strata, 5):
        assert Counter(strata[item] for item in fold.held_out) == {0: 10, 1: 2, 2: 1}


def test_all_folds_are_tuned_on_and_predict(corpus, tmp_path):
    said = succeed("train", "abstracts-quick", "--data", corpus, "--out", tmp_path, *sets(folds=3))
    run = Run.open(tmp_path)
    assert "Out-of-fold score" in said
    assert run.metrics["validation"]["rows"] == 200
    models, folds = list(TableSystem.of(run).load_models()), held_out_by(run, TEXTS)
    own = [models[fold]([text])[0] for text, fold in zip(TEXTS, folds, strict=True)]
    assert np.allclose(read_held_out(run).logits, own, atol=1e-5)
    logits = np.mean([model(["heart liver"])[0] for model in models], axis=0)
    odds = np.exp(logits / read_json(tmp_path / "decision.json")["temperature"])
    (given_back,) = baselines.load(tmp_path).predict(["heart liver"], probabilities=True)
    assert given_back == pytest.approx(dict(zip(range(1, 6), odds / odds.sum(), strict=True)))


def test_a_patients_rows_cannot_give_each_other_away(tmp_path):
    """Only the patient's name tells the label."""
    rows = [(f"name{who} visit {visit}", who % 2 + 1, who) for who in range(20) for visit in range(5)]
    data = write_table(tmp_path / "rows.csv", rows, ("text", "label", "patient_id"))
    assert train("abstracts-quick", data, tmp_path / "plain", folds=2)["score"] > 0.8
    assert train("abstracts-quick", data, tmp_path / "grouped", folds=2, data__split="grouped")["score"] < 0.7


def test_a_stopped_run_keeps_its_finished_folds(corpus, tmp_path, monkeypatch):
    fit, calls = LinearClassifier.fit, []

    def interrupted(system, part, *arguments):
        calls.append(part.folder.name)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return fit(system, part, *arguments)

    monkeypatch.setattr(LinearClassifier, "fit", interrupted)
    command = ["train", "abstracts-quick", "--data", corpus, "--out", tmp_path]
    refusal(*command, *sets(folds=3))
    assert "differs in its recipe" in refusal(*command, *sets(folds=2))
    succeed(*command, *sets(folds=3))
    assert calls == ["fold-1", "fold-2", "fold-2", "fold-3"]


def test_a_refit_trains_on_every_row_and_stops_where_the_folds_were_best(encoder, corpus, tmp_path):
    values = {"backbone": encoder, "model__padding": "batch", "training__steps": 6}
    # So low a rate that no checkpoint beats the first.
    values |= {"training__validations": 3, "training__learning_rate": 1e-12}
    metrics = train("abstracts-paper", corpus, tmp_path, folds=2, refit=True, **values)
    assert (metrics["steps"], metrics["best_step"], metrics["validation"]["rows"]) == (6, 2, 200)
    assert not [*tmp_path.glob("fold-*"), *tmp_path.glob("checkpoints")]
    assert seen(Run.open(tmp_path), [*TEXTS, "another text"]) == [True] * 200 + [False]
    assert baselines.load(tmp_path).predict(["liver"])[0] in range(1, 6)


def test_a_killed_run_keeps_the_features_that_it_had_saved(encoder, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("baselines.tables.neural.features._CHUNK_TEXTS", 50)
    monkeypatch.setattr("baselines.tables.neural.features.SECONDS_BETWEEN_CHECKPOINTS", 0)
    frozen = {"backbone": encoder, "task": "abstracts"}
    train("labels-cpu", corpus, tmp_path / "whole", **frozen)
    encode, sizes = Classifier.encode, []

    def killed(self, texts):
        sizes.append(len(texts))
        if len(sizes) == 3:
            raise KeyboardInterrupt
        return encode(self, texts)

    monkeypatch.setattr(Classifier, "encode", killed)
    refusal("train", "labels-cpu", "--data", corpus, "--out", tmp_path / "run", *sets(**frozen))
    train("labels-cpu", corpus, tmp_path / "run", **frozen)
    # The third chunk is done again, but not the two before it.
    assert sizes.count(50) == 4
    assert len({(tmp_path / name / "head.safetensors").read_bytes() for name in ("whole", "run")}) == 1


def test_the_folds_of_a_frozen_encoder_read_each_text_once(encoder, corpus, tmp_path, monkeypatch):
    features, rows = Classifier.features, []

    def counted(self, input_ids, attention_mask):
        rows.append(len(input_ids))
        return features(self, input_ids, attention_mask)

    monkeypatch.setattr(Classifier, "features", counted)
    train("labels-cpu", corpus, tmp_path, folds=2, backbone=encoder, task="abstracts")
    assert sum(rows) == len(set(TEXTS)) + 2 * 16  # Each fold is also timed on a few.
    run = Run.open(tmp_path)
    each = np.array([TableSystem.of(run).load_model(part)(TEXTS) for part in run.parts()])
    assert np.allclose(read_held_out(run).logits, each[held_out_by(run, TEXTS), range(200)], atol=1e-4)
    rows.clear()
    assert np.allclose(TableSystem.of(run).logits(TEXTS), each.mean(axis=0), atol=1e-4)
    assert sum(rows) == len(TEXTS)


def test_tuning_again_gives_what_training_would_and_needs_no_data(tmp_path):
    rows = [(text, 1 if row % 3 == 0 else label) for row, (text, label) in enumerate(synthetic_rows(200, 5))]
    data = write_table(tmp_path / "rows.csv", rows)
    tuning = {"tuning__thresholds": True, "tuning__keep_all": True}
    before = train("abstracts-quick", data, tmp_path / "run", folds=2)
    expected = train("abstracts-quick", data, tmp_path / "trained", folds=2, **tuning)
    data.unlink()
    command = ["tune", tmp_path / "run", *sets(**tuning), "--out"]
    succeed(*command, tmp_path / "tuned")
    assert read_json(tmp_path / "tuned/metrics.json")["score"] == expected["score"] != before["score"]
    assert baselines.load(tmp_path / "tuned").predict(TEXTS) == baselines.load(tmp_path / "trained").predict(
        TEXTS
    )
    assert read_json(tmp_path / "run/metrics.json") == before
    assert "already tuned" in succeed(*command, tmp_path / "tuned")
    assert "outside the run" in refusal(*command, tmp_path / "run")
    assert "fixed by training" in refusal(*command, tmp_path / "other", *sets(model__c=2))
    mistakes = read_csv(tmp_path / "tuned/validation/misclassified.csv")
    assert len(mistakes) == round(200 * (1 - expected["validation"]["tuned"]["accuracy"]))
    names = baselines.load(tmp_path / "run").labels
    assert all(names[rows[int(one["row"])][1]] == one["gold"] != one["predicted"] for one in mistakes)


def test_a_run_of_the_first_release_can_be_tuned_again(tmp_path):
    succeed("tune", RELEASED / "quick-1", "--out", tmp_path / "run")
    then, now = (read_json(run / "metrics.json") for run in (RELEASED / "quick-1", tmp_path / "run"))
    assert now["score"] == then["score"]


def test_pseudo_labels_teach_a_word_that_no_labelled_row_has(corpus, tmp_path):
    extra = [[f"heart valve angina {row}"] for row in range(20)] + [[text] for text in TEXTS]
    extra = write_table(tmp_path / "extra.csv", extra, ["text"])
    command = ["train", "abstracts-quick", "--data", corpus, "--out", tmp_path / "run"]
    assert "with 10 model-labelled items" in succeed(*command, *sets(pseudo_labels__input=extra))
    assert baselines.load(tmp_path / "run").predict(["angina"], probabilities=True)[0][4] > 0.9
    assert read_json(tmp_path / "run/metrics.json")["validation"]["rows"] == 20


def test_neighbours_let_a_rare_label_win(tmp_path):
    rows = [(f"chest pain {row}", 4) for row in range(60)] + [(f"chest mass {row}", 1) for row in range(4)]
    data = write_table(tmp_path / "rows.csv", rows)
    train("abstracts-quick", data, tmp_path / "run", model__learner="neighbours")
    assert baselines.load(tmp_path / "run").predict(["a mass in the chest", "pain"]) == [1, 4]


def test_python_gives_what_the_command_writes(quick_run, corpus, tmp_path):
    predictor = baselines.load(quick_run)
    written = predict(quick_run, corpus / "medical_tc_train.csv", tmp_path / "out.csv")
    assert predictor.predict(iter(TEXTS)) == [int(row["Predicted"]) for row in written]
    assert predictor.predict([]) == []
    for texts, advice in (("one text", "list of texts"), (["a", float("nan")], "text 1 is of type float")):
        with pytest.raises(InputError, match=advice):
            predictor.predict(texts)


def test_a_run_is_continued_with_its_head_and_not_scored_on_what_it_learnt(encoder, corpus, tmp_path):
    values = {"model__padding": "batch", "model__pooling": ["mean"], "training__validations": 1}
    fast = {"training__learning_rate": 0.01, "training__epochs": 6}
    first = train("abstracts-paper", corpus, tmp_path / "first", backbone=encoder, **fast, **values)
    shutil.copytree(tmp_path / "first", tmp_path / "moved")

    def continued(backbone, out, **more):
        options = sets(backbone=backbone, training__steps=1, training__learning_rate=1e-12, **values | more)
        return "train", "abstracts-paper", "--data", corpus, "--out", tmp_path / out, *options

    for name, backbone in (("a", tmp_path / "moved"), ("b", tmp_path / "first/backbone")):
        assert "with its head" in succeed(*continued(backbone, name))
        assert read_json(tmp_path / name / "metrics.json")["raw_score"] == first["raw_score"] > 0.7
    said = succeed(*continued(tmp_path / "a", "c", data__validation_share=0.3, model__head="dense"))
    assert "built differently" in said
    assert "trained on 40 of the items to hold out" in said
    assert read_json(tmp_path / "c/metrics.json")["validation"]["rows"] == 20
