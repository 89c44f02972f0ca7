import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from scorer import InputError, evaluate, load_gold
from scorer.kinds.multilabel.gold import MultilabelGold
from scorer.kinds.table_task import MultilabelTask

TASK = """name = "topics"
kind = "multilabel"
labels = { 1 = "Treatment", 2 = "Case Report", 3 = "Heart, lung" }
"""
BIG = 1234567890123456789
# Two hits, one false alarm and one miss, in every layout.
GOLD = f"Id,labels\n{BIG},Treatment;Case Report\n{BIG + 1},3\n7,\n"
WIDE = 'Id,Treatment,Case Report,"Heart, lung"\n'
LAYOUTS = {
    "wide": f"{WIDE}{BIG},1,0,0\n{BIG + 1},0,1,1\n7,0,0,0\n",
    "probabilities": f"{WIDE}7,0.5,0,1e-05\n{BIG},0.51,0.2,0.0\n{BIG + 1},0.1,0.9,1.0\n",
    "wide by id, from pandas": f",id,3,2,1\n0,{BIG},0,False,True\n1,{BIG + 1},True,True,False\n2,7,0,0,0",
    "decimal commas": f"Id;treatment;case_report;Heart, lung\n{BIG};0,9;0;0\n{BIG + 1};0;0,8;1\n007;0;0;0",
    "long": f'Id,label\n{BIG},treatment\n{BIG + 1},2\n{BIG + 1},"Heart, lung"\n7,\n',
    "long, cut": f"Id,label,score\n{BIG},1,0.9\n{BIG},2,0.3\n{BIG + 1},2,0.6\n{BIG + 1},3,1\n7,1,0\n",
    "semicolons": f'Id,Predicted\n{BIG},Treatment\n{BIG + 1},"Case Report; Heart, lung"\n7,\n',
    "spaces": f"Id,Predicted\n{BIG},1\n{BIG + 1},3 2\n7\n",
    "Python lists": f"Id\tPredicted\n{BIG}\t['Treatment']\n{BIG + 1}\t['Heart, lung', '2']\n7\t[]\n",
    "JSON lists": f'Id,Predicted\n{BIG},[1]\n{BIG + 1},"[2, 3]"\n7,[]\n',
}


@pytest.fixture
def load(write):
    return lambda gold=GOLD, keys="": load_gold(write("gold.csv", gold), task=write("task.toml", TASK + keys))


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 12), st.sets(st.integers(0, 4)))
def test_the_averages_are_scikit_learns(seed, rows, scored):
    truth, answers = np.random.default_rng(seed).random((2, rows, 5)) < 0.3
    task = MultilabelTask(
        "t", "multilabel", "t", dict(enumerate("abcde")), metric="micro_f1", scored_labels=(*sorted(scored),)
    )
    gold = MultilabelGold(task, [*map(str, range(rows))], [np.flatnonzero(row).tolist() for row in truth])
    report = evaluate(gold, {row: np.flatnonzero(own) for row, own in enumerate(answers)}).to_dict()
    for average in ("micro", "macro", "weighted", "samples"):
        expected = f1_score(truth, answers, average=average, labels=sorted(scored) or None, zero_division=0)
        assert report[f"{average}_f1"] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_scores_alike(load, write, layout):
    report = evaluate(load(), write("run.csv", LAYOUTS[layout]))
    assert (report.score, report.warnings) == (pytest.approx(2 / 3), [])
    assert [(each["support"], each["predicted"]) for each in report.to_dict()["per_class"]] == [(1, 1)] * 3


def test_every_layout_of_gold_has_one_signature(load):
    layouts = (LAYOUTS[name] for name in ("wide", "wide by id, from pandas", "long", "Python lists"))
    assert len({load(layout).signature for layout in layouts}) == 1


def test_the_threshold_and_the_id_column_are_the_tasks(load, write):
    usual, keys = load(), 'threshold = 0.15\nid_column = "PMID"\nmetric = "samples_f1"\n'
    gold = load(GOLD.replace("Id", "PMID"), keys)
    report = evaluate(gold, write("run.csv", LAYOUTS["probabilities"].replace("Id", "pmid")))
    assert report.score == pytest.approx((1 + 2 / 3 + 0) / 3)
    assert "1 row without a label" in report.warnings[0]
    assert load(keys="threshold = 0.15").signature != usual.signature
    with pytest.raises(InputError, match=r"no id column.*PMID"):
        load(GOLD.replace("Id", "key"), keys)


def test_a_long_file_may_leave_out_an_id(load, write):
    report = evaluate(load(), write("run.csv", LAYOUTS["long"].removesuffix("7,\n")))
    assert report.score == pytest.approx(2 / 3)
    assert "no row for 1 id (7)" in report.warnings[0]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (LAYOUTS["wide"].removesuffix("7,0,0,0\n"), "no row for 1 id"),
        (LAYOUTS["spaces"].removesuffix("7\n"), "no row for 1 id"),
        (LAYOUTS["spaces"] + "7,1\n", "id 7 is also on line"),
        (LAYOUTS["long"] + "8,1\n", r"1 id from outside the test set, which has 3 rows \(such as 8\)"),
        (LAYOUTS["wide"].replace("7,0,0", "7,-2.5,0"), "value -2.5 is not from 0 to 1"),
        (LAYOUTS["wide"].replace("7,0,0,0", "7,0,0"), "a cell is empty"),
        (LAYOUTS["long"].replace("treatment", "Zyxorin"), "line 2: label <7 characters of text> is unknown"),
        ("Id,Treatment,Case Report\n7,0,0\n", r"no column for 1 label \(Heart, lung\)"),
        ("Id,topic,x\n7,1x,y\n", "no column for 3 labels"),
        ("Id,labels,Predicted\n7,1,2\n", r"more than one column .*\(labels, predicted\)"),
        ("Id,labels,y_pred\n7,1,2\n", "more than one column"),
        ("Id,labels,1,2,3\n7,1,0,0,1\n", "a column for each label"),
        ("Id,1,2,3,Treatment\n7,1,0,0,1\n", "two columns stand for Treatment"),
        ("labels\n1\n", "no id column"),
    ],
)
def test_refusals_name_the_cause(load, write, content, said):
    with pytest.raises(InputError, match=said):
        evaluate(load(), write("run.csv", content))


def test_flags_in_one_cell_are_not_taken_for_labels_0_and_1():
    gold = MultilabelGold(
        MultilabelTask("t", "multilabel", "t", dict(enumerate("abc")), metric="micro_f1"), ["0"], [[0, 1]]
    )
    for flags in ([0, 1, 0], "[0 1 0]"):
        with pytest.raises(InputError, match="a 0 or 1 for every label"):
            evaluate(gold, {0: flags})
    assert evaluate(gold, {0: {"a": 0.9, "b": 0.8, "c": 0.1}}).score == 1


def test_gold_holds_no_probabilities_and_one_part_for_each_id(load):
    with pytest.raises(InputError, match="neither 0 nor 1"):
        load(LAYOUTS["probabilities"])
    with pytest.raises(InputError, match="line 3: only the label may differ from line 2"):
        load("Id,label,Usage\n1,1,Public\n1,2,Private\n")


def test_thousands_of_labels_are_ordinary(write, scorer, tmp_path):
    labels, rows = 6000, 2000
    write("labels.csv", "label,name\n" + "".join(f"{label},C{label}\n" for label in range(labels)))
    task = write("task.toml", 'name = "codes"\nkind = "multilabel"\nlabels = "labels.csv"\n')
    gold = write("gold.csv", "Id,labels\n" + "".join(f"{row},C{row};C{row + 4000}\n" for row in range(rows)))
    run = write("run.csv", "Id,labels\n" + "".join(f"{row},C{row};C{row + 2000}\n" for row in range(rows)))
    tracemalloc.start()
    files = ["--gold", gold, "--predictions", run, "--output", tmp_path / "out.json"]
    result = scorer("evaluate", "--task", task, *files, "--max_mb", 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    report = json.loads((tmp_path / "out.json").read_text())
    assert (report["score"], len(report["per_class"])) == (0.5, labels)
    assert len(result.stdout.splitlines()) < 150
    assert peak < 2 * labels * rows
