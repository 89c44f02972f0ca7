"""Span tasks that are ranked by their positions, and the keys that any span task may have."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from seqeval.metrics import f1_score, precision_score, recall_score
from seqeval.scheme import IOB2

from scorer import InputError, evaluate, load_gold
from scorer.kinds.spans.annotations import Corpus
from scorer.kinds.spans.matching import overlap
from scorer.kinds.spans.preparing import prepare_gold
from scorer.kinds.spans.span import Span
from scorer.kinds.spans.submission import span_records
from scorer.kinds.spans.task import SpanTask
from tests.scorer.conftest import GOLD

TASK = 'name = "mine"\nkind = "spans"\nlabels = { 1 = "a", 3 = "b", 5 = "c", 7 = "d" }\n'
# One exact, one clipped by a character, one of another category and one that is not in the gold.
RUN = span_records({"1_10_1": [(0, 7, 5), (21, 35, 5), (41, 51, 1)], "2_20_2": [(45, 51, 7)]})
OFFSETS = st.sets(
    st.tuples(st.integers(0, 20), st.integers(1, 8)).map(lambda x: (x[0], sum(x))), min_size=1, max_size=12
)


@pytest.fixture
def notes(notes):
    for record in span_records(GOLD):
        notes.write(f"data/{record['file_name']}.json", {"annotations": record["predictions"]})
    return notes


@pytest.fixture
def load(notes):
    return lambda keys, **options: notes.load(
        task=notes.write("task.toml", TASK + keys), **{"stats_csv": None} | options
    )


def tagged(random, words):
    """Spans over words of one letter, and the same as IOB2 tags."""
    spans, tags = [], []
    while len(tags) < words:
        length, category = min(int(random.integers(1, 3)), words - len(tags)), int(random.integers(4))
        if category:
            spans.append(Span(2 * len(tags), 2 * (len(tags) + length) - 1, category))
        tags += [f"B-{category}", f"I-{category}"][:length] if category else ["O"] * length
    return spans, tags


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 4))
def test_exact_matching_is_seqevals_strict_mode(seed, count):
    random, notes = np.random.default_rng(seed), {f"n{number}": "x " * 6 for number in range(count)}
    truth, answers = ({name: tagged(random, 6) for name in notes} for _ in range(2))
    task = SpanTask("t", "spans", "t", {1: "a", 2: "b", 3: "c"}, metric="micro_f1")
    gold = prepare_gold(task, Corpus(notes, {name: own[0] for name, own in truth.items()}, None, []))
    report = evaluate(
        gold, span_records({name: [x[:3] for x in own[0]] for name, own in answers.items()})
    ).to_dict()
    tags = [[own[1] for own in side.values()] for side in (truth, answers)]
    for key, function, average in [
        ("micro_f1", f1_score, "micro"),
        ("precision", precision_score, "micro"),
        ("recall", recall_score, "micro"),
        ("macro_f1", f1_score, "macro"),
        ("macro_precision", precision_score, "macro"),
        ("macro_recall", recall_score, "macro"),
    ]:
        expected = function(*tags, average=average, mode="strict", scheme=IOB2, zero_division=0)
        assert report[key] == pytest.approx(expected, abs=1e-12)


@settings(max_examples=300)
@given(OFFSETS, OFFSETS)
def test_overlap_finds_as_many_pairs_as_scipy(gold, predicted):
    gold, predicted = ({(span,) for span in side} for side in (gold, predicted))
    assert overlap.matches(gold, predicted) == pairs_by_scipy(gold, predicted)


@settings(max_examples=300)
@given(*[st.sets(st.frozensets(st.integers(0, 15), min_size=1, max_size=3), min_size=1, max_size=9)] * 2)
def test_overlap_of_discontinuous_spans_needs_a_shared_character(gold, predicted):
    gold, predicted = (
        {Span.of([(at, at + 1) for at in own], 0).fragments for own in x} for x in (gold, predicted)
    )
    assert overlap.matches(gold, predicted) == pairs_by_scipy(gold, predicted)


def pairs_by_scipy(gold, predicted):
    touching = [
        [any(a < d and c < b for a, b in one for c, d in other) for other in predicted] for one in gold
    ]
    return (maximum_bipartite_matching(csr_array(touching)) >= 0).sum()


@pytest.mark.parametrize(
    ("keys", "precision", "recall"),
    [
        ("", 1 / 4, 1 / 5),
        ('match = "overlap"', 2 / 4, 2 / 5),
        ("typed = false", 2 / 4, 2 / 5),
        ('typed = false\nmatch = "overlap"', 3 / 4, 3 / 5),
        ('scored_labels = ["c"]', 1 / 2, 1 / 2),
    ],
)
def test_each_key_changes_what_is_counted(load, keys, precision, recall):
    gold = load(f'metric = "micro_f1"\n{keys}')
    report = evaluate(gold, RUN).to_dict()
    assert (report["precision"], report["recall"]) == (precision, recall)
    assert report["score"] == pytest.approx(2 * precision * recall / (precision + recall))
    assert (gold.digest == load('metric = "micro_f1"').digest) == (not keys)


def test_untyped_counts_the_same_offsets_once_under_either_metric(load):
    twice = span_records(
        {name: [(*span[:2], label) for span in own for label in (1, 3)] for name, own in GOLD.items()}
    )
    for metric in ("micro_f1", "medexact"):
        assert evaluate(load(f'metric = "{metric}"\ntyped = false'), twice).score == 1


def test_positions_need_no_tokenizer(notes, monkeypatch):
    monkeypatch.setattr("scorer.kinds.spans.medexact.gold.token_ranges", None)
    task = notes.write("task.toml", TASK + 'metric = "macro_f1"')
    report = evaluate(load_gold(notes.root / "data", task=task, raw_text_dir=notes.root / "raw_text"), RUN)
    assert report.score == pytest.approx(0.5 / 4)
    assert "|metric:macro_f1|match:exact|" in report.signature
    assert report.warnings == []


def test_a_task_that_names_no_metric_is_refused_with_the_line_to_add(load, notes):
    with pytest.raises(InputError, match='Add the line metric = "micro_f1"'):
        load("")
    report = evaluate(load('metric = "medexact"', stats_csv=notes.root / "stats.csv"), RUN)
    assert report.score == evaluate(notes.load(), RUN).score
    assert "MedDec" not in str(report)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ('metric = "medexact"\nmatch = "overlap"', "match goes with metric"),
        ('metric = "micro_f1"\nmatch = "partial"', "match must be one of exact, overlap"),
        ('typed = "no"', "typed must be true or false"),
        ("typed = false\nscored_labels = [1]", "keep one of the two"),
        ('metric = "micro_f1"\nscored_labels = [2]', "scored_labels must list some of the task's labels"),
        ('metric = "micro_f1"\nscored_labels = []', "scored_labels must list some of the task's labels"),
        ("worst_group_weight = 50", "a number from 0 to 1"),
        ("threshold = 0.4", "unknown key threshold"),
    ],
)
def test_a_wrong_key_is_refused(load, keys, said):
    with pytest.raises(InputError, match=said):
        load(keys)


def test_subgroups_patients_and_parts_come_from_any_table(load, notes):
    table = "Id;group_site;ward;patient_id;Usage\n2_20_2.txt;south;x;p;Private\n"
    table += "1_10_1;north;x;p;Public\nother;east;y;q;Public\n"
    options = {"stats_csv": notes.write("sites.csv", table), "group_columns": ["ward"]}
    gold = load('metric = "micro_f1"\nworst_group_weight = 0.25', **options)
    report = evaluate(gold, RUN).to_dict()
    assert {name: list(groups) for name, groups in report["subgroups"].items()} == {
        "site": ["north", "south"],
        "ward": ["x"],
    }
    assert report["worst_group"] == {"dimension": "site", "name": "south", "score": 0}
    assert report["score"] == pytest.approx(0.75 * report["micro_f1"])
    assert (gold.patients, report["private"]["notes"]) == (["p", "p"], 1)
    assert evaluate(load('metric = "micro_f1"', **options), RUN).score == report["micro_f1"]


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("Id,group_site\nnone,a\n", "no row matches a gold note; ids look like 1_10_1"),
        ("Id,site\n1_10_1,a\n", "no column is named group_<name>"),
        ("Id,Usage\n1_10_1,Private\n", "their part is not known"),
        ("Id,group\n1_10_1,a\n2_20_2,a\n1_10_1,b\n", "line 4: conflicts with line 2"),
        ("note,group_site\n1_10_1,a\n", "or give the table an Id column"),
    ],
)
def test_a_table_of_subgroups_that_cannot_be_used_is_refused(load, notes, table, said):
    with pytest.raises(InputError, match=said):
        load('metric = "micro_f1"', stats_csv=notes.write("sites.csv", table))
