"""The official evaluator's own answers."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize import NLTKWordTokenizer, TreebankWordTokenizer

from scorer import evaluate, refine_span
from scorer.kinds.spans.annotations import Corpus
from scorer.kinds.spans.medexact.inputs import MedexactInputs
from scorer.kinds.spans.medexact.refine import treebank_ranges, trim_by_tokens, widen
from scorer.kinds.spans.medexact.tokens import sentence_words, token_ranges
from scorer.kinds.spans.preparing import prepare_gold
from scorer.kinds.spans.span import Span
from scorer.kinds.spans.submission import SpanPredictions, span_records
from scorer.tasks.evaluation import Report
from scorer.tasks.task_files import load_task

PARITY = Path(__file__).with_name("parity")


def cases(name):
    lines = (PARITY / name).read_text(encoding="utf-8").split("\n")
    return [json.loads(line) for line in lines if line]


def assert_agrees(ours, official):
    if isinstance(official, dict):
        assert list(ours)[: len(official)] == list(official)
        for key in official:
            assert_agrees(ours[key], official[key])
    else:
        assert type(ours) is type(official)
        assert ours == pytest.approx(official, abs=1e-12, rel=0)


def test_refinement_agrees():
    examples = cases("refine.jsonl")
    ours = [refine_span(case["text"], case["start"], case["end"]) for case in examples]
    assert ours == [tuple(case["refined"] or (None, None)) for case in examples]
    assert len(examples) > 100


@pytest.mark.parametrize("tokenizer", ["plain", "punkt"])
def test_documents_agree(tokenizer, request):
    documents = cases("documents.jsonl")
    if tokenizer == "punkt":
        request.getfixturevalue("shared")
    else:
        # The lines whose text gets the same tokens from both tokenizers, so the official answers hold.
        documents = [documents[int(line) - 1] for line in (PARITY / "without-punkt.txt").read_text().split()]
    task = replace(load_task("medexact"), tokenizer=tokenizer)
    for case in documents:
        in_gold, predicted = (
            [Span(*span) for span in case[side] if span[2] in task.labels] for side in ("gold", "predictions")
        )
        gold = prepare_gold(task, Corpus({"d": case["text"]}, {"d": in_gold}, None, []))
        report = Report(gold, SpanPredictions({"d": MedexactInputs.markup(case["text"], predicted)}, []))
        outcomes = [part.sum() for part in gold.outcomes(report.counts.total(gold.scored))]
        assert outcomes == [case["tp"], case["fp"], case["fn"]]
        assert report.scores.metrics["token_f1"] == pytest.approx(case["token_f1"], abs=1e-12, rel=0)


@pytest.mark.parametrize(
    ("corpus", "predictions", "split"),
    [
        ("long-notes", "predictions.json", None),
        ("case-reports", "simulated_test_predictions.json", "test.txt"),
    ],
)
def test_whole_corpora_agree_raw_and_packed(shared, scorer, tmp_path, corpus, predictions, split):
    root = shared / "data" / corpus
    raw = [
        "--gold_dir",
        root / "data",
        "--raw_text_dir",
        root / "raw_text",
        "--stats_csv",
        root / "stats.csv",
    ]
    raw += ["--split_file", root / "splits" / split] if split else []
    scorer("pack", *raw, "--output", tmp_path / "gold.pack")
    reports = []
    for gold in (raw, ["--gold", tmp_path / "gold.pack"]):
        scorer("evaluate", *gold, "--predictions", root / predictions, "--output", tmp_path / "out.json")
        reports.append(json.loads((tmp_path / "out.json").read_text()))
    assert reports[0] == reports[1]
    assert_agrees(reports[0], json.loads((root / "expected.json").read_text()))


def test_the_official_lines_come_first_and_unchanged(notes, scorer):
    split, output = notes.write("split.txt", "1_10_1\n"), notes.root / "out.json"
    predictions = notes.submission({"1_10_1": [(0, 7, 5), (41, 51, 3)]})
    options = ["--split-file", split, "--predictions", predictions, "--output", output]
    figures = "n=  3  base=0.7750  span_f1=0.8000  token_f1=0.7500"
    assert scorer("evaluate", *notes.options, *options).stdout.startswith(f"""\
Filtered to 1 gold files and 1 prediction files based on {split}
==================================================
MedDec Shared Task Evaluation Results
==================================================

Span F1:
  0.8000

Token F1:
  0.7500

Shared-task final scoring (uses stats.csv):
  Base score:        0.7750
  Worst group score: 0.7750
  Final score:       0.7750

Worst-group candidates (base_score by subgroup):
  - sex      = Female               {figures}
  - race     = White                {figures}
  - language = English              {figures}
==================================================

Results saved to: {output}

Span F1 by category:
""")
    assert output.read_text().endswith("}")


def test_rewritten_quotes_make_the_cursor_jump(shared):
    text = "Pt said \"no pain\" today. Start aspirin. Height 5'10'' now."
    assert [text[start:end] for start, end in token_ranges(text, "punkt").T] == [
        "Pt",
        "said",
        "no",
        "pain",
        "''",
        ".",
    ]


def test_f1_keeps_the_official_order_of_operations(notes):
    spans = [(start, start + 1, 3) for start in range(0, 14, 2)]
    notes.annotate("1_10_1", spans, "a b c d e f g")
    notes.annotate("2_20_2", [])
    assert (
        evaluate(notes.load(), span_records({"1_10_1": spans[:6]})).to_dict()["span_f1"]["f1"]
        == 0.923076923076923
    )


FRAGMENTS = [
    *"a pain 5 s t is can not gon na é ألم 😀 _ 's n't".split(),
    *"' '' \" ` `` “ . ... , : ; - -- ( ) [ ] * ** [** **]".split(),
    *"%$?!/<>{}#&@ \n\t\xa0\x1c\u0301",
    " ",
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join))
def test_a_simple_piece_has_nltks_tokens(piece):
    assert treebank_ranges(piece) == list(TreebankWordTokenizer().span_tokenize(piece))


@settings(max_examples=1500)
@given(
    st.lists(st.sampled_from(FRAGMENTS), max_size=10).map("".join), st.integers(-5, 8), st.integers(-5, 40)
)
def test_the_shortcuts_equal_the_plain_routine(text, start, end):
    wide_start, wide_end = widen(text, start, end)
    kept = trim_by_tokens(text[wide_start:wide_end])
    expected = (wide_start + kept[0], wide_start + kept[1]) if kept else (None, None)
    assert refine_span(text, start, end) == expected


@pytest.mark.parametrize(
    ("piece", "key"),
    [
        ("on [**2101-3-4**].", "on [**2101-3-4**]"),
        ("aspirin (81 mg)", "aspirin (81 mg"),
        ("pain.,", "pain."),
        ("'pain'", "'pain"),
        ("pain 😀", "pain"),
        ("[t**", "[t**"),
        ("[**a]", "[**a]"),
        ("**", "**"),
    ],
)
def test_known_keys(piece, key):
    assert piece[slice(*refine_span(piece, 0, len(piece)))] == key


WORDS = st.sampled_from("a Pain 5 x2 cannot Gonna wanna gimme lemme gotta tis é".split())
GAPS = st.lists(st.sampled_from([*"    \n..,,::-'\t;@#$%&?!*()[]{}<>/+=•_٣–"]), max_size=3).map("".join)


@settings(max_examples=1500)
@given(st.lists(st.tuples(GAPS, WORDS, GAPS).map("".join), min_size=1, max_size=3).map("".join))
def test_simple_sentences_get_nltks_words(sentence):
    assert sentence_words(sentence) == NLTKWordTokenizer().tokenize(sentence)
