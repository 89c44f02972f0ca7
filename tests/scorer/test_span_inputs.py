import gzip
import json
import zipfile

import pytest

from scorer import InputError, evaluate
from scorer.kinds.spans.span import Span
from scorer.kinds.spans.submission import span_records
from tests.archives import zipped
from tests.scorer.conftest import GOLD, NOTES, STATS

RECORDS = span_records({"1_10_1": [(0, 7, 5), (41, 46, 3)], "2_20_2": [(0, 20, 1)]})
CLEAN = json.dumps(RECORDS)


def one_span(**fields):
    return [
        {"file_name": "1_10_1", "predictions": [{"start_offset": 0, "end_offset": 7, "category": 5} | fields]}
    ]


def refusal(action):
    with pytest.raises(InputError) as caught:
        action()
    assert "Zyxorin" not in str(caught.value)
    return str(caught.value)


ORDINARY = {
    "bom and crlf": "\ufeff" + json.dumps(RECORDS, indent=2).replace("\n", "\r\n"),
    "json lines": "\n\n".join(map(json.dumps, RECORDS)),
    "any order": json.dumps(RECORDS[::-1]),
    "numbers as text": CLEAN.replace(": 7,", ': "7",')
    .replace(": 46,", ": 46.0,")
    .replace(": 20,", ': "20.0",'),
    "category strings": CLEAN.replace(": 5}", ': "Category 5: Drug"}').replace(
        ": 3}", ': "DEFINING problem"}'
    ),
    "extra keys": CLEAN.replace('"category"', '"meta": {"text": "[[\\"{"}, "score": NaN, "category"'),
    "id suffixes": CLEAN.replace("1_10_1", "1_10_1.txt").replace("2_20_2", "2_20_2.JSON"),
    "gzip": gzip.compress(CLEAN.encode()),
    "mac zip": zipped(
        {"run/RUN.JSON": CLEAN, "__MACOSX/run/._RUN.JSON": "x", "run/.DS_Store": "x", "README": "x"}
    ),
}


@pytest.mark.parametrize("form", ORDINARY)
def test_ordinary_submissions_score_as_the_clean_one(notes, form):
    gold = notes.load()
    assert evaluate(gold, notes.write("run", ORDINARY[form])).to_dict() == evaluate(gold, RECORDS).to_dict()


def test_ordinary_gold_scores_as_the_clean_one(notes):
    clean = evaluate(notes.load(), RECORDS).to_dict()
    annotations = [
        {"start_offset": str(start), "end_offset": float(end), "category": category, "decision": "x"}
        for start, end, category in reversed(GOLD["1_10_1"])
    ]
    annotations += [
        {"start_offset": 0, "end_offset": 3, "category": name} for name in ("TBD", "Category 10: x")
    ]
    document = [{"discharge_summary_id": "1_10_1__", "annotations": annotations}]
    notes.write("data/1_10_1.json", "\ufeff" + json.dumps(document))
    notes.write("data/._1_10_1.json", b"\0\5\26\7\xff")
    notes.write("raw_text/2_20_2.txt", NOTES["2_20_2"].replace("\n", "\r\n"))
    notes.write(
        "stats.csv", "\ufeffPatients\r\n" + STATS.lower().replace(",", "; ").replace("10;", "10.0;") + ";;\n"
    )
    split = notes.write("split.txt", "\ufeff1_10_1.txt\r\n\r\n 2_20_2.json")
    assert evaluate(notes.load(split_file=split), RECORDS).to_dict() == clean


def test_a_notes_bom_stays_character_zero(notes):
    notes.annotate("1_10_1", [(1, 2, 5)], "\ufeffa b")
    assert notes.load().documents["1_10_1"].markup.refined == [Span(1, 2, 5)]


REFUSED = [
    (one_span(start_offset=-3), "record 1 (1_10_1), span 1: offsets -3 to 7 must not be negative"),
    (one_span(end_offset=71), "past the end of the note (70 characters)"),
    (one_span(start_offset=9), "reversed"),
    (one_span(start_offset=7), "empty span"),
    (one_span(start_offset=0.5), "offsets 0.5 to 7 must be whole numbers"),
    (one_span(start_offset=False), "offsets false to 7 must be whole numbers"),
    (one_span(start_offset="Zyxorin"), "whole numbers"),
    (one_span(end_offset=float("inf")), "whole numbers"),
    (one_span(category=0), "category 0 is unknown; use 1-9"),
    (one_span(category=True), "category true is unknown"),
    (one_span(category="TBD"), "is unknown"),
    (one_span(category="Zyxorin"), "is unknown"),
    (
        [{"file_name": "1_10_1", "predictions": [{"start": 0, "end": 7, "label": 5}]}],
        "(it has start, end, label)",
    ),
    ([{"file_name": "1_10_1", "predictions": [[0, 7, 5], "Zyxorin"]}], "span 2: expected an object"),
    ([{"file_name": "1_10_1"}], "missing predictions"),
    ([{"file_name": "1_10_1", "predictions": None}], "must be a list"),
    ([{"file_name": None, "predictions": []}], "file_name is null"),
    ([*one_span(), {"file_name": "1_10_1.txt", "predictions": []}], "the same file_name as record 1"),
    ([{"file_name": "./1_10_1", "predictions": []}], "no such document; did you mean 1_10_1?"),
    ([{"file_name": "Zyxorin 5 mg", "predictions": []}], "no such document"),
    ({"1_10_1": []}, "missing file_name, predictions"),
    ('[{"file_name": "1_10_1", "predictions": [], "predictions": []}]', "the key predictions twice"),
    ("[{'file_name': 'Zyxorin'}]", "line 1, column 3: not valid JSON"),
    ("[" + "9" * 5000 + "]", "thousands of digits"),
    ('"Zyxorin"', "expected a JSON list"),
    ("", "the file is empty"),
    (CLEAN.encode("utf-16"), "save it as UTF-8"),
    (zipped({"a.md": CLEAN}), "holds no .json"),
    (zipped({"a.json": CLEAN, "b.json": CLEAN}), "holds several submissions"),
    (zipped({"a.json": CLEAN}, zipfile.ZIP_BZIP2), "compression is unusual"),
    (gzip.compress(zipped({"a.json": CLEAN})), "holds another archive"),
    (zipped({"a.json": CLEAN})[:-30], "damaged"),
    (gzip.compress(CLEAN.encode())[:-9], "damaged"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_wrong_submissions_are_refused(notes, content, message):
    error = refusal(lambda: evaluate(notes.load(), notes.write("run.json", content)))
    assert error.startswith(str(notes.root / "run.json"))
    assert message in error


def test_every_problem_is_counted_and_twenty_are_listed(notes):
    spans = [(-start, 5, 3) for start in range(1, 26)]
    error = refusal(lambda: evaluate(notes.load(), span_records({"1_10_1": spans})))
    assert error.count("negative") == 20
    assert error.endswith("... and 5 more (25 problems in all)")


def test_repeats_are_grouped_so_that_every_kind_of_problem_shows(notes):
    records = span_records({"1_10_1": [(0, 5, 0)] * 76 + [(9, 5, 3)], "2_20_2": [(0, 900, 3)]})
    repeated, reversed_, too_long, rest = refusal(lambda: evaluate(notes.load(), records)).splitlines()
    assert repeated.endswith("span 1: category 0 is unknown; use 1-9 or a label's name (76 like this)")
    assert "reversed" in reversed_
    assert "past the end" in too_long
    assert rest.endswith("(78 problems in all)")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "data/copy.json",
            {"discharge_summary_id": "1_10_1_", "annotations": []},
            "gold id 1_10_1 is also in",
        ),
        ("data/3_30_3.json", {"annotations": []}, "no note for document 3_30_3"),
        (
            "data/1_10_1.json",
            {"annotations": [{"start": 0, "decision": "Zyxorin"}]},
            "span 1: a span needs the keys",
        ),
        ("data/1_10_1.json", '{"annotations": [{"decision": "Zyxorin', "not valid JSON"),
        ("raw_text/1_10_1.txt", "", "the note is empty"),
        ("raw_text/1_10_1.txt", b"Zyxorin 5 \xb5g", "save it as UTF-8"),
        ("stats.csv", STATS + "1,10,1,W,ENGL,M\n", "line 4: conflicts with an earlier row"),
        (
            "stats.csv",
            STATS.replace(",10,", ",11,").replace(",20,", ",21,"),
            "no row matches a gold document",
        ),
        ("stats.csv", STATS.replace("GENDER", "SEX"), "no GENDER column"),
        ("split.txt", "9_9_9\n", "matches no gold document"),
    ],
)
def test_wrong_gold_is_refused(notes, name, content, message):
    path = notes.write(name, content)
    assert message in refusal(lambda: notes.load(split_file=path if name == "split.txt" else None))


def test_a_folder_without_gold_is_refused(notes):
    for path in (notes.root / "data").iterdir():
        path.unlink()
    assert "no gold documents" in refusal(notes.load)


@pytest.mark.parametrize(
    ("spans", "warning"),
    [
        ({"1_10_1": GOLD["1_10_1"]}, "No entry for 1 of 2 documents: their spans count as misses"),
        ({}, "No entry for 2 of 2 documents"),
        ({name: [] for name in GOLD}, "all gold spans count as misses"),
        (GOLD | {"2_20_2": [(0, 8, 10), (0, 8, 11)]}, "Ignored 2 spans of category 10 or 11"),
        (GOLD | {"2_20_2": [(0, 20, 1), (9, 15, 3)]}, "the first listed wins the token"),
        (GOLD | {"2_20_2": [(20, 22, 1)]}, "drops 1 span"),
        (GOLD | {"2_20_2": [(1, 7, 1), (23, 27, 1)]}, "40% of the spans cut words"),
    ],
)
def test_warnings_about_a_submission(notes, spans, warning):
    report = evaluate(notes.load(), span_records(spans))
    assert len(report.warnings) == 1
    assert warning in report.predictions.warnings[0]


def test_a_perfect_submission_scores_one_without_warnings(notes):
    report = evaluate(notes.load(), span_records(GOLD))
    assert (report.score, report.warnings) == (1.0, [])


def test_predictions_outside_the_split_are_left_out(notes):
    gold = notes.load(split_file=notes.write("split.txt", "1_10_1"))
    report = evaluate(gold, span_records(GOLD | {"./1_10_1": []}))
    assert report.warnings == ["Left out 2 predicted documents outside the split"]
    assert report.to_dict()["statistics"] == {"gold_files": 1, "prediction_files": 1, "files_with_text": 1}


def test_what_follows_from_gold_is_kept_apart_from_what_participants_see(notes):
    notes.annotate("2_20_2", [(0, 1, 1), (5, 900, 3), (0, 1, 12)], 'A "b" ' + "word " * 20 + "5''")
    notes.write("stats.csv", STATS.split("\n")[0] + "\n1,10,1,Caucasian,en,F\n")
    gold = notes.load()
    warnings = "\n".join(gold.warnings)
    for part in ("1 gold span out of range", "1 gold span ignored", "2_20_2 (", "for 1 document: 2_20_2"):
        assert part in warnings
    assert "'CAUCASIAN' went to Asian" in warnings
    assert "'EN' went to Non-English" in warnings
    assert evaluate(gold, span_records({"1_10_1": [(0, 7, 5)], "2_20_2": []})).predictions.warnings == []


@pytest.mark.parametrize(
    ("in_gold", "predicted", "outcomes"),
    [
        ([(0, 7, 5)], [(0, 7, 5)], [1, 0, 0]),
        ([(41, 51, 3)], [(41, 46, 3), (47, 51, 3)], [0, 2, 1]),
        ([(41, 46, 3), (47, 51, 3)], [(41, 51, 3)], [0, 1, 2]),
        ([(0, 7, 5)], [(0, 7, 5), (0, 7, 3)], [1, 1, 0]),
    ],
)
def test_other_scorers_regressions(notes, in_gold, predicted, outcomes):
    notes.annotate("1_10_1", in_gold)
    notes.annotate("2_20_2", [])
    gold = notes.load()
    counts = evaluate(gold, span_records({"1_10_1": predicted})).counts
    assert [part.sum() for part in gold.outcomes(counts.total(gold.scored))] == outcomes


def test_strict_f1_minds_the_position_and_the_official_one_does_not(notes):
    notes.annotate("1_10_1", [(0, 4, 3)], "pain, then pain")
    notes.annotate("2_20_2", [])
    report = evaluate(notes.load(), span_records({"1_10_1": [(11, 15, 3)]})).to_dict()
    assert (report["span_f1"]["f1"], report["unofficial"]["strict_span_f1"]) == (1.0, 0.0)


def test_the_digest_follows_the_gold(notes):
    before = notes.load().digest
    notes.annotate("2_20_2", [(0, 20, 1), (22, 43, 3)])
    assert len({before, notes.load().digest, notes.load(stats_csv=None).digest}) == 3
