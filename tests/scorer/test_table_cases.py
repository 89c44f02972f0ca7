"""Tables with codes, other columns or wrong ids. The files in cases/ are synthetic."""

from pathlib import Path

import numpy as np
import pytest

from scorer import evaluate, load_gold
from scorer.kinds.registry import KINDS
from scorer.tasks.task_files import load_task
from tests.archives import zipped
from tests.scorer.test_span_inputs import refusal

CASES = Path(__file__).with_name("cases")
TABLE_KINDS = pytest.mark.parametrize("kind", ["labels", "multilabel"])
THIRD = "multilabel-third-column"


def scored(case, run="run.csv", gold="gold.csv"):
    folder = CASES / case
    return evaluate(load_gold(folder / gold, task=folder / "task.toml"), folder / run)


@pytest.fixture
def load(write):
    def gold_of(text, kind, labels='["neoplasms", "other"]', keys=""):
        task = write("task.toml", f'name = "t"\nkind = "{kind}"\nlabels = {labels}\n{keys}')
        return load_gold(write("gold.csv", text), task=task)

    return gold_of


@pytest.mark.parametrize(
    "files",
    [
        ["icd-codes-as-names"],
        ["prediction-column-name"],
        ["numpy2-list-cells"],
        [THIRD, "perfect.csv"],
        [THIRD, "perfect.csv", "gold_score.csv"],
        [THIRD, "list_score.csv"],
    ],
)
def test_perfect_answers_score_one(files):
    report = scored(*files)
    assert (report.score, report.warnings) == (1, [])


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (["icd-wrong-code-credited"], "line 2: label 389 is unknown; did you mean 0389?"),
        (["long-table-confidence"], "the column confidence may say whether each row's label applies"),
        ([THIRD, "perfect.csv", "gold_present.csv"], "the column present may say whether"),
        ([THIRD, "ragged.csv"], "the column label2 holds labels too"),
        (["parquet-file", "run.parquet"], "this is a Parquet file"),
        (["parquet-file", "gold.csv", "run.parquet"], "this is a Parquet file"),
        (["multilabel-no-header"], "the header line is missing"),
    ],
)
def test_the_cause_is_named(files, said):
    assert said in refusal(lambda: scored(*files))


def test_following_the_advice_for_a_long_table_scores_one(write):
    for case, name, column in [
        ("long-table-confidence", "run", "Confidence"),
        (THIRD, "gold_present", "present"),
    ]:
        mended = write(
            "mended.csv", (CASES / case / f"{name}.csv").read_text().replace(column, "probability")
        )
        assert scored(case, mended).score == 1


@pytest.mark.parametrize(
    ("run", "said"),
    [
        ("Id,label,logit\n1,1,2.5\n1,2,-3\n2,2,4\n", "the column logit may say"),
        ("Id,label,status\n1,1,present\n1,2,absent\n2,2,present\n", "the column status may say"),
        ("Id,label,score\n1,1,0.4\n2,2,0.9\n", "the column score may say"),
        ("Id,label,score\n1,1,2.3\n2,2,-4\n", "the column score may say"),
        ("Id,label,probability\n1,1,\n2,2,0.9\n", "a cell is empty"),
        ("Id,label,present\n1,1,no\n2,2,yes\n", "the column present may say"),
        ("Id,label,second\n1,1,other\n2,2,NA\n", "the column second holds labels too"),
        ('Id,labels,p\n1,1;2,"[0.9, 0.1]"\n2,2,[0.8]\n', "the column p may say"),
        ("Id,labels,code2\n1,1,2\n2,2,\n", "the column code2 holds labels too"),
        ("Id,labels,\n1,1,2\n2,2,\n", "the column without a name holds labels too"),
    ],
)
def test_any_column_that_could_change_the_answers_is_refused(load, write, run, said):
    gold = load("Id,labels\n1,1\n2,2\n", "multilabel")
    assert said in refusal(lambda: evaluate(gold, write("run.csv", run)))


def test_columns_that_cannot_change_the_answers_are_ignored(load):
    long = ",Id,label,year,text\n0,1,1,2020,a\n1,1,2,2020,a\n2,2,2,2021,b\n"
    assert load(long, "multilabel").labels == [[1, 2], [2]]
    assert load("Id,labels,fold\n1,1,2\n2,2,1\n", "multilabel").labels == [[1], [2]]
    assert load("Id,label,name\n1,1,neoplasms\n1,2,other\n", "multilabel").labels == [[1, 2]]
    earlier = "Id,labels,labels_2020\n1,1,2\n2,2,1\n"
    assert "label_column" in refusal(lambda: load(earlier, "multilabel"))
    assert load(earlier, "multilabel", keys='label_column = "labels"').labels == [[1], [2]]


def test_probabilities_are_cut_although_no_id_repeats(load):
    table, keys = "Id,label,probability\n1,1,1\n2,2,0\n", 'label_column = "label"'
    assert load(table, "multilabel", keys=keys).labels == [[1], []]
    assert "name it probability" in refusal(
        lambda: load(table.replace("probability", "value"), "multilabel", keys=keys)
    )


def test_two_columns_of_single_labels_that_differ_are_refused(load, write):
    assert "label_column" in refusal(lambda: load("Id,label,target\n1,1,2\n2,2,2\n", "labels"))
    gold = load("Id,label,category\n1,1,neoplasms\n2,2,other\n", "labels")
    assert "keep one" in refusal(
        lambda: evaluate(gold, write("run.csv", "Id,Predicted,prediction\n1,1,2\n2,2,2"))
    )


@TABLE_KINDS
def test_codes_are_matched_as_written(load, kind):
    names = ["428", "428.0", "008", "8", "V01.0"]
    gold = load("Id,label\n" + "".join(f"{row},{name}\n" for row, name in enumerate(names)), kind, names)
    assert gold.task.labels == {1: "428.0", 2: "008", 3: "V01.0", 8: "8", 428: "428"}
    assert evaluate(gold, {0: np.int64(428), 1: 428.0, 2: " 008", 3: 8, 4: "v01.0"}).score == 1
    assert evaluate(gold, dict(enumerate(["428.0", "428", "8", "008", "428"]))).score == 0
    for wrong in ("1", 2, "08", "428.00", "001.0"):
        assert "is unknown" in refusal(lambda: evaluate(gold, dict.fromkeys(range(5), wrong)))  # noqa: B023


@TABLE_KINDS
def test_a_code_is_no_id_and_a_class_named_1_is_no_code(load, kind):
    gold = load("Id,label\n1,1\n2,2\n", kind)
    assert evaluate(gold, {1: "01", 2: "02"}).score == 1
    assert "label 001.0 is unknown" in refusal(lambda: evaluate(gold, {1: "001.0", 2: 2}))
    assert evaluate(load("Id,label\n1,0\n2,1\n", kind, ["0", "1"]), {1: "0.0", 2: 1.0}).score == 1


def test_kaggles_files_hold_codes_by_name(load):
    gold = load("Id,label\n1,008\n2,428.0\n", "labels", ["008", "428.0"])
    assert KINDS["labels"].kaggle_files(gold)[0] == "Id,Predicted,Usage\n1,008,Public\n2,428.0,Public\n"


def test_a_list_of_names_is_checked(write):
    for labels, said in [
        ("[1, 2]", "a list of names in quotes"),
        ('["a", "A"]', "already taken"),
        ("[]", "no labels"),
    ]:
        task = write("task.toml", f'name = "t"\nkind = "labels"\nlabels = {labels}')
        assert said in refusal(lambda: load_task(task))  # noqa: B023


@TABLE_KINDS
def test_the_prediction_column(load, write, kind):
    gold = load("Id,label\n1,1\n2,2\n", kind)
    assert evaluate(gold, write("run.csv", ",Id,mine\n0,1,1\n1,2,2\n")).score == 1
    gold = load("Id,label\n1,1\n2,2\n", kind, keys='prediction_column = "mine"')
    assert evaluate(gold, write("run.csv", "Id,label,mine\n1,1,2\n2,2,1\n")).score == 0


@TABLE_KINDS
@pytest.mark.parametrize(
    ("ids", "said"),
    [
        (range(100, 160), "another split"),
        (range(500, 540), "another split"),
        ([*range(100, 139), 1399], "id 1399 is not in the test set, which has 40 rows; did you mean 139?"),
        ([*range(102, 140), "1O1", "100x"], "did you mean 101?"),
        ([f"doc_{row}" for row in range(100, 140)], "from outside the test set"),
        (range(101, 141), "subtract 1 from each"),
    ],
)
def test_wrong_ids_get_advice_that_does_no_harm(load, kind, write, ids, said):
    gold = load("Id,label\n" + "".join(f"{row},1\n" for row in range(100, 140)), kind)
    message = refusal(
        lambda: evaluate(gold, write("run.csv", "Id,label\n" + "".join(f"{x},1\n" for x in ids)))
    )
    assert said in message and "remove" not in message


@TABLE_KINDS
def test_the_nearest_label_is_named(load, kind):
    gold = load("Id,label\n1,1\n", kind)
    assert refusal(lambda: evaluate(gold, {1: "neoplasm"})).endswith("did you mean neoplasms?")


def test_a_file_without_any_label_gets_a_warning(load, write):
    report = evaluate(load("Id,label\n1,1\n2,2\n", "multilabel"), write("run.csv", "Id,labels\n1,\n2,\n"))
    assert report.warnings == ["No labels in any of 2 rows: all gold labels count as misses"]


@TABLE_KINDS
@pytest.mark.parametrize(
    "text",
    [
        "p1,neoplasms\np2,other\n",
        "pair_id,gold\np1,neoplasms\np2,other\n",
        '{"p1": "neoplasms", "p2": 2}',
        '{"p1": {"Type": "Single", "Gold": "neoplasms"}, "p2": {"Type": "Single", "Gold": "other"}}',
        '{"pair_id": "p1", "gold": 1}\n{"pair_id": "p2", "gold": 2}',
    ],
)
def test_a_tasks_own_formats(load, write, kind, text):
    keys = 'id_column = "pair_id"\nlabel_column = "gold"\ncolumns = ["pair_id", "gold"]'
    gold = load(text, kind, keys=keys)
    assert gold.labels_by_item() == [[1], [2]]
    runs = [
        "p2\t2\np1\t2\n",
        "Id,Predicted\np1,2\np2,2\n",
        '{"p1": "other", "p2": "other"}',
        zipped({"results.json": '{"p1": {"Prediction": "other"}, "p2": {"Prediction": "other"}}'}),
    ]
    for run in runs:
        report = evaluate(gold, write("run", run))
        assert ([each.predicted for each in report.scores.classes], report.warnings) == ([0, 2], [])


def test_json_keeps_codes_as_text_and_repeats_no_id(load, write):
    gold = load('{"1": [428.10, 8], "2": []}', "multilabel", ["428.1", "428.10", "8"])
    assert gold.labels == [[2, 8], []]
    assert "the key 1 twice" in refusal(lambda: evaluate(gold, write("run", '{"1": [], "1": [8], "2": []}')))
    assert "row 2: label 9 is unknown" in refusal(lambda: evaluate(gold, write("run", '{"1": [], "2": [9]}')))


def test_a_table_without_a_header_may_have_only_ids_and_labels(load, write):
    keys = 'columns = ["pair_id", "text", "label"]'
    assert 'add id_column = "pair_id"' in refusal(lambda: load("", "labels", keys=keys))
    gold = load("p2,ID,other\np1,text,neoplasms\n", "labels", keys=f'{keys}\nid_column = "pair_id"')
    assert evaluate(gold, write("run", "p1,1\np2,2\n")).score == 1
