import json

import numpy as np
import pytest

from baselines.runs.folder import Run
from baselines.tables.system import TableSystem
from scorer import evaluate, load_gold
from tests.baselines.helpers import sets
from tests.baselines.labels.helpers import (
    predict,
    read_csv,
    refusal,
    succeed,
    synthetic_rows,
    train,
    write_table,
)


def test_the_submission_scores_what_the_run_reports(quick_run, corpus, tmp_path):
    rows = predict(quick_run, corpus / "medical_tc_test.csv", tmp_path / "out.csv", "--confidence")
    assert list(rows[0]) == ["Id", "Predicted", "Confidence"]
    score = evaluate(load_gold(corpus / "medical_tc_test.csv", task="abstracts"), tmp_path / "out.csv").score
    assert score == Run.open(quick_run).metrics["test_score"] > 0.9


def test_the_run_folder_holds_its_reports(quick_run):
    reports = {"confusion.csv", "per_class.csv", "misclassified.csv"}
    assert {path.name for path in (quick_run / "validation").iterdir()} == reports
    table = read_csv(quick_run / "metrics.csv")
    assert [row["reading"] for row in table] == ["raw", "tuned", "abstaining"] * 2
    metrics = json.loads((quick_run / "metrics.json").read_text())
    assert float(table[1]["macro_f1"]) == metrics["score"]
    assert min(metrics[key] for key in ("parameters", "megabytes", "rows_per_second")) > 0


def test_without_a_refit_the_saved_model_gives_the_validation_logits(corpus, tmp_path, no_plots):
    train("abstracts-quick", corpus, tmp_path, refit=False)
    run = Run.open(tmp_path)
    stored, texts = run.read_arrays("validation.safetensors"), [text for text, _ in synthetic_rows(200, 200)]
    logits = TableSystem.of(run).logits([texts[row] for row in stored["rows"]])
    assert np.allclose(logits, stored["logits"], atol=1e-6)


def test_only_the_most_telling_words_are_kept_and_a_titles_count_apart(tmp_path, no_plots):
    """Every text has the same words, so only their place tells the label."""
    rows = [("Liver study. Of the heart.", 2), ("Heart study. Of the liver.", 4)] * 20
    data = write_table(tmp_path / "rows.csv", rows)
    assert train("abstracts-quick", data, tmp_path / "run", model__best_features=2)["score"] == 1
    assert Run.open(tmp_path / "run").read_json("vocabulary.json") == ["title: heart", "title: liver"]
    assert train("abstracts-quick", data, tmp_path / "without", model__title=False)["score"] < 0.5


@pytest.mark.parametrize(("power", "odds"), [(0, 9), (0.5, 3), (1, 1)])
def test_weight_power_says_how_far_the_classes_are_balanced(tmp_path, no_plots, power, odds):
    data = write_table(tmp_path / "rows.csv", [("the same", 1)] * 90 + [("the same", 2)] * 10)
    train("abstracts-quick", data, tmp_path / "run", model__weight_power=power)
    ((first, second, *_),) = TableSystem.of(Run.open(tmp_path / "run")).logits(["the same"])
    assert np.exp(first - second) == pytest.approx(odds, rel=0.02)


def test_train_fraction_is_a_seeded_share(corpus, tmp_path, no_plots):
    def weights(name, seed):
        metrics = train("abstracts-quick", corpus, tmp_path / name, train_fraction=0.3, seed=seed)
        assert 45 < metrics["training_rows"] <= 60
        return (tmp_path / name / "model.safetensors").read_bytes()

    assert weights("a", 1) == weights("b", 1) != weights("c", 2)


@pytest.mark.parametrize("recipe", ["abstracts-quick", "abjadmed-quick"])
def test_two_labels_of_any_task_with_named_columns(recipe, tmp_path, no_plots):
    task = tmp_path / "task.toml"
    task.write_text('name = "x"\nkind = "labels"\nlabels = { 0 = "unseen", 2 = "=gut", 4 = "heart" }\n')
    rows = [(text, label) for text, label in synthetic_rows(100, 0) if label in (2, 4)]
    data = write_table(tmp_path / "rows.csv", rows, ("Body", "Kind"))
    columns = sets(data__text_column="body", data__label_column="kind")
    succeed("train", recipe, "--task", task, "--data", data, "--out", tmp_path / "run", *columns)
    inputs = write_table(tmp_path / "in.csv", [("a1", "liver"), ("a2", "valve"), ("a3", "")], ("Id", "note"))
    out = predict(tmp_path / "run", inputs, tmp_path / "out.csv", "--set=prediction.text_column=note")
    assert [(row["Id"], row["Predicted"]) for row in out[:2]] == [("a1", "2"), ("a2", "4")]
    assert out[2]["Predicted"] != "0"
    assert read_csv(tmp_path / "run" / "validation" / "per_class.csv")[0]["name"] == "'=gut"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("one", 1), ("two", 2)], "too few rows"),
        ([("one", 1), ("two", 1), ("three", 1)], "at least two labels"),
        ([(f"word{row}", row % 2 + 1) for row in range(9)], "lower model.min_rows"),
        ([(f"word{row}", row % 5) for row in range(9)], "shifted by one"),
    ],
)
def test_unusable_data_is_refused(rows, message, tmp_path):
    data = write_table(tmp_path / "rows.csv", rows)
    assert message in refusal("train", "abstracts-quick", "--data", data, "--out", tmp_path / "run")


def test_the_quick_recipes_reach_their_marks(shared, tmp_path, no_plots):
    intents = shared / "data" / "arabic-intents"
    cases = [
        ("abstracts-quick", "abstracts", shared / "data" / "abstracts", "test.csv", 0.59),
        ("abjadmed-quick", intents / "task.toml", intents, "solution.csv", 0.70),
    ]
    for recipe, task, folder, gold, mark in cases:
        succeed("train", recipe, "--task", task, "--data", folder / "train.csv", "--out", tmp_path / recipe)
        predict(tmp_path / recipe, folder / "test.csv", tmp_path / "out.csv")
        assert evaluate(load_gold(folder / gold, task=task), tmp_path / "out.csv").score >= mark


def test_a_prediction_never_replaces_its_input(baselines, quick_run, corpus):
    table = corpus / "medical_tc_test.csv"
    assert "one of the inputs" in baselines(
        "predict", quick_run, "--input", table, "--output", table, status=2
    )


def test_a_folder_made_beforehand_becomes_private(corpus, tmp_path, no_plots):
    tmp_path.chmod(0o755)
    train("abstracts-quick", corpus, tmp_path)
    assert tmp_path.stat().st_mode & 0o077 == 0
