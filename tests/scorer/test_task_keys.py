"""The keys that a task of any kind may have, on label tasks; and how they are stored."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from scorer import evaluate, load_gold
from scorer.core.counts import Columns, Counts
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.table_task import TableTask

TASK = 'name = "ade"\nkind = "labels"\nlabels = { 0 = "none", 1 = "effect" }\n'
GOLD = "Id,label,group_sex\n0,1,f\n1,1,f\n2,0,f\n3,1,m\n4,0,m\n5,0,m\n"
RUN = dict(enumerate([1, 1, 0, 1, 1, 1]))


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 15), st.sets(st.integers(0, 4)))
def test_scored_labels_are_scikit_learns_labels(seed, rows, scored):
    truth, answers = np.random.default_rng(seed).integers(5, size=(2, rows))
    task = TableTask(
        "t", "labels", "t", dict(enumerate("abcde")), metric="micro_f1", scored_labels=(*sorted(scored),)
    )
    report = evaluate(
        LabelGold(task, [*map(str, range(rows))], truth.tolist()), dict(enumerate(answers))
    ).to_dict()
    assert report["accuracy"] == pytest.approx(accuracy_score(truth, answers))
    for average in ("micro", "macro", "weighted"):
        expected = f1_score(truth, answers, average=average, labels=sorted(scored) or None, zero_division=0)
        assert report[f"{average}_f1"] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("keys", "score", "columns"),
    [
        ("", (3 / 4 + 1 / 2) / 2, ["macro_f1", "accuracy", "weighted_f1"]),
        ("scored_labels = [1]", 3 / 4, ["macro_f1", "accuracy"]),
        (
            'scored_labels = ["Effect"]\nworst_group_weight = 0.5',
            (3 / 4 + 1 / 2) / 2,
            ["macro_f1", "accuracy"],
        ),
        ('metric = "accuracy"\nworst_group_weight = 1', 1 / 3, ["macro_f1", "accuracy", "weighted_f1"]),
    ],
)
def test_the_keys_decide_the_score_and_survive_a_pack(write, scorer, tmp_path, keys, score, columns):
    gold, task = write("gold.csv", GOLD), write("task.toml", TASK + keys)
    scorer("pack", "--task", task, "--gold", gold, "--output", tmp_path / "gold.pack")
    raw, packed = load_gold(gold, task=task), load_gold(tmp_path / "gold.pack")
    assert evaluate(raw, RUN).to_dict() == evaluate(packed, RUN).to_dict()
    assert evaluate(packed, RUN).score == pytest.approx(score)
    assert [name for name, metric in packed.scheme.metrics.items() if metric.public] == columns
    assert (packed.signature == load_gold(gold, task=write("task.toml", TASK)).signature) == (not keys)


def test_a_weight_without_subgroups_is_said_once(write, scorer, tmp_path):
    files = [
        "--task",
        write("task.toml", TASK + "worst_group_weight = 0.5"),
        "--gold",
        write("gold.csv", "label\n1\n"),
    ]
    scorer("pack", *files, "--output", tmp_path / "gold.pack")
    (warning,) = load_gold(tmp_path / "gold.pack").warnings
    assert "no subgroups" in warning


def test_thousands_of_classes_give_only_the_filled_cells(write, scorer, tmp_path):
    write("labels.csv", "label,name\n" + "".join(f"{label},C{label}\n" for label in range(5000)))
    task = write("task.toml", 'name = "codes"\nkind = "labels"\nlabels = "labels.csv"\n')
    gold = write("gold.csv", "label\n" + "".join(f"{label}\n" for label in range(5000)))
    run = write("run.csv", "Id,Predicted\n" + "".join(f"{row},{row // 2 * 2}\n" for row in range(5000)))
    scorer(
        "evaluate", "--task", task, "--gold", gold, "--predictions", run, "--output", tmp_path / "out.json"
    )
    assert (tmp_path / "out.json").stat().st_size < 2_000_000
    assert json.loads((tmp_path / "out.json").read_text())["confusion_matrix"]["cells"][:2] == [
        [0, 0, 1],
        [1, 0, 1],
    ]


def test_stored_counts_are_matched_by_name(notes):
    gold = notes.load()
    counts = evaluate(gold, notes.submission()).counts
    backwards = Columns(dict(reversed(gold.columns.widths.items())))
    moved = Counts.from_bytes(counts.to_bytes(), backwards)
    for name in gold.columns.widths:
        blocks = (each.columns.take(each.total(gold.scored), name).tolist() for each in (counts, moved))
        assert next(blocks) == next(blocks)
    with pytest.raises(ValueError, match="lack a column"):
        Counts.from_bytes(counts.to_bytes(), Columns(gold.columns.widths | {"later": 1}))


def test_a_report_names_none_of_the_packers_folders(notes, scorer):
    notes.write("stats.csv", (notes.root / "stats.csv").read_text().replace("AA", "Caucasian"))
    scorer("pack", *notes.options, "--output", notes.root / "gold.pack")
    page = notes.root / "report.html"
    scorer(
        "report", "--gold", notes.root / "gold.pack", "--predictions", notes.submission(), "--output", page
    )
    assert "stats.csv: unusual ETHNICITY" in page.read_text()
    assert str(notes.root) not in page.read_text()
