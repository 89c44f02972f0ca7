import random
import re

import numpy as np
import pytest
from sklearn.metrics import f1_score

import baselines
from baselines.tables.linear.systems import LinearMultilabel
from baselines.tables.rules.cuts import Cuts
from baselines.tables.rules.several_labels import MultilabelRule
from baselines.tables.settings import CutTuning
from scorer import evaluate, load_gold
from scorer.kinds.table_task import MultilabelTask
from tests.baselines.helpers import read_json, sets
from tests.baselines.labels.helpers import (
    FILLER,
    TOPICS,
    WORDS,
    held_out,
    predict,
    read_csv,
    refusal,
    succeed,
    train,
    write_table,
)

NAMES = {1: "cancer", 2: "gut", 3: "brain", 4: "heart", 5: "general", 6: "unseen"}
# Ids too long for a float to hold.
FIRST_ID = 10**18


def label_sets(count, first):
    generator = random.Random(first)
    for row in range(first, first + count):
        labels = sorted(generator.sample(list(TOPICS), generator.randint(0, 3)))
        words = [generator.choice(TOPICS[label]) for label in labels] + generator.choices(FILLER, k=3)
        yield FIRST_ID + row, " ".join(generator.sample(words, len(words))) + f" {row}", labels


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """As `scorer convert` writes it."""
    folder = tmp_path_factory.mktemp("sets")
    labels = ", ".join(f'{label} = "{name}"' for label, name in NAMES.items())
    task = f'name = "sets"\nkind = "multilabel"\nid_column = "pmid"\nlabels = {{ {labels} }}\n'
    (folder / "task.toml").write_text(task)
    for split, count, first in (("train", 150, 0), ("val", 40, 200), ("test", 30, 300)):
        rows = [(name, text, ";".join(map(NAMES.get, own))) for name, text, own in label_sets(count, first)]
        write_table(folder / f"{split}.csv", rows, ("pmid", "text", "labels"))
    return folder


@pytest.fixture(scope="module")
def quick(folder, tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    train("quick", folder, run, data__test=folder)
    return run


def scored(folder, submission):
    return evaluate(load_gold(folder / "test.csv", task=folder / "task.toml"), submission).score


def test_a_converted_folder_needs_no_more_than_the_word_quick(folder, quick, tmp_path):
    written = predict(quick, folder, tmp_path / "out.csv")
    metrics = read_json(quick / "metrics.json")
    assert scored(folder, tmp_path / "out.csv") == metrics["test_score"] > 0.95
    assert (metrics["training_rows"], metrics["validation"]["rows"]) == (150, 40)
    predictor, texts = baselines.load(quick), [text for _, text, _ in label_sets(30, 300)]
    assert [";".join(map(str, own)) for own in predictor.predict(texts)] == [r["Predicted"] for r in written]
    (chances,) = predictor.predict(["the liver of patients with heart results"], probabilities=True)
    assert [label for label, chance in chances.items() if chance > 0.5] == [2, 4]
    options = ["--input", folder, "--output", tmp_path / "out.csv", "--confidence"]
    assert "leave out --confidence" in refusal("predict", quick, *options)


def test_every_layout_trains_the_same_model(folder, tmp_path):
    rows = [row for row in label_sets(60, 0) if row[2]]
    tables = {
        "list": ([(*row[:2], str(row[2])) for row in rows], ["labels"]),
        "long": ([(*row[:2], label) for row in rows for label in row[2]], ["label"]),
        "wide": ([(*row[:2], *(int(label in row[2]) for label in NAMES)) for row in rows], NAMES.values()),
    }
    for name, (cells, header) in tables.items():
        table = write_table(tmp_path / f"{name}.csv", cells, ["pmid", "text", *header])
        train("multilabel-quick", table, tmp_path / name, task=folder / "task.toml")
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in tables}) == 1


def test_an_input_in_many_pieces_loads_its_model_once(folder, quick, tmp_path, monkeypatch):
    whole = predict(quick, folder, tmp_path / "whole.csv")
    load, loaded = LinearMultilabel.load_model, []

    def counted(system, part):
        loaded.append(part.folder)
        return load(system, part)

    monkeypatch.setattr(LinearMultilabel, "load_model", counted)
    monkeypatch.setattr("baselines.tables.system._CELLS_AT_ONCE", 50)
    assert predict(quick, folder, tmp_path / "pieces.csv") == whole
    assert loaded == [quick]


def test_folds_blends_and_votes(folder, quick, tmp_path):
    assert train("quick", folder, tmp_path / "folds", folds=2, refit=False)["validation"]["rows"] == 190
    train("quick", folder, tmp_path / "weak", train_fraction=0.03)
    assert any(row["missed"] for row in read_csv(tmp_path / "weak/validation/misclassified.csv"))
    options = ["--input", folder, "--output", tmp_path / "out.csv"]
    succeed("ensemble", tmp_path / "weak", tmp_path / "folds", quick, *options, "--select")
    assert scored(folder, tmp_path / "out.csv") > 0.95
    blended, table, twin = read_csv(tmp_path / "out.csv"), tmp_path / "table.csv", tmp_path / "twin.csv"
    predict(tmp_path / "folds", folder, table, "--probabilities")
    succeed("predict", tmp_path / "folds", "--held_out", "--output", twin)
    succeed("ensemble", tmp_path / "weak", table, quick, "--validation", twin, *options, "--select")
    assert read_csv(tmp_path / "out.csv") == blended
    predict(tmp_path / "weak", folder, tmp_path / "weak.csv")
    succeed("ensemble", tmp_path / "weak.csv", tmp_path / "folds", quick, *options)
    assert scored(folder, tmp_path / "out.csv") > 0.95 > scored(folder, tmp_path / "weak.csv")


def test_a_table_whose_probabilities_are_all_low_is_judged_at_its_own_cut(folder, tmp_path):
    for split, count, first in (("val", 40, 200), ("test", 30, 300)):
        rows = [
            (name, *(0.1 if label in own else 0.001 for label in NAMES))
            for name, _, own in label_sets(count, first)
        ]
        write_table(tmp_path / f"{split}.csv", rows, ("pmid", *NAMES.values()))
    train("quick", folder, tmp_path / "weak", train_fraction=0.03)
    members = [tmp_path / "weak", tmp_path / "test.csv", "--validation", tmp_path / "val.csv", "--select"]
    said = succeed("ensemble", *members, "--input", folder, "--output", tmp_path / "out.csv")
    assert re.search(r"test.csv: weight \S+ validation score 1.0000", said)
    assert scored(folder, tmp_path / "out.csv") == 1


@pytest.mark.parametrize(
    ("metric", "scored_labels"),
    [("micro_f1", ()), ("macro_f1", ()), ("samples_f1", ()), ("micro_f1", (29,))],
)
def test_cuts_raise_the_tasks_own_score_on_fresh_rows(metric, scored_labels):
    task = MultilabelTask(
        "t", "multilabel", "T", dict(enumerate("x" * 30)), metric=metric, scored_labels=scored_labels
    )

    def drawn(seed):
        generator = np.random.default_rng(seed)
        logits = 1.5 * generator.normal(size=(1500, 30)) - np.linspace(2, 5, 30)
        return logits, logits + generator.logistic(size=logits.shape) > 0

    (logits, classes), (fresh, truth) = drawn(0), drawn(1)
    rule = MultilabelRule(task, CutTuning(threshold_rows=150))
    cuts = rule.fit(held_out(logits, classes, classes.sum(axis=0))).final
    assert cuts.slope == pytest.approx(1, abs=0.1)
    assert ((cuts.probabilities(fresh) > 0.5) == cuts.classes(fresh)).all()
    options = {"average": metric.removesuffix("_f1"), "labels": scored_labels or None, "zero_division": 0}
    raw, tuned = (f1_score(truth, one.classes(fresh), **options) for one in (Cuts.raw(cuts.counts), cuts))
    assert tuned > raw + 0.05


def test_a_network_learns_the_sets_and_exports_them(folder, tmp_path, monkeypatch):
    import transformers

    from tests.baselines.tiny import write_tiny_encoder

    monkeypatch.setattr("baselines.neural.engine.save_curves", lambda run, history: None)
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    encoder = write_tiny_encoder(tmp_path / "encoder", WORDS, width=16)
    options = sets(backbone=encoder, model__frozen=False, tuning__at_least_one=False)
    options += sets(training__epochs=8, training__validations=2, training__learning_rate=0.01)
    succeed("train", "cpu", "--data", folder, "--out", tmp_path / "run", *options)
    predict(tmp_path / "run", folder, tmp_path / "out.csv")
    assert scored(folder, tmp_path / "out.csv") > 0.7
    succeed("export", tmp_path / "run", "--output", tmp_path / "model")
    pipeline = transformers.pipeline(
        model=str(tmp_path / "model"), task="text-classification", trust_remote_code=True
    )
    texts = [text for _, text, _ in label_sets(10, 300)]
    exported = [{one["label"] for one in row if one["score"] > 0.5} for row in pipeline(texts, top_k=None)]
    assert exported == [set(map(NAMES.get, own)) for own in baselines.load(tmp_path / "run").predict(texts)]
