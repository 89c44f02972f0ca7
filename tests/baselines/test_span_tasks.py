"""Span systems on an organiser's own task: its metric, its subgroups and overlapping spans."""

import json
import shutil

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

from baselines import load
from baselines.runs.actions import plan_run
from baselines.spans.data import read_spans
from baselines.spans.features import token_features, tokenise
from baselines.spans.svm import fit_machines
from scorer.tasks.task_files import load_task
from tests.baselines.helpers import notes_of, read_json, score_of, sets

TEXT = "Note {}: we gave (aspirin) for the left knee pain."


def write_task(folder, keys, marks):
    """Twelve notes. `marks` has pieces of the text with their categories."""
    for part in ("data", "raw_text", "splits"):
        (folder / part).mkdir(parents=True)
    labels = 'labels = { 1 = "drug", 2 = "place", 3 = "sign" }'
    (folder / "task.toml").write_text(f'name = "own"\nkind = "spans"\n{labels}\n{keys}\n')
    names = list("abcdefghijkl")
    for name in names:
        text = TEXT.format(name)
        (folder / f"raw_text/{name}.txt").write_text(text)
        spans = [
            {
                "start_offset": text.index(piece),
                "end_offset": text.index(piece) + len(piece),
                "category": label,
            }
            for piece, label in marks
        ]
        (folder / f"data/{name}.json").write_text(json.dumps({"annotations": spans}))
    (folder / "splits/train.txt").write_text("\n".join(names[:8]))
    (folder / "splits/val.txt").write_text("\n".join(names[8:]))
    return folder


def found_by(run):
    text = TEXT.format("z")
    (spans,) = load(run).predict([text])
    return {(text[span["start_offset"] : span["end_offset"]], span["category"]) for span in spans}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ('metric = "macro_f1"', {("(aspirin)", 1), ("pain", 3)}),
        ('metric = "micro_f1"\ntyped = false', {("(aspirin)", 1), ("pain", 1)}),
    ],
)
def test_the_quick_system_writes_exact_offsets_with_no_tokenizer(baselines, keys, expected, tmp_path):
    data = write_task(tmp_path / "own", keys, [("(aspirin)", 1), ("pain", 3)])
    assert "Validation score: 1.0000" in baselines(
        "train", "spans-quick", "--data", data, "--out", tmp_path / "run"
    )
    assert found_by(tmp_path / "run") == expected
    assert "nltk" not in read_json(tmp_path / "run/metrics.json")["signature"]


@pytest.mark.parametrize("system", ["quick", "neural"])
def test_a_run_is_scored_by_the_tasks_metric_and_worst_group(
    baselines, meddec, tiny_tagger, system, tmp_path
):
    data = shutil.copytree(meddec, tmp_path / "own")
    labels = ", ".join(f'{label} = "{name}"' for label, name in load_task("medexact").labels.items())
    rules = 'metric = "macro_f1"\nmatch = "overlap"\nscored_labels = [3, 5, 7]\nworst_group_weight = 0.8'
    (data / "task.toml").write_text(f'name = "own"\nkind = "spans"\nlabels = {{ {labels} }}\n{rules}')
    rows = [f"{path.stem},{place % 2}" for place, path in enumerate(sorted(data.glob("raw_text/*")))]
    (data / "stats.csv").write_text("\n".join(["Id,group_site", *rows]))
    recipe = (
        ["spans-quick", *sets(train_fraction=0.1)]
        if system == "quick"
        else [tiny_tagger, *sets(training__steps=90, training__head_learning_rate=0.02)]
    )
    baselines("train", *recipe, "--data", data, "--task", data / "task.toml", "--out", tmp_path / "run")
    baselines("predict", tmp_path / "run", *notes_of(data, "val"), "--output", tmp_path / "val.json")
    metrics = read_json(tmp_path / "run/metrics.json")
    assert 0 < metrics["score"] == score_of(data, "val", tmp_path / "val.json") < metrics["macro_f1"]
    if system == "neural":
        assert (
            max(score for _, score in read_json(tmp_path / "run/curves.json")["eval_score"])
            == metrics["score"]
        )


@pytest.mark.parametrize("system", ["quick", "neural"])
def test_overlapping_spans_are_learnt_and_predicted(baselines, tiny_tagger, system, tmp_path):
    marks = [("left knee", 2), ("knee pain", 3)]
    data = write_task(tmp_path / "own", 'metric = "micro_f1"', marks)
    neural = [
        tiny_tagger,
        *sets(
            training__steps=45,
            training__head_learning_rate=0.03,
            loss__per_category="true",
            prediction__overlaps="true",
        ),
    ]
    recipe = ["spans-quick"] if system == "quick" else neural
    baselines("train", *recipe, "--data", data, "--task", data / "task.toml", "--out", tmp_path / "run")
    assert found_by(tmp_path / "run") == set(marks)


def test_folds_keep_a_patients_notes_and_equal_texts_together(tmp_path):
    data = write_task(tmp_path, 'metric = "micro_f1"', [("pain", 3)])
    (data / "splits/val.txt").unlink()
    (data / "raw_text/c.txt").write_text(TEXT.format("b"))
    (data / "stats.csv").write_text(
        "Id,patient_id\n" + "\n".join(map(",".join, zip("abcdefgh", "11223456", strict=True)))
    )
    run = plan_run("spans-quick", tmp_path, str(data / "task.toml"), {"folds": 2})
    assert read_spans(run, str(data)).groups == [0, 0, 0, 0, 1, 2, 3, 4]


def test_a_notes_features_do_not_depend_on_the_notes_beside_it():
    texts = ["Aspirin 81 mg", "", "no\npain, no PAIN."]
    notes = [*map(tokenise, texts)]
    assert not (token_features(notes) != sparse.vstack([token_features([note]) for note in notes])).nnz


@pytest.mark.parametrize("cost", [0.003, 0.03])
def test_the_machines_come_near_the_minimum_that_scikit_learn_finds(cost):
    rng = np.random.default_rng(0)
    rows = sparse.csr_matrix(rng.random((600, 40)) < 0.15, dtype=np.float32)
    targets = rows @ rng.normal(size=(40, 2)) + rng.normal(size=(600, 2)) > 1

    def objective(weights, bias, truth):
        hinges = np.maximum(1 - (2 * truth - 1) * (rows @ weights + bias), 0)
        return (weights @ weights + bias**2) / 2 + cost * hinges @ hinges

    weights, biases = fit_machines(rows, targets, cost, 0)
    for own, bias, truth in zip(weights.T, biases, targets.T, strict=True):
        best = LinearSVC(C=cost).fit(rows, truth)
        assert objective(own, bias, truth) < 1.03 * objective(best.coef_[0], best.intercept_[0], truth)
