import json
import shutil
import stat

import pytest

from scorer import evaluate, load_gold
from scorer.kinds.spans.errors import span_errors
from scorer.kinds.spans.span import Span
from scorer.kinds.spans.submission import span_records
from scorer.kinds.spans.viewer import stretches
from scorer.results.audit.differences import reading_grade
from tests.scorer.conftest import GOLD, NOTES


def test_each_gold_span_has_one_outcome(notes):
    gold = notes.load()
    halves, shifted, other_category = [(41, 46, 3), (47, 51, 3)], (8, 28, 5), (22, 43, 3)
    spans = {"1_10_1": [(1, 8, 5), shifted, *halves], "2_20_2": [other_category]}
    errors = span_errors(gold, evaluate(gold, span_records(spans)).predictions)
    assert errors.outcomes == {1: {"missed": 1}, 3: {"near": 1}, 5: {"exact": 1, "near": 1}, 7: {"missed": 1}}
    assert errors.boundaries == {"Right: ends too early": 2, "Left: starts too early": 1}


def test_the_viewer_keeps_the_whole_note():
    cut = list(stretches("ab cd ef gh", [Span(0, 5, 1), Span(9, 11, 1)], [Span(3, 8, 1), Span(9, 11, 2)]))
    assert [(part.text, part.verdict, part.ending) for part in cut] == [
        ("ab ", "gold", []),
        ("cd", "agree", ["G1"]),
        (" ef", "predicted", ["P1"]),
        (" ", "", []),
        ("gh", "differ", ["G1", "P2"]),
    ]


@pytest.mark.parametrize("spans", [GOLD, {}, {"1_10_1": [(0, 11, 5)]}])
def test_a_report_holds_note_text_only_on_request(notes, scorer, spans):
    page = notes.root / "report.html"
    command = ["report", *notes.options, "--predictions", notes.submission(spans), "--output", page]
    scorer(*command)
    assert "Gold span lengths" in page.read_text()
    assert "Zyxorin" not in page.read_text()
    scorer(*command, "--show-notes")
    assert "Zyxorin" in page.read_text()
    assert stat.S_IMODE(page.stat().st_mode) == 0o600


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_reports_in_a_browser_fetch_nothing_and_keep_text_as_text(notes, scorer):
    from playwright.sync_api import sync_playwright

    hostile = "<img src=x onerror=alert(1)> & <b>pain</b>"
    notes.annotate("2_20_2", [(0, 8, 3)], hostile)
    spans, labels = notes.root / "spans.html", notes.root / "labels.html"
    scorer("report", *notes.options, "--predictions", notes.submission({}), "--output", spans, "--show_notes")
    gold = notes.write("gold.csv", "label,group\n" + "".join(f"{label},<b>x</b>\n" for label in range(82)))
    run = notes.write(
        "run.csv", "Id,Predicted,Confidence\n" + "".join(f"{row},{row // 2},0.7\n" for row in range(82))
    )
    scorer("report", "--task", "abjadmed", "--gold", gold, "--predictions", run, "--output", labels)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(spans.as_uri())
        assert page.locator(".note").last.text_content().replace("G3", "") == hostile
        page.goto(labels.as_uri())
        assert page.get_by_role("rowheader", name="<b>x</b>").count() == 1
        assert page.locator("svg[aria-label='Confusion matrix'] g rect").count() == 82
        assert (
            page.locator(".figures div", has_text="ECE").locator("dd").inner_text() == f"{0.7 - 1 / 82:.4f}"
        )
    assert requested == [spans.as_uri(), labels.as_uri()]


def audit(scorer, tmp_path, *options):
    printed = scorer("audit", *options, "--output", tmp_path / "audit.json").output
    assert "Zyxorin" not in printed + (tmp_path / "audit.json").read_text()
    return json.loads((tmp_path / "audit.json").read_text())


def test_the_audit_of_spans(notes, scorer, tmp_path):
    notes.annotate("3_30_3", [(0, 11, 5), (8, 19, 5), (12, 28, 3), (60, 99, 3)], NOTES["1_10_1"])
    notes.annotate("4_40_4", [], 'A "b" ' + "word " * 20 + "5''")
    notes.write("train/2_21_9.txt", NOTES["1_10_1"].upper())
    found = audit(scorer, tmp_path, *notes.options, "--against", notes.root / "train")
    assert [row["count"] for row in found["labels"]] == [1, 0, 3, 0, 4, 0, 1, 0, 0]
    assert found["groups"][0] == {
        "dimension": "sex",
        "group": "Female",
        "items": 1,
        "patients": 1,
        "small": True,
    }
    assert found["overlapping_spans"] == [{"id": "3_30_3", "overlaps": 2, "across_categories": 1}]
    assert found["faulty_spans"] == [{"id": "3_30_3", "bad_offsets": 1, "no_content": 0}]
    assert [row["id"] for row in found["poor_token_coverage"]] == ["4_40_4"]
    assert found["conflicting_texts"] == [{"ids": ["1_10_1", "3_30_3"], "different_answers": 2}]
    shared = {row["shared"]: row["ids"] for row in found["shared_between_splits"]}
    assert shared == {"text": ["1_10_1", "3_30_3"], "patient": ["2_20_2"]}


def test_the_audit_finds_a_group_with_longer_texts_and_a_leak_between_parts(write, scorer, tmp_path):
    rows = "".join(
        f"{row},1,{'ab'[row % 2]},{'Private' if row == 39 else 'Public'},{row % 39}\n" for row in range(40)
    )
    gold = write("gold.csv", "Id,label,group_site,Usage,patient_id\n" + rows)
    texts = write(
        "test.csv",
        "Id,text\n" + "".join(f"{row},{row}{' Zyxorin' * (2 + 9 * (row % 2))}\n" for row in range(40)),
    )
    found = audit(scorer, tmp_path, "--task", "abstracts", "--gold", gold, "--input", texts)
    strongest = found["group_differences"][0]
    assert (strongest["measure"], strongest["mean"], strongest["mean_of_rest"]) == ("words", 3, 12)
    assert strongest["holm_p"] < 0.001
    assert [(row["shared"], row["ids"]) for row in found["shared_between_splits"]] == [("patient", ["39"])]


def test_the_audit_finds_the_abstracts_that_are_also_in_train(shared, scorer, tmp_path):
    folder = shared / "data" / "abstracts"
    options = ["--task", "abstracts", "--gold", folder / "test.csv", "--against", folder / "train.csv"]
    assert audit(scorer, tmp_path, *options)["shared_between_splits"][0]["items"] == 22


def test_reading_grade_by_hand():
    assert reading_grade("The cat sat. A patient came.") == pytest.approx(0.39 * 3 + 11.8 * 7 / 6 - 15.59)


BRAT_TEXT = "Fever today.\nGave 5 µg of iron, then zinc."
BRAT = "T1\tSign 0 5\tFever\nE1\tSign:T1\nT2\tDrug {0} {1};{2} {3}\t5 µg iron\n#1\tAnnotatorNotes T1\tsure\n"


@pytest.mark.parametrize(
    ("text", "shift"),
    [
        (BRAT_TEXT, 0),
        (BRAT_TEXT.replace("\n", "\r\n"), 1),
        (BRAT_TEXT.replace("\n", "\r\n"), 0),
        ("\ufeff" + BRAT_TEXT, 0),
    ],
)
def test_brat_offsets_select_the_same_words_however_the_text_was_saved(write, scorer, tmp_path, text, shift):
    write("brat/a.txt", text)
    write("brat/a.ann", BRAT.format(*(offset + shift for offset in (18, 22, 26, 30))).replace("\n", "\r\n"))
    task = tmp_path / "my-task"
    assert "1 code, 1 event" in scorer("convert", "--input", tmp_path / "brat", "--output", task).stderr
    gold = load_gold(
        task / "data", task=task / "task.toml", raw_text_dir=task / "raw_text", tokenizer="plain"
    )
    assert (gold.task.name, gold.task.labels) == ("my-task", {1: "Drug", 2: "Sign"})
    assert gold.headline == "micro_f1"
    note = gold.documents["a"]
    marked = {(x.category, *(note.text[start:end] for start, end in x.fragments)) for x in note.markup.spans}
    assert marked == {(2, "Fever"), (1, "5 µg", "iron")}
    assert (
        "already exists" in scorer("convert", "--input", tmp_path / "brat", "--output", task, status=1).stderr
    )


def test_brat_offsets_that_miss_their_text_are_refused(write, scorer, tmp_path):
    write("brat/a.txt", BRAT_TEXT)
    write("brat/a.ann", BRAT.format(17, 21, 25, 29) + "T3 Sign 0 5 Fever\n")
    said = scorer("convert", "--input", tmp_path / "brat", "--output", tmp_path / "task", status=1).stderr
    assert "line 3: the offsets do not select" in said
    assert "line 5: expected an id such as T1" in said
    assert not (tmp_path / "task").exists()


def test_the_audit_leaves_ignored_rows_out(scorer, write, tmp_path):
    gold = write("gold.csv", "label,Usage,group\n1,Public,a\n1,Ignored,a\n2,Ignored,a\n2,Public,b\n")
    scorer("audit", "--task", "abstracts", "--gold", gold, "--output", tmp_path / "audit.json")
    findings = json.loads((tmp_path / "audit.json").read_text())
    assert [row["patients"] for row in findings["groups"]] == [1, 1]
    assert [row["count"] for row in findings["labels"]] == [1, 1, 0, 0, 0]
