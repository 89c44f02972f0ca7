"""Tables of probabilities: what `predict` writes, and anyone's own model in a blend."""

import random
import re

import pytest

import baselines
from scorer import evaluate, load_gold
from tests.baselines.helpers import read_json
from tests.baselines.labels.helpers import (
    predict,
    read_csv,
    refusal,
    succeed,
    synthetic_rows,
    train,
    write_table,
)

HEADER = ("Id", "text", "label")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A third of the labels are noise. The two runs' tuning changes many answers."""
    folder = tmp_path_factory.mktemp("noisy")
    for split, count in (("train", 300), ("test", 60)):
        rows = enumerate(synthetic_rows(count, count))
        noisy = [
            (f"{split}{row}", text, label if row % 3 else 1 + row % 7 % 5) for row, (text, label) in rows
        ]
        write_table(folder / f"{split}.csv", noisy, HEADER)
    tuning = {"folds": 2, "tuning__thresholds": True, "tuning__keep_all": True}
    train("abstracts-quick", folder / "train.csv", folder / "a", train_fraction=0.15, **tuning)
    train("abstracts-quick", folder / "train.csv", folder / "b", model__ngrams="characters", **tuning)
    for run in "ab":
        predict(folder / run, folder / "test.csv", folder / f"{run}.csv", "--probabilities")
        succeed("predict", folder / run, "--held_out", "--output", folder / f"{run}-held.csv")
    return folder


def blend(folder, output, *arguments, run=succeed):
    return run("ensemble", *arguments, "--input", folder / "test.csv", "--output", output)


def oracle(folder, split, path, header=("Id", 1, 2, 3, 4, 5)):
    rows = read_csv(folder / f"{split}.csv")[::-1]
    return write_table(path, [(r["Id"], *(int(r["label"] == n) for n in "12345")) for r in rows], header)


def test_the_likeliest_label_is_the_one_that_predict_gives(folder, tmp_path):
    texts, model = [row["text"] for row in read_csv(folder / "test.csv")], baselines.load(folder / "b")
    labels = model.predict(texts)
    raw = predict(folder / "b", folder / "test.csv", tmp_path / "raw.csv", "--set", "prediction.decision=raw")
    assert labels != [int(row["Predicted"]) for row in raw]
    assert [max(own, key=own.get) for own in model.predict(texts, probabilities=True)] == labels
    assert [int(max("12345", key=lambda n: float(row[n]))) for row in read_csv(folder / "b.csv")] == labels


@pytest.mark.parametrize("options", [[], ["--select"]])
def test_tables_are_weighed_as_the_runs_that_wrote_them(folder, tmp_path, options):
    twins = [["--validation", folder / f"{run}-held.csv"] for run in "ab"]
    ways = [
        [folder / "a", folder / "b"],
        [folder / "a.csv", folder / "b", *twins[0]],
        [
            folder / "a.csv",
            folder / "b.csv",
            *twins[0],
            *twins[1],
            "--data",
            folder / "train.csv",
            "--task",
            "abstracts",
        ],
    ]
    results = []
    for members in ways:
        said = blend(folder, tmp_path / "out.csv", *members, *options)
        results.append(
            (re.findall(r"weight \S+ validation score (\S+)", said), read_csv(tmp_path / "out.csv"))
        )
    assert results[0] == results[1]
    # A member is shown with the score that its training printed.
    scores = [f"{read_json(folder / run / 'metrics.json')['score']:.4f}" for run in "ab"]
    assert results[0][0] == results[2][0] == scores


def test_a_better_model_of_ones_own_takes_the_blend_over(folder, tmp_path):
    names = ["ID", *baselines.load(folder / "a").labels.values()]
    mine, twin = (
        oracle(folder, "test", tmp_path / "m.csv", names),
        oracle(folder, "train", tmp_path / "t.csv"),
    )
    said = blend(folder, tmp_path / "out.csv", folder / "a", mine, "--validation", twin, "--select")
    assert "Blend, tuned on 300 rows: validation score 1.0000" in said
    assert evaluate(load_gold(folder / "test.csv", task="abstracts"), tmp_path / "out.csv").score == 1


def test_a_vote_that_can_change_nothing_is_refused(folder, tmp_path):
    run, gold = (
        folder / "a",
        write_table(
            tmp_path / "mine.csv",
            [(r["Id"], r["label"]) for r in read_csv(folder / "test.csv")],
            ("Id", "Predicted"),
        ),
    )
    for members in ([run, gold], [gold, run], [gold, run, run]):
        assert "could never outvote" in blend(folder, tmp_path / "out.csv", *members, run=refusal)
    assert not (tmp_path / "out.csv").exists()
    assert re.search(
        r"a: outvoted on [1-9]\d* of 60 rows", blend(folder, tmp_path / "out.csv", run, folder / "b", gold)
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("Id,1,2,3,4,5", "Id,0,1,2,3,4"), "no column for 1 label (5)"),
        (
            lambda text: text.replace("test7,0,", "test7,-2.5,").replace("test7,1,", "test7,-2.5,"),
            "-2.5 is no probability",
        ),
        (lambda text: text.replace("test7,", "test77,"), "only one has 2 ids (test7, test77)"),
        (lambda text: text.replace("test7,", "test8,"), "keep one"),
    ],
)
def test_a_faulty_table_is_refused(folder, tmp_path, change, message):
    mine = oracle(folder, "test", tmp_path / "mine.csv")
    mine.write_text(change(mine.read_text()))
    members = [folder / "a", mine, "--validation", folder / "b-held.csv"]
    assert message in blend(folder, tmp_path / "out.csv", *members, run=refusal)


def test_a_table_needs_its_own_twin(folder, tmp_path):
    def refused(*options):
        return blend(folder, tmp_path / "out.csv", folder / "a", folder / "b.csv", *options, run=refusal)

    assert "held-out twin as --validation" in refused()
    assert "its own --validation" in refused("--validation", folder / "b.csv")
    assert "has only 0 of the 300 rows" in refused("--validation", folder / "a.csv")
    assert "either --input or --held_out" in refusal("predict", folder / "a", "--output", tmp_path / "x.csv")


def test_a_twin_is_never_matched_to_other_rows_with_the_same_numbers(tmp_path):
    for split, count in (("train", 100), ("val", 40), ("test", 20)):
        rows = list(synthetic_rows(count, count))
        write_table(tmp_path / f"{split}.csv", random.Random(count).sample(rows, count))
    for name, folds in (("single", 1), ("folds", 2)):
        train("abstracts-quick", tmp_path, tmp_path / name, folds=folds)
        succeed("predict", tmp_path / name, "--held_out", "--output", tmp_path / f"{name}.held")
    predict(tmp_path / "single", tmp_path / "test.csv", tmp_path / "mine.out", "--probabilities")
    predict(tmp_path / "single", tmp_path / "train.csv", tmp_path / "other.held", "--probabilities")

    def blended(run, twin, how=refusal):
        members = [tmp_path / run, tmp_path / "mine.out", "--validation", tmp_path / f"{twin}.held"]
        return blend(tmp_path, tmp_path / "blend.out", *members, run=how)

    assert {"train:7", "val:7", "77"} < {row["Id"] for row in read_csv(tmp_path / "folds.held")}
    assert "tuned on 140 rows" in blended("folds", "folds", succeed)
    assert "has only 0 of" in blended("folds", "single")
    assert "has only 0 of" in blended("single", "folds")
    assert "no better than chance" in blended("single", "other")


def test_a_table_can_give_a_label_that_no_run_has_learnt(folder, tmp_path):
    rows = [[*row.values()] for row in read_csv(folder / "train.csv")]
    write_table(tmp_path / "train.csv", [row for row in rows if row[2] != "2"], HEADER)
    write_table(tmp_path / "val.csv", [(f"v{name}", text, label) for name, text, label in rows], HEADER)
    train("abstracts-quick", tmp_path, tmp_path / "run")
    mine, twin = oracle(folder, "test", tmp_path / "mine.out"), oracle(tmp_path, "val", tmp_path / "twin.out")
    blend(folder, tmp_path / "out.csv", tmp_path / "run", mine, "--validation", twin, "--select")
    assert evaluate(load_gold(folder / "test.csv", task="abstracts"), tmp_path / "out.csv").score == 1
