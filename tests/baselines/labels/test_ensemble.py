import shutil

import pytest

from scorer import evaluate, load_gold
from tests.baselines.labels.helpers import read_csv, refusal, succeed, synthetic_rows, train, write_table

pytestmark = pytest.mark.usefixtures("no_plots")


def test_a_blend_beats_two_runs_that_each_see_half_the_evidence(tmp_path):
    """Only words tell the anagrams apart, and only characters the signs."""
    texts = {1: "listen +", 2: "silent +", 3: "listen -", 4: "silent -"}
    rows = [(f"{texts[label]} {row}", label) for row in range(50) for label in texts]
    data = write_table(tmp_path / "rows.csv", rows)
    words = train("abstracts-quick", data, tmp_path / "a")
    characters = train(
        "abstracts-quick", data, tmp_path / "b", model__ngrams="characters", data__validation_share=0.2
    )
    assert max(words["score"], characters["score"]) < 0.7
    succeed("ensemble", tmp_path / "a", tmp_path / "b", "--input", data, "--output", tmp_path / "out.csv")
    assert evaluate(load_gold(data, task="abstracts"), tmp_path / "out.csv").score == 1


def test_a_balanced_blend_shows_the_score_that_it_was_tuned_on(tmp_path):
    """Labels 1 and 2 share their words, so one is never given. Balanced, the other's F1 is 2/3 either way."""
    words = {1: "heart", 2: "heart", 3: "liver"}
    labels = [1] * 60 + [2] * 20 + [3] * 20
    rows = [(f"{words[label]} row{row}", label) for row, label in enumerate(labels)]
    data = write_table(tmp_path / "rows.csv", rows)
    for name in "ab":
        train("abstracts-quick", data, tmp_path / name, tuning__balanced=name == "a")
    options = ["--input", data, "--output", tmp_path / "out.csv"]
    said = succeed("ensemble", tmp_path / "a", tmp_path / "b", *options)
    assert said.count(f"({(2 / 3 + 0 + 1) / 3:.4f} balanced)") == 3
    assert "balanced)" not in succeed("ensemble", tmp_path / "b", tmp_path / "b", *options)


def test_a_neural_and_a_quick_run_blend(quick_run, encoder, corpus, tmp_path):
    train("abstracts-paper", corpus, tmp_path / "weak", backbone=encoder, training__steps=1, seed=7)
    table, output = corpus / "medical_tc_test.csv", tmp_path / "out.csv"
    said = succeed(
        "ensemble", tmp_path / "weak", quick_run, "--input", table, "--output", output, "--confidence"
    )
    assert "tuned on 20 rows" in said
    assert "Confidence" in read_csv(output)[0]
    assert evaluate(load_gold(table, task="abstracts"), output).score > 0.9


def test_runs_without_common_validation_rows_are_refused(quick_run, corpus, tmp_path):
    train("abstracts-quick", corpus, tmp_path / "split", data__split_seed=1)
    train("abstracts-quick", write_table(tmp_path / "rows.csv", synthetic_rows(200, 1)), tmp_path / "data")
    options = ["--input", corpus, "--output", tmp_path / "out.csv"]
    assert "held out different rows" in refusal("ensemble", quick_run, tmp_path / "split", *options)
    assert "trained on other" in refusal("ensemble", quick_run, tmp_path / "data", *options)


def test_files_vote_and_the_earlier_breaks_a_tie(tmp_path):
    inputs = write_table(tmp_path / "in.csv", [("a", "x"), ("b", "y")], ("Id", "text"))
    votes = [[("a", 1), ("b", 5)], [("b", 3), ("a", 2)], [("a", 2), ("b", 4)]]
    files = [write_table(tmp_path / f"{n}.csv", rows, ("Id", "Predicted")) for n, rows in enumerate(votes)]
    succeed("ensemble", *files, "--task", "abstracts", "--input", inputs, "--output", tmp_path / "out.csv")
    assert [row["Predicted"] for row in read_csv(tmp_path / "out.csv")] == ["2", "5"]


def test_a_member_that_never_learnt_a_label_does_not_rule_it_out(quick_run, corpus, tmp_path):
    train("abstracts-quick", corpus, tmp_path / "weak", train_fraction=0.02, model__min_rows=1)
    table, output = corpus / "medical_tc_test.csv", tmp_path / "out.csv"
    options = ["--input", table, "--output", output, "--select"]
    succeed("ensemble", tmp_path / "weak", quick_run, *options)
    assert evaluate(load_gold(table, task="abstracts"), output).score > 0.9
    assert "a vote cannot use --select" in refusal(
        "ensemble", quick_run, shutil.copy(output, tmp_path / "a.csv"), *options
    )
