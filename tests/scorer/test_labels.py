import gzip
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from scorer import InputError, evaluate, load_gold
from scorer.kinds.labels.calibration import accuracy_by_coverage, expected_calibration_error
from scorer.kinds.labels.gold import LabelGold
from scorer.tasks.task_files import load_task
from tests.archives import zipped

GOLD = "Id,label,Usage,sex\n0,0,Public,F\n1,19,Public,M\n2,19,Private,f\n3,2,Private,M\n4,2,Ignored,F\n"
CLEAN = "Id,Predicted\n0,0\n1,19\n2,0\n3,2\n4,5\n"


@pytest.fixture
def gold(write):
    return load_gold(write("gold.csv", GOLD), task="abjadmed", group_columns=["Sex"])


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5), st.booleans()), min_size=1, max_size=30))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_figure_agrees_with_scikit_learn(rows):
    truth, answers, member = map(np.array, zip(*rows, strict=True))
    ids = [*map(str, range(len(rows)))]
    gold = LabelGold(
        load_task("abstracts"), ids, truth.tolist(), groups={"g": {"in": member, "out": ~member}}
    )
    report = evaluate(gold, dict(enumerate(answers))).to_dict()
    assert report["accuracy"] == pytest.approx(metrics.accuracy_score(truth, answers))
    assert report["weighted_f1"] == pytest.approx(metrics.f1_score(truth, answers, average="weighted"))
    assert (
        report["score"]
        == report["macro_f1"]
        == pytest.approx(metrics.f1_score(truth, answers, average="macro"))
    )
    ours = [[row[key] for row in report["per_class"]] for key in ("precision", "recall", "f1", "support")]
    np.testing.assert_allclose(ours, metrics.precision_recall_fscore_support(truth, answers))
    assert (
        report["confusion_matrix"]["counts"]
        == metrics.confusion_matrix(truth, answers, labels=range(1, 6)).tolist()
    )
    groups = [
        metrics.f1_score(truth[own], answers[own], average="macro") for own in (member, ~member) if own.any()
    ]
    assert [group["macro_f1"] for group in report["subgroups"]["g"].values()] == pytest.approx(groups)
    assert report["worst_group"]["score"] == pytest.approx(min(groups))


def test_parts_groups_and_ignored_rows(gold, write):
    report = evaluate(gold, write("run.csv", CLEAN)).to_dict()
    assert (report["rows"], report["accuracy"]) == (4, 0.75)
    assert (report["public"]["accuracy"], report["private"]["accuracy"]) == (1.0, 0.5)
    assert report["worst_group"] == {"dimension": "sex", "name": "F", "score": pytest.approx(1 / 3)}


@pytest.mark.parametrize(("truth", "answers", "macro_f1"), [([0, 1], [1, 0], 0.0), ([0, 0], [0, 0], 1.0)])
def test_other_scorers_regressions(truth, answers, macro_f1):
    assert (
        evaluate(LabelGold(load_task("abjadmed"), ["0", "1"], truth), dict(enumerate(answers))).score
        == macro_f1
    )


ORDINARY = {
    "excel": "\ufeff" + CLEAN.replace("\n", "\r\n") + ",\r\n\r\n",
    "old mac": CLEAN.replace("\n", "\r").strip(),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "title": 'Our "best, final run\n\n' + CLEAN,
    "headers": CLEAN.replace("Id,Predicted", " ID , predicted "),
    "pandas": ',Id,text,Predicted\n7,4.0,"a\n\n""b"", c",5.0\n8,3,,2\n9,2,,0\n10,1,,"19"\n11,0,,0\n',
    "names": CLEAN.replace("1,19", '1, "EAR, nose, and throat (ENT)"').replace(
        "3,2", "3,alternative medicine "
    ),
    "savetxt": CLEAN.replace("1,19", "1.000000000000000000e+00,1.900000000000000000e+01"),
    "exponent": CLEAN.replace("3,2", "3,2e+00"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"run/run.CSV": CLEAN, "__MACOSX/._run.csv": "x"}),
}


@pytest.mark.parametrize("form", ORDINARY)
def test_ordinary_submissions_score_as_the_clean_one(gold, write, form):
    clean = evaluate(gold, write("clean.csv", CLEAN)).to_dict()
    assert evaluate(gold, write("run", ORDINARY[form])).to_dict() == clean


def test_the_order_of_gold_rows_changes_nothing(gold, write):
    header, *rows = GOLD.replace("sex", "group_sex").splitlines()
    assert (
        load_gold(write("other.csv", "\n".join([header, *rows[::-1]])), task="abjadmed").digest == gold.digest
    )


def test_gold_without_ids_numbers_its_rows_from_zero(write):
    gold = load_gold(
        write("gold.csv", 'condition_label,medical_abstract\n4,"a\nb"\n\n1,c\n'), task="abstracts"
    )
    assert evaluate(gold, {0: 4, 1: "Neoplasms"}).score == 1.0


def test_padded_ids_keep_their_zeros_and_match_without_them(write):
    gold = load_gold(write("gold.csv", "Id,label\n007,1\n12e3,2\n"), task="abstracts")
    assert gold.ids == ["007", "12e3"]
    assert evaluate(gold, write("run.csv", "Id,Predicted\n12e3,2\n7,1\n")).score == 1.0


REFUSED = [
    (CLEAN.replace("3,2", "3,NaN"), "label NaN is unknown"),
    (CLEAN.replace("3,2", "3,2.5e+00"), "label 2.5e+00 is unknown"),
    (CLEAN.replace("4,5\n", ""), "no row for 1 id (4)"),
    (CLEAN + "1.0,3\n", "line 7: id 1 is also on line 3"),
    (CLEAN + "9,3\n", "1 id from outside the test set"),
    (CLEAN + ",3\n", "line 7: the id is empty"),
    ("Id,Predicted\n1,0\n2,0\n3,0\n4,0\n5,0\n", "ids look shifted by one"),
    (CLEAN.replace("3,2", "3,"), "line 5: the label is empty"),
    (CLEAN.replace("3,2", "3,2.5"), "label 2.5 is unknown"),
    (CLEAN.replace("3,2", "3,Zyxorin"), "is unknown; use 0-81"),
    ("Id,Predicted\n0,1\n1,82\n2,1\n3,3\n4,6\n", "shifted by one: subtract 1 from each"),
    (CLEAN.replace("1,19", "1,Ear, nose"), "line 3: 3 cells under a header of 2"),
    (CLEAN.replace("1,19", '1,"19'), "line 3: a quoted cell does not end"),
    (",Predicted\n0,0\n", "no id column"),
    ("0,Zyxorin\n1,2\n", "no prediction column"),
    ("Id,Predicted,predicted\n0,0,1\n", "two columns are named predicted"),
    ("Id,Predicted\n", "no rows below the header"),
    ("Id,Predicted\n0,é\n".encode("cp1252"), "line 2 is not UTF-8"),
    (zipped({"xl/workbook.xml": ""}), "Excel workbook"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_wrong_submissions_are_refused(gold, write, content, message):
    with pytest.raises(InputError) as caught:
        evaluate(gold, write("run.csv", content))
    assert message in str(caught.value)
    assert "run.csv" in str(caught.value)
    assert "Zyxorin" not in str(caught.value)


def test_an_unknown_usage_is_refused(write):
    with pytest.raises(InputError, match="line 2: Usage must be"):
        load_gold(write("gold.csv", GOLD.replace("0,0,Public", "0,0,Test")), task="abjadmed")


def test_confidence_follows_its_row_and_a_faulty_column_only_warns(gold, write):
    table = "Id;Predicted;Confidence\n4;0;0,5\n3;0;0.4\n2;0;0.3\n1;0;0.2\n0;0;1e-1\n"
    assert evaluate(gold, write("run.csv", table)).predictions.confidence.tolist() == [
        0.1,
        0.2,
        0.3,
        0.4,
        0.5,
    ]
    report = evaluate(gold, write("run.csv", table.replace("0.4", "40")))
    assert report.predictions.confidence is None
    assert "line 3: Confidence" in report.warnings[0]


def test_calibration_by_hand():
    confidence, correct = [0.95, 0.95, 0.6, 0.55, 0.0], [True, False, True, True, False]
    assert expected_calibration_error(confidence, correct) == pytest.approx((2 * 0.45 + 2 * 0.425) / 5)
    assert accuracy_by_coverage(confidence, correct) == [(0.4, 0.5), (0.6, 2 / 3), (0.8, 0.75), (1.0, 0.6)]


def test_a_new_task_needs_only_its_file(write, scorer, tmp_path):
    task = write(
        "task.toml", 'name = "triage"\nkind = "labels"\nmetric = "accuracy"\n[labels]\n-1 = "no"\n7 = "yes"'
    )
    files = ["--gold", write("gold.csv", "label\nyes\nyes\nyes\nno\n"), "--output", tmp_path / "out.json"]
    predictions = write("run.csv", "id,predicted\n0,7\n1,7\n2,7\n3,7\n")
    assert (
        "Accuracy:        0.7500"
        in scorer("evaluate", "--task", task, *files, "--predictions", predictions).stdout
    )
    assert json.loads((tmp_path / "out.json").read_text())["score"] == 0.75


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('kind = "tags"', "kind must be"),
        ('kind = "labels"\nlabel = "x.csv"', "unknown key label"),
        ('kind = "labels"\nlabels = "absent.csv"', "absent.csv: cannot be read"),
        ('kind = "labels"\nlabels = {0 = "a", 1 = "A"}', "already taken"),
        ('kind = "spans"\nlabels = {1 = "a"}\nignored = [1]', "ignored must list"),
        ('kind = "spans"\nlabels = {1 = "a"}\ntokenizer = "x"', "tokenizer must be one of"),
        ("kind = spans", "not valid TOML"),
    ],
)
def test_a_mistake_in_a_task_file_is_named(write, settings, message):
    with pytest.raises(InputError, match=message):
        load_task(write("task.toml", f'name = "t"\n{settings}'))


def test_a_dump_that_holds_the_gold_is_not_scored_on_it(gold, write):
    rows = "0,0,1\n1,19,1\n2,19,1\n3,2,1\n4,2,1\n"
    with pytest.raises(InputError, match="two columns could hold the predictions"):
        evaluate(gold, write("run.csv", "Id,label,predicted_label\n" + rows))
    (warning,) = evaluate(gold, write("run.csv", "Id,label,mine\n" + rows)).warnings
    assert "the label column is read as the predictions" in warning
    plain = evaluate(gold, write("run.csv", "Id,label,Predicted\n" + rows))
    assert (plain.score, plain.warnings) == (0, [])


@pytest.mark.parametrize("text", ["617-555-0199", "MRN:1234567", "HIV-1", "2101-3-4", "6175550199"])
def test_text_that_looks_like_an_id_is_not_repeated_as_a_label_or_offset(text, gold, notes):
    span = dict.fromkeys(("start_offset", "end_offset", "category"), text)
    records = [{"file_name": "1_10_1", "predictions": [span, span | {"start_offset": 0, "end_offset": 1}]}]
    for answers, predictions in ((gold, dict.fromkeys(range(5), text)), (notes.load(), records)):
        with pytest.raises(InputError, match="characters of text") as refusal:
            evaluate(answers, predictions)
        assert text not in str(refusal.value)


@pytest.mark.parametrize("name", ["row_id", ""])
def test_gold_whose_ids_may_have_another_name_gets_a_warning(name, write):
    (warning,) = load_gold(write("gold.csv", f"{name},label\n1,3\n0,1\n"), task="abstracts").warnings
    assert "name it Id" in warning
    assert load_gold(write("gold.csv", f"{name},label\n0,3\n1,1\n"), task="abstracts").warnings == []


def test_a_group_column_of_ids_is_left_out_unless_asked_for(write):
    file = write("gold.csv", "Id,label,group_id\n" + "".join(f"{row},1,{row}\n" for row in range(101)))
    assert "left out" in load_gold(file, task="abstracts").warnings[0]
    with pytest.raises(InputError, match="101 values"):
        load_gold(file, task="abstracts", group_columns=["group_id"])


def test_a_faulty_row_hides_no_other_problem(gold, write):
    with pytest.raises(InputError, match=r"(?s)3 cells.*no row for 1 id.*label 99"):
        evaluate(gold, write("run.csv", "Id,Predicted\n0,0,x\n1,99\n2,0\n3,2\n"))


def test_blank_lines_and_other_encodings(gold, write):
    assert (
        evaluate(gold, write("a.csv", "\n,\n" * 30 + CLEAN)).score
        == evaluate(gold, write("b.csv", CLEAN)).score
    )
    with pytest.raises(InputError, match="UTF-16"):
        evaluate(gold, write("run.csv", CLEAN.encode("utf-16-le")))
    with pytest.raises(InputError, match="line 3 is not UTF-8"):
        evaluate(gold, write("run.csv", b"\xef\xbb\xbfId,Predicted\n0,0\n\xff"))
