"""Ordinary files that are easy to misread, or to refuse for the wrong reason.

The files in cases/ are synthetic.
"""

import json
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from scorer import InputError, evaluate, load_gold
from scorer.kinds.labels.rows import read_examples
from scorer.kinds.spans.span import Span
from scorer.kinds.spans.submission import span_records
from scorer.reading.files import Source
from scorer.tasks.task_files import load_task
from tests.archives import zipped
from tests.scorer.conftest import GOLD
from tests.scorer.test_span_inputs import refusal

CASES = Path(__file__).with_name("cases")
TRIAGE = CASES / "private-split-column" / "task.toml"


@pytest.fixture
def table(write):
    return lambda text, task=TRIAGE, **options: load_gold(write("gold.csv", text), task=task, **options)


def converted(folder, task=None, **options):
    task = task or folder / "task.toml"
    return load_gold(
        folder / "data", task=task, raw_text_dir=folder / "raw_text", tokenizer="plain", **options
    )


def test_gold_that_numbers_its_labels_otherwise_than_the_task_is_refused(scorer, tmp_path):
    for split in ("train", "dev"):
        scorer("convert", "--input", CASES / "label-number-name-clash" / split, "--output", tmp_path / split)
    error = refusal(lambda: converted(tmp_path / "dev", tmp_path / "train" / "task.toml"))
    assert 'the gold says "Category 2: Drug", but the task says Drug is 1' in error


def test_gold_whose_names_the_task_does_not_know_gets_a_warning(notes):
    task = notes.write(
        "task.toml",
        'name = "t"\nkind = "spans"\nmetric = "medexact"\nlabels = {1 = "x", 3 = "x3", 5 = "x5", 7 = "x7"}',
    )
    with pytest.raises(InputError, match="the task says x is 1"):
        notes.load(task=task)
    task.write_text(task.read_text().replace('"x"', '"x1"'))
    assert any("5 gold spans read by a number" in warning for warning in notes.load(task=task).warnings)


def test_parts_under_another_heading_are_used():
    gold = load_gold(CASES / "private-split-column" / "solution.csv", task=TRIAGE)
    assert gold.usage.tolist() == ["Public", "Public", "Private", "Private"]
    assert "the split column" in gold.warnings[0]


@pytest.mark.parametrize(
    ("column", "cells", "warned"),
    [
        ("is_private", ("0", "1"), True),
        ("split", ("public_test", "private_test"), True),
        ("split", ("test", "test"), False),
        ("insurer", ("public", "private"), False),
    ],
)
def test_a_column_that_may_mark_private_rows_gets_a_warning(table, column, cells, warned):
    gold = table(f"Id,label,{column}\n0,0,{cells[0]}\n1,1,{cells[1]}\n")
    assert set(gold.usage) == {"Public"}
    assert [f"the {column} column" in warning for warning in gold.warnings] == [True] * warned


def test_a_quote_that_swallows_rows_is_named(table):
    case = CASES / "tsv-quote-swallows-rows" / "gold.tsv"
    assert "line 2: a quoted cell holds lines shaped like rows" in refusal(
        lambda: load_gold(case, task=TRIAGE)
    )
    assert "lines shaped like rows" in table(case.read_text().replace("\t", ",")).warnings[0]
    assert table('Id\ttext\tlabel\n0\t"two\nlines"\t1\n').warnings == []
    assert "does not end" in refusal(lambda: table('Id,label,text\n0,1,ok\n1,0,"it burns'))
    assert "does not end" in refusal(lambda: table('Id,label,text\n0,1,"it burns\n1,0,a "tight" chest\n'))


@pytest.mark.parametrize("name", ["train.csv", "train.tsv"])
def test_quotes_inside_a_cell_are_text(name):
    examples = read_examples(CASES / "inner-quotes-refused" / name, load_task(TRIAGE), labelled=True)
    assert (examples.labels, examples.texts[1::2]) == ([1, 0, 1, 0], ["mild cough", "sore knee"])


def test_types_that_differ_in_case_are_one_label(scorer, tmp_path):
    source = CASES / "convert-types-differ-in-case" / "brat"
    assert "Drug = drug" in scorer("convert", "--input", source, "--output", tmp_path / "t").stderr
    gold = converted(tmp_path / "t")
    assert (gold.task.labels, gold.documents["a"].markup.spans) == (
        {1: "Drug"},
        [Span(5, 12, 1), Span(17, 24, 1)],
    )


def test_a_brat_span_over_a_line_break(scorer, tmp_path):
    scorer("convert", "--input", CASES / "brat-span-over-newline" / "brat", "--output", tmp_path / "t")
    assert converted(tmp_path / "t").documents["a"].markup.spans == [Span(6, 25, 1)]


@pytest.mark.parametrize("split", [None, "val.txt"])
def test_an_id_that_lost_its_underscores_is_recognised(split):
    case = CASES / "ids-without-underscores"
    gold = converted(case, "medexact", split_file=split and case / split)
    assert "did you mean 7_70_700?" in refusal(lambda: evaluate(gold, case / "run.json"))


def test_inclusive_ends_are_named(scorer):
    case = CASES / "inclusive-end-hint"
    said = scorer("validate", "--input", case / "raw_text", "--predictions", case / "run.json").stderr
    assert "the ends look inclusive" in said
    assert "bytes" not in said


@pytest.mark.parametrize("column", ["class", "gold", "y_true"])
def test_a_dump_of_results_is_not_its_own_gold(table, write, column):
    dump = f"Id,{column},Predicted\n0,0,1\n1,1,1\n"
    assert f"the columns {column} and Predicted" in refusal(lambda: table(dump))
    task = write("task.toml", f'{TRIAGE.read_text()}label_column = "{column}"')
    assert evaluate(table(dump, task), write("run.csv", dump)).to_dict()["accuracy"] == 0.5


def test_kaggles_solution_is_still_gold(table):
    assert table("Id,category,Predicted,Usage\n0,Heart,1,Public\n1,Lung,0,Private\n").warnings == []
    assert table("Id,class,Predicted\n0,urgent,1\n1,routine,0\n").warnings == []
    assert "the columns mine and Predicted" in table("Id,mine,Predicted\n0,0,1\n1,1,1\n").warnings[0]


def test_a_name_that_begins_like_a_numbered_category(notes):
    task = notes.write(
        "task.toml",
        'name = "t"\nkind = "spans"\nmetric = "medexact"\nlabels = {1 = "Category 2 ulcer", 2 = "Other"}',
    )
    span = {"start_offset": 0, "end_offset": 7, "category": 1}
    notes.write("one.json", {"discharge_summary_id": "1_10_1", "annotations": [span]})
    gold = load_gold(
        notes.root / "one.json", task=task, raw_text_dir=notes.root / "raw_text", tokenizer="plain"
    )
    predictions = [{"file_name": "1_10_1", "predictions": [span | {"category": "Category 2 ulcer"}]}]
    assert evaluate(gold, predictions).score == 1.0


def upload(gold, records):
    return gold.inputs.read(Source("run.json", json.dumps(records).encode()), strict=True)


def test_a_mistyped_id_is_refused_as_an_upload_and_named_offline(notes):
    gold = notes.load(split_file=notes.write("split.txt", "\n".join(GOLD)))
    mistyped = span_records({"1_10_1": GOLD["1_10_1"], "2_20_3": GOLD["2_20_2"]})
    assert "(2_20_3): no such document; did you mean 2_20_2?" in refusal(lambda: upload(gold, mistyped))
    others = span_records({f"9_90_{number}": [] for number in range(30)})
    assert "31 documents outside the split: 2_20_3" in refusal(lambda: upload(gold, others + mistyped))
    report = evaluate(gold, mistyped)
    assert report.score == evaluate(gold, mistyped[:1]).score
    assert [warning[-8:] for warning in report.warnings] == ["(2_20_2)", "(2_20_3)"]
    assert upload(gold, span_records(GOLD) + others).documents.keys() == GOLD.keys()
    assert [*upload(gold, mistyped[:1]).documents] == ["1_10_1"]


@pytest.mark.parametrize("content", [{}, [{}]])
def test_an_empty_object_is_refused_as_an_upload_and_scores_offline(notes, content):
    gold = notes.load()
    assert "no predictions" in refusal(lambda: upload(gold, content))
    assert evaluate(gold, notes.write("run.json", content)).score == 0


def test_a_category_whose_number_and_name_disagree(notes):
    records = span_records(GOLD)
    records[0]["predictions"][0]["category"] = "Category 5: Defining problem"
    assert "the task says Defining problem is 3" in refusal(lambda: upload(notes.load(), records))
    report = evaluate(notes.load(), records)
    assert (report.score, len(report.warnings)) == (1.0, 1)


def test_another_splits_file_gets_one_line(notes):
    records = span_records({f"1_10_{number}": [] for number in range(2, 40)})
    (line,) = refusal(lambda: evaluate(notes.load(), records)).splitlines()
    assert "none of its 38 documents belongs here" in line
    assert "ids look like 1_10_1" in line
    assert "did you mean" not in line


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_tensors_are_numbers(notes, table, library):
    wrap = np.array if library == "numpy" else pytest.importorskip("torch").tensor
    records = span_records(GOLD)
    for record in records:
        record["predictions"] = [{key: wrap(span[key]) for key in span} for span in record["predictions"]]
    assert evaluate(notes.load(), records).score == 1.0
    gold = table("label\n1\n0\n")
    assert evaluate(gold, {0: wrap(1), "1": wrap([0.0])}).score == 1.0
    assert "label true is unknown" in refusal(lambda: evaluate(gold, {0: wrap(True), 1: wrap([0, 1])}))


@pytest.mark.parametrize("name", ["submission", "run.v2"])
def test_the_zip_that_pandas_writes(table, write, name):
    path = write(f"{name}.zip", zipped({name: ",Id,Predicted\n0,0,1\n1,1,0\n"}))
    assert evaluate(table("label\n1\n0\n"), path).score == 1.0


def test_predictions_given_twice_are_a_usage_error(notes, scorer):
    twice = ["--predictions", notes.submission()] * 2
    assert "--predictions takes one value" in scorer("evaluate", *notes.options, *twice, status=2).stderr


def test_a_label_of_combining_marks_is_refused(table):
    label = "a" + "\u0301\u0323" * 40_000
    assert "combining marks" in refusal(lambda: evaluate(table("label\n1\n"), {0: label}))


def test_a_huge_group_cell_costs_memory_in_proportion(table):
    text = "label,group_site\n1," + "x" * 30_000 + "\n" + "0,a\n" * 2000
    tracemalloc.start()
    gold = table(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000
    assert "limit of 200 characters" in gold.warnings[0]


def test_a_group_is_one_however_its_accents_are_stored(table):
    groups = table("label,group_site\n1,Mu\u0308nster\n0,M\xfcnster\n").groups["site"]
    assert {name: rows.sum() for name, rows in groups.items()} == {"M\xfcnster": 2}


def test_ids_of_nineteen_digits_stay_exact(table, write):
    task = write("task.toml", f'{TRIAGE.read_text()}id_column = "tweet id"')
    first, second = 1234567890123456788, 1234567890123456789
    gold = table(f"Id,tweet_id,label\n0,{first},0\n1,{second},1\n", task)
    assert gold.ids == [str(first), str(second)]
    assert evaluate(gold, {np.int64(second): 1, first: 0}).score == 1.0
    for header in ("Id,Predicted", "tweet_id,label"):
        report = evaluate(gold, write("run.csv", f"{header}\n{second}.0,1\n0{first},0\n"))
        assert (report.score, report.predictions.warnings) == (1.0, [])
    assert "has rounded this id" in refusal(lambda: table("tweet_id,label\n1.23457E+18,0\n", task))
    assert "no id column" in refusal(lambda: table("label\n0\n", task))


def test_arabic_names_do_not_stop_a_cp1252_console(write):
    task = write("task.toml", 'name = "t"\nkind = "labels"\nlabels = {0 = "قلب", 1 = "رئة"}')
    files = [
        "--gold",
        write("gold.csv", "label\n0\n1\n"),
        "--predictions",
        write("a.csv", "Id,label\n0,0\n1,1"),
    ]
    command = [sys.executable, "-m", "scorer", "evaluate", "--task", task, *files]
    result = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert (result.returncode, b"Score: 1.0000" in result.stdout) == (0, True)
