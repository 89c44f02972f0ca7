"""The records kind: its formats, field rules and metrics. All but the shared corpora are synthetic."""

import gzip
import json
import random

import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from scorer import compare, evaluate, load_gold
from scorer.core.gold import Cohort
from scorer.core.scores import score_rows
from scorer.kinds.records import collecting
from scorer.kinds.records.gold import RecordGold
from scorer.kinds.records.task import RecordTask
from scorer.reading.files import Source
from scorer.tasks.packs import pack_bytes, read_pack
from tests.archives import zipped
from tests.scorer.test_span_inputs import refusal

LINKING = 'fields = ["offsets", "code"]\ncolumns = ["doc", "offsets", "code"]\nid_column = "doc"\n'
GOLD = "doc,offsets,code\nd1,0 4,428.0\nd1,9 12,008\nd2,3 7,486\n"
# Two hits, and one right span with the wrong code.
ROWS = [("d1", 0, 4, "428.0"), ("d1", 9, 12, "8"), ("d2", 3, 7, "486")]
NESTED = {"d1": [{"offsets": [0, 4], "code": "428.0"}, [[[9, 12]], 8]], "d2": [["3-7", 486]]}
RUNS = {
    "a header": "Code;DOC;offsets\n"
    + "".join(f"{code};{name}.txt;{a}.0 0{b}\n" for name, a, b, code in ROWS),
    "no header": "\ufeff" + "".join(f"{name}\t{a} {b}\t{code}\t\r\n\r\n" for name, a, b, code in ROWS * 2),
    "JSON Lines": "".join(
        f'{{"doc": "{x}", "offsets": "{a} {b}", "code": {code}}}\n' for x, a, b, code in ROWS
    ),
    "arrays": json.dumps([[name, [a, b], code] for name, a, b, code in ROWS]),
    "by id": json.dumps(NESTED),
    "by id, under the key": json.dumps({name: {"entities": own} for name, own in NESTED.items()}),
    "items": json.dumps([{"doc": name, "entities": own} for name, own in NESTED.items()]),
    "PubTator": "".join(f"{name}\t{a}\t{b}\tZyxorin\tDisease\t{code}\n" for name, a, b, code in ROWS),
    "brat": zipped(
        {
            "run/d1.ann": "T1\tX 0 4\ta\n#1\tAnnotatorNotes T1\t428.0\n"
            "T2\tX 9 12\tb\nN1\tReference T2 8\tb\n",
            "run/d2.ann": "T1\tX 3 5;5 7\ta\n#1\tAnnotatorNotes T1\t486\n",
            "run/d2.txt": "Zyxorin",
        }
    ),
}
RUNS |= {"gzipped": gzip.compress(RUNS["items"].encode()), "zipped": zipped({"a/run.txt": RUNS["PubTator"]})}


@pytest.fixture
def load(write):
    def gold_of(keys=LINKING + 'records_key = "entities"', gold=GOLD, **options):
        task = write("task.toml", f'name = "t"\nkind = "records"\n{keys}')
        return load_gold(write("gold", gold), task=task, **options)

    return gold_of


def gold_from(records, **keys):
    return RecordGold(RecordTask("t", "records", "t", {}, **keys), records, Cohort(), has_split=False)


@pytest.mark.parametrize("form", RUNS)
def test_every_format_gives_the_same_records(load, write, form):
    report = evaluate(load(), write("run", RUNS[form]))
    assert (report.score, report.warnings) == (pytest.approx(2 / 3), [])
    assert report.to_dict()["errors"]["wrong_in_one_field"] == {"offsets": 0, "code": 1}
    if form != "gzipped":
        assert load(gold=RUNS[form]).signature == load(gold=RUNS["a header"]).signature


def test_python_objects_and_packs(load):
    gold = load()
    packed = read_pack(Source("pack", pack_bytes(gold)))
    assert evaluate(packed, NESTED).to_dict() == evaluate(gold, NESTED).to_dict()
    assert compare(packed, {"a": NESTED, "b": {"d1": []}}, resamples=20).to_dict()["systems"][1]["score"] == 0


@pytest.mark.parametrize(
    ("run", "said"),
    [
        ("d1\t4 0\tZyxorin\n", "line 1: offsets must be whole numbers"),
        ("d1\t0 4\t1\t0.9\n", "without a header, each row must hold doc, offsets, code"),
        ("d1\t0 4\t1\nd1\t0 4\t1\tZyxorin\n", "line 2: 4 cells"),
        ("d1\t0 4\t1\nd2 3 7 Zyxorin\n", "line 2: one cell, where the table has 3"),
        ("Run 2\nd1\t0 4\t1\n", "line 1: one cell"),
        ("d1\t0 4\t1\nd2,3,Zyxorin\n", "line 2: one cell"),
        ('{"d1": [{"offsets": "0 4", "code": 1, "Code": 2}]}', "two keys differ only in case"),
        (zipped({"sample.tsv": GOLD, "run.json": "{}"}), "it must hold one"),
        ("doc,offsets,label\nd1,0 4,1\n", "no code column"),
        ("file\twhere\tlabel\nd1\t0 4\t1\n", "line 1: offsets must be"),
        ("d1\t0 4\t1\nd22\t0 4\t1\n", "id d22: no such document; did you mean d2?"),
        ('{"d1": [], "d1": []}', "the key d1 twice"),
        ('{"d1": [], "d1.txt": []}', "an earlier entry has this id"),
        ('{"d1": {"mentions": []}}', "no entities; list its records there"),
        ('{"d1": [{"offsets": "0 4"}]}', "id d1, record 1: no code; add the key"),
        ('{"d1": [["0 4", ["a", "b"]]]}', "code is a list or an object"),
        ('[{"offsets": "0 4", "code": 1}, 7]', "entry 1: no id"),
        (zipped({"d1.ann": "T1\tX 0 4\tZyxorin\nN1\tReference T9 8\tb"}), "line 2: this code or relation"),
        (zipped({"a/d1.ann": "", "b/d1.ann": ""}), "two files have this id"),
        ("", "the file is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and "Zyxorin" not in value else "file",
)
def test_refusals(load, write, run, said):
    assert said in refusal(lambda: evaluate(load(), write("run", run)))


def test_what_is_not_compared_or_is_lacking_is_named(load, write):
    report = evaluate(load(), write("run.csv", "doc,offsets,code,score\nd1,0 4,,0.9\nd2,,,\n"))
    assert [each.partition(": ")[2] for each in report.warnings] == [
        "not compared: score",
        "no code in 1 record, which still count",
    ]
    assert report.predictions.items == {"d1": [("0 4", "")], "d2": []}


def test_a_header_with_other_names_is_no_gold_document(load):
    keys = 'fields = ["code"]\ncolumns = ["Id", "code"]'
    for header in ("file\tlabel", "0\t1"):
        assert "looks like a header" in refusal(lambda: load(keys, f"{header}\nd1\ta\nd2\tb\n"))  # noqa: B023
    assert "no id column" in refusal(lambda: load(keys, "doc_id\tcode\nd1\ta\n"))
    relations = 'source = "relations"\nfields = ["head", "tail"]'
    assert "no id column" in refusal(lambda: load(relations, "pmid\thead\ttail\ttype\n1\tD2\tD1\tCID\n"))


def test_a_run_may_lack_the_columns_that_are_not_compared(load, write):
    keys = 'fields = ["type", "gene"]\ncolumns = ["Id", "type", "eval", "gene"]'
    assert evaluate(load(keys, "1\tCPR:3\tY\tGENE\n"), write("run", "1\tCPR:3\tGENE\n")).score == 1


@pytest.mark.parametrize(
    ("field", "rule", "score"),
    [
        ("off0", "", 1),
        ("span_ini", "", 1),
        ("startOffset", "", 1),
        ("at", "", 0),
        ("at", "offsets = true", 1),
        ("end", "offsets = false", 0),
    ],
)
def test_which_fields_hold_offsets(load, field, rule, score):
    gold = load(f'fields = ["{field}"]\n[field.{field}]\n{rule}', f"Id,{field}\n1,3\n")
    assert evaluate(gold, {1: [3.0]}).score == score


def test_a_field_of_words_is_note_text_under_any_name(load):
    assert load('fields = ["surface"]', "Id,surface\n1,chest pain\n").holds_text
    assert not load().holds_text


@pytest.mark.parametrize(
    "inputs",
    ["d1\tASD, ID, and ADHD\nd2\tCases, Zyxorin was given, etc", 'd1\t"Seen.\nZyxorin was given"\nd2\tx'],
)
def test_a_notes_line_is_never_an_id(load, write, inputs):
    assert "look like text" in refusal(lambda: load(inputs=write("inputs", inputs)))


def test_splitting_cannot_pass_the_limit(load, monkeypatch):
    gold = load('fields = ["a", "b"]\nfield = {a = {split = "|"}, b = {split = "|"}}', "Id,a,b\n1,x,y\n")
    monkeypatch.setattr(collecting, "MAX_RECORDS", 100)
    many = "|".join(map(str, range(10_000)))
    assert "over the limit of 100 records" in refusal(lambda: evaluate(gold, {1: [[many, many]]}))


@pytest.mark.parametrize(
    ("rule", "gold", "run", "score"),
    [
        ("", "a", "A", 0),
        ("", "7", "7.0", 0),
        ("ignore_case = true", "a", "A", 1),
        ('strip_prefix = "MESH:"', "D1", "MESH:D1", 1),
        ('split = "|"', "a|b|", "b", 2 / 3),
        ('set = "+"', "a+b", "b + a", 1),
        ('set = "+"', "a+b", "a", 0),
        ('split = "|"\nskip = ["-1"]', "a|-1", "a", 1),
        ('split = "|"\nonly = ["A"]\nignore_case = true', "a|b", "a|c", 1),
    ],
)
def test_field_rules(load, rule, gold, run, score):
    prepared = load(f'fields = ["code"]\n[field.code]\n{rule}', f"Id,code\n1,{gold}\n")
    assert evaluate(prepared, {1: [run]}).score == pytest.approx(score)
    assert (prepared.signature == load('fields = ["code"]', f"Id,code\n1,{gold}\n").signature) == (not rule)


def test_a_filter_need_not_be_compared_and_starts_are_numbers(load):
    keys = 'fields = ["start", "code"]\n[field.type]\nonly = ["Disease"]'
    gold = load(keys, "Id,type,start,code\n1,Disease,7,a\n1,Drug,9,b\n")
    report = evaluate(gold, {1: [[7.0, "a"]]})
    assert (report.score, report.warnings) == (1, ["predictions: records without type are all kept"])
    (warning,) = evaluate(gold, {1: [{"type": "disease", "start": 7, "code": "a"}]}).warnings[:1]
    assert "left out 1 record whose type is empty or in another case" in warning


def test_relations_and_their_reversals(load, write, scorer, tmp_path):
    spans = "T1\tA 0 4\ta\nT2\tB 6 9\tb\nT3\tB 12 14\tc\n"
    gold = zipped({"d1.ann": spans + "R1\tTreats Arg1:T1 Arg2:T2\nR2\tCauses Arg1:T1 Arg2:T3\n"})
    keys = 'source = "relations"\nfields = ["type", "head", "tail"]\nclass_field = "type"\n'
    run = write(
        "run.csv", "Id,type,head,tail\nd1,Treats,6 9,0 4\nd1,Causes,0 4,12 14\nd1,Zyxorin,0 4,12 14\n"
    )
    assert evaluate(load(keys + 'unordered = ["head", "tail"]', gold), run).score == pytest.approx(0.8)
    report = evaluate(load(keys, gold), run).to_dict()
    assert (report["score"], report["macro_f1"]) == (pytest.approx(0.4), 0.5)
    assert report["errors"] == {
        "false_positives": 2,
        "wrong_in_one_field": {"type": 1, "head": 0, "tail": 0},
        "reversed": [{"fields": ["head", "tail"], "records": 1, "by_id": {"d1": 1}}],
    }
    files = ["--task", tmp_path / "task.toml", "--gold", tmp_path / "gold", "--predictions", run]
    scorer("report", *files, "--output", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "are reversed in d1" in page and "Zyxorin" not in page
    assert "brat's mentions have type" in refusal(lambda: load('fields = ["head"]', gold))


def test_a_split_adds_items_and_leaves_others_out(load, write):
    gold = load(split_file=write("ids.txt", "d1\nd3\n"))
    assert "leaves out 1 gold document, and adds 1 with no record (d3)" in gold.warnings[0]
    report = evaluate(gold, NESTED | {"d3": [["0 1", "x"]]})
    assert (report.score, report.predictions.warnings) == (
        0.4,
        ["Left out 1 predicted document outside the split"],
    )


def test_parts_and_subgroups_come_from_the_gold_or_another_table(load, write):
    cohort = "Id,Usage,group_site,patient_id\nd1,Public,a,p\nd2,Private,b,q\n"
    columns = ["Usage,group_site,patient_id", "Public,a,p", "Public,a,p", "Private,b,q"]
    own = "".join(f"{row},{more}\n" for row, more in zip(GOLD.splitlines(), columns, strict=True))
    one, other = load(stats_csv=write("stats.csv", cohort)), load(gold=own)
    assert (one.signature, one.warnings) == (other.signature, other.warnings)
    report = evaluate(other, NESTED).to_dict()
    assert (report["public"]["score"], report["private"]["score"], report["worst_group"]["name"]) == (
        0.5,
        1,
        "a",
    )
    as_json = '{"doc": "d1", "offsets": "0 4", "code": 1, "Usage": "Private"}'
    assert "give one as --stats_csv" in refusal(lambda: load(gold=as_json))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("", "fields must be a list"),
        ('fields = ["a"]\nlabels = ["x"]', "unknown key labels"),
        ('fields = ["a"]\nmetric = "macro_f1"', "needs class_field"),
        ('fields = ["a"]\nclass_field = "b"', "b must be one of fields"),
        ('fields = ["a"]\ncutoff = 5', "cutoff goes with"),
        ('fields = ["a"]\ncolumns = ["Id", "b"]', "it lacks a"),
        ('fields = ["a"]\ncolumns = ["file", "a"]', "the column of ids"),
        ('fields = ["a"]\n[field.a]\nskip = [-1]', "field.a.skip must be a list of values in quotes"),
        ('fields = ["a"]\n[field.a]\nlower = true', "unknown key lower"),
        ('fields = ["a"]\n[field.A]\nignore_case = true', "field.A is not one of fields"),
    ],
)
def test_a_mistake_in_the_task_file_is_named(load, keys, said):
    assert said in refusal(lambda: load(keys))


def random_lists(seed):
    rng, codes = random.Random(seed), [f"c{number}" for number in range(12)]
    truth = {f"d{item}": rng.sample(codes, rng.randint(item == 0, 4)) for item in range(rng.randint(1, 6))}
    return truth, {name: rng.choices(codes, k=rng.randint(0, 10)) for name in truth if rng.random() < 0.8}


@settings(max_examples=200)
@given(st.integers(0, 10**6), st.sampled_from([1, 3, 1000]))
def test_map_and_mrr_are_trec_evals(seed, cutoff):
    truth, run = random_lists(seed)
    gold = gold_from(
        {name: [*zip(own)] for name, own in truth.items()}, fields=("code",), metric="map", cutoff=cutoff
    )
    judged = {name: dict.fromkeys(own, 1) for name, own in truth.items() if own}
    ranked = {
        name: {code: -rank for rank, code in enumerate([*dict.fromkeys(own)][:cutoff])}
        for name, own in run.items()
    }
    each = pytrec_eval.RelevanceEvaluator(judged, {"map", "recip_rank"}).evaluate(
        {k: v for k, v in ranked.items() if v}
    )
    report = evaluate(gold, run).to_dict()
    for ours, theirs in (("map", "map"), ("mrr", "recip_rank")):
        assert report[ours] == pytest.approx(sum(x[theirs] for x in each.values()) / len(judged), abs=1e-12)


@given(st.integers(0, 10**6))
def test_the_f1_averages_are_scikit_learns(seed):
    truth, run = random_lists(seed)
    gold = gold_from({name: [*zip(own)] for name, own in truth.items()}, fields=("code",), class_field="code")
    matrices = [
        [[f"c{n}" in side.get(name, ()) for n in range(12)] for name in truth] for side in (truth, run)
    ]
    present = sorted({int(code[1:]) for own in truth.values() for code in own})
    report = evaluate(gold, run).to_dict()
    assert report["micro_f1"] == pytest.approx(f1_score(*matrices, average="micro"), abs=1e-12)
    assert report["macro_f1"] == pytest.approx(
        f1_score(*matrices, average="macro", labels=present), abs=1e-12
    )


def test_a_vote_ranks_by_votes():
    gold = gold_from({"d": [("a",)]}, fields=("code",), metric="mrr")
    systems = [gold.inputs.accept({"d": own}) for own in (["b", "a"], ["b", "a"], ["c", "a"])]
    assert score_rows(gold, gold.count_vote(systems)).score == 1


@given(st.integers(0, 10**6))
def test_no_message_tells_whether_a_code_is_in_the_gold(seed):
    truth, run = random_lists(seed)
    golds = [
        {name: [(prefix + code,) for code in own] for name, own in truth.items()} for prefix in ("", "x")
    ]
    one, other = (gold_from(each, fields=("code",), class_field="code") for each in golds)
    assert one.inputs.accept(run).warnings == other.inputs.accept(run).warnings
    assert one.scheme == other.scheme


def test_golds_share_documents_by_their_values_and_not_by_their_ids_alone():
    def codes(seed):
        rng = random.Random(seed)
        return {
            str(item): [(f"{at} {at + 2}", rng.choice("ab")) for at in rng.sample(range(99), 3)]
            for item in range(20)
        }

    linking = gold_from(codes(0), fields=("offsets", "code"))
    mentions = gold_from({name: [x[:1] for x in own] for name, own in codes(0).items()}, fields=("offsets",))
    assert len(linking.shared_items(mentions)) == 20
    assert linking.shared_items(gold_from(codes(1), fields=("offsets", "code"))) == []


@pytest.mark.parametrize(
    ("folder", "task", "gold", "run", "score"),
    [
        ("bc5cdr", "relations", "CDR_TestSet.PubTator.txt", "relations-run.PubTator", 0.672868),
        ("bc5cdr", "disease-ids", "CDR_TestSet.PubTator.txt", "TestSet.DNorm.PubTator.txt", 0.806166),
        ("cantemist", "norm", "norm", "norm-run-a.zip", 0.459410),
        ("cantemist", "norm", "norm", "norm-run-b.zip", 0.786837),
        ("cantemist", "coding", "test-coding.tsv", "coding-run-first.tsv", 0.799971),
        ("cantemist", "coding", "test-coding.tsv", "coding-run-last.tsv", 0.257333),
        ("cantemist", "coding", "test-coding.tsv", "coding-run-half.tsv", 0.399907),
        ("drugprot", "task", "relations.tsv", "run.tsv", 0.572464),
    ],
)
def test_published_files_as_they_are(shared, folder, task, gold, run, score):
    files = shared / "data" / folder
    split_file = files / "pmids.txt" if folder == "drugprot" else None
    prepared = load_gold(files / gold, task=files / f"{task}.toml", split_file=split_file)
    assert evaluate(prepared, files / run).score == pytest.approx(score, abs=5e-7)
