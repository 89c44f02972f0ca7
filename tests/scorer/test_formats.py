"""brat, PubTator and CoNLL, as corpora and as submissions. The texts here are synthetic."""

import gzip
import os
import tomllib

import pytest

from scorer import evaluate, load_gold
from scorer.kinds.spans.span import Span
from scorer.kinds.spans.submission import span_records
from scorer.reading.files import read_submission
from tests.archives import zipped
from tests.scorer.conftest import GOLD, NOTES
from tests.scorer.test_span_inputs import refusal

TRAIN = """101|t|Gout in Zyxorin users.
101|a|Acute gout | and\u2028asthma.
101\t0\t4\tGout\tSpecific\tD006073
101\t29\t33\tgout\tModifier\t D006073|OMIM:138900
101\tCID\tD000001\tD006073

"""
VAL = "202|t|Asthma\n202|a|\n202\t0\t6\tAsthma\tClass\tD001249+-1\n"
TEST = "303|t|Flu.\n303|a|No gout.\n303\t8\t12\tgout\tSpecific\tD006073\n\n304|t|Nothing\n304|a|here\n"


@pytest.fixture
def convert(scorer, tmp_path):
    return lambda *options, status=0: scorer(
        "convert", *options, "--output", tmp_path / "task", status=status
    )


@pytest.fixture
def gold_of(tmp_path):
    def load(split=None):
        folder = tmp_path / "task"
        split_file = split and folder / "splits" / f"{split}.txt"
        files = {"task": folder / "task.toml", "raw_text_dir": folder / "raw_text", "split_file": split_file}
        return load_gold(folder / "data", **files)

    return load


@pytest.fixture
def official(write):
    files = {"--input": write("train", TRAIN * 2), "--val": write("dev", VAL), "--test": write("test", TEST)}
    return [part for option in files.items() for part in option]


def spans_of(gold):
    return {
        name: [
            (document.text[span.start : span.end], gold.task.labels[span.category])
            for span in document.markup.spans
        ]
        for name, document in gold.documents.items()
    }


def test_pubtator_keeps_its_splits_and_ids_and_numbers_labels_over_all(convert, official, gold_of):
    assert (
        "4 documents (1 train, 1 val, 2 test), 4 spans" in convert(*official, "--metric", "micro_f1").stdout
    )
    assert gold_of("test").task.labels == {1: "Class", 2: "Modifier", 3: "Specific"}
    assert spans_of(gold_of("train")) == {"101": [("Gout", "Specific"), ("gout", "Modifier")]}
    assert spans_of(gold_of("val")) == {"202": [("Asthma", "Class")]}
    assert spans_of(gold_of("test")) == {"303": [("gout", "Specific")], "304": []}


def test_flags_make_an_untyped_overlap_task(convert, official, gold_of, write, scorer, tmp_path):
    convert(*official, "--untyped", "--match", "overlap")
    assert evaluate(gold_of("test"), write("run", "303\t9\t11\tou\tDisease\n")).score == 1.0
    scorer(
        "convert",
        "--input",
        tmp_path / "test",
        "--task",
        tmp_path / "task/task.toml",
        "--output",
        tmp_path / "b",
    )
    assert (tmp_path / "b/task.toml").read_text() == (tmp_path / "task/task.toml").read_text()


@pytest.mark.parametrize(
    "flags",
    [
        ["--metric", "accuracy"],
        ["--metric", "medexact", "--match", "overlap"],
        ["--kind", "multilabel", "--untyped"],
    ],
)
def test_flags_that_would_make_no_task_are_usage_errors(convert, official, flags, tmp_path):
    convert(*official, *flags, status=2)
    assert not (tmp_path / "task").exists()


def test_concept_ids_make_a_multilabel_task(convert, official, tmp_path):
    convert(*official, "--kind", "multilabel")
    read = lambda name: (tmp_path / "task" / name).read_text("utf-8")  # noqa: E731
    assert tomllib.loads(read("task.toml")) == {
        "name": "task",
        "kind": "multilabel",
        "metric": "micro_f1",
        "labels": "labels.csv",
    }
    assert read("labels.csv") == "label,name\n1,D001249\n2,D006073\n3,OMIM:138900\n"
    assert read("train.csv").endswith("asthma.,D006073;OMIM:138900\n")
    assert read("test.csv") == "Id,text,labels\n303,Flu. No gout.,D006073\n304,Nothing here,\n"


def test_a_type_that_is_a_number_is_its_own_id(convert, write, gold_of):
    convert("--input", write("train", TRAIN.replace("Specific", "1")), "--metric", "micro_f1")
    assert gold_of().task.labels == {1: "1", 2: "Modifier"}


def test_a_missing_val_split_comes_from_train_alone(convert, write, gold_of):
    train = write("train", "".join(TRAIN.replace("101", str(number)) for number in range(1, 21)))
    assert (
        "No --val" in convert("--input", train, "--test", write("test", TEST), "--metric", "micro_f1").stderr
    )
    assert [len(gold_of(split).ids) for split in ("train", "val")] == [17, 3]
    assert gold_of("test").ids == ["303", "304"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRAIN + TRAIN.replace("Modifier", "Class"), "id 101 has two entries that differ"),
        (TRAIN.replace("29\t33", "29\t330"), "line 4: the offsets lie outside"),
        (TRAIN.replace("29\t33", "30\t34").replace("0\t4", "1\t5"), "2 mentions do not select"),
        (TRAIN.replace("users.\n", "users.\nZyxorin\n"), "line 2: expected id|t|title"),
        (TRAIN + VAL, "id 202 is also in"),
        ("101\t0\t4\tGout\tSpecific\n", "the text of 101 is empty"),
        ("../x|t|Zyxorin\n", "line 1: neither PubTator nor CoNLL"),
        ("Zyxorin\tB-Drug\nstopped\n", "line 2: 1 cell, where the other CoNLL lines have 2"),
        ("", "no documents"),
    ],
)
def test_a_faulty_corpus_is_refused_without_its_text(convert, write, tmp_path, text, message):
    said = convert("--input", write("train", text), "--val", write("dev", VAL), status=1).stderr
    assert message in said
    assert "Zyxorin" not in said
    assert {path.name for path in tmp_path.iterdir()} == {"train", "dev"}


def test_a_rare_misquote_in_a_published_corpus_only_warns(convert, write):
    said = convert("--input", write("train", TRAIN.replace("\tgout", "\tgoat"))).stderr
    assert "1 mention do not select the quoted text (line 4)" in said


CONLL = "# id = 1\nAcute\tJJ\tB-Sign\ngout\tNN\tI-Sign\n#\tSYM\tO\nflu\tNN\tB-Sign\n\n"
CONLL += "Take\tVB\tO\nzinc\tNN\tB-Drug\n"


@pytest.mark.parametrize(
    "text",
    [
        CONLL,
        "\ufeff\n" + CONLL.replace("\t", "  ").replace("\n", " \r\n") + "\r\n\r\n",
        CONLL.replace("B-", "I-"),
        CONLL.replace("I-", "E-").replace("NN\tB-", "NN\tS-"),
        "1 Acute B-Sign\n2 gout L-Sign\n3 # O\n4 flu U-Sign\n\n1 Take O\n2 zinc U-Drug",
    ],
)
def test_conll_in_every_scheme(convert, write, gold_of, text):
    convert("--input", write("my_set.tsv", text), "--metric", "micro_f1")
    assert gold_of().documents["my-set-00001"].text == "Acute gout # flu\n"
    assert [*spans_of(gold_of()).values()] == [[("Acute gout", "Sign"), ("flu", "Sign")], [("zinc", "Drug")]]


def test_conll_documents_hold_sentences_that_no_span_crosses(convert, write, gold_of):
    text = "-DOCSTART- -X- O\n\ngout B\n\nflu I\n-DOCSTART-\nzinc B\n"
    convert("--input", write("a/data", text), "--val", write("b/data", "x O"), "--metric", "micro_f1")
    found = {"train-00001": [("gout", "Entity"), ("flu", "Entity")], "train-00002": [("zinc", "Entity")]}
    assert spans_of(gold_of()) == found | {"val-00001": []}


@pytest.mark.parametrize(
    ("text", "start"), [("\ufeffa\nflu", 3), ("a\r\nflu", 3), ("\ufeffa\r\nflu", 4), ("a\rflu", 2)]
)
def test_brat_texts_stay_byte_for_byte_and_their_annotations_score_one(
    convert, write, gold_of, tmp_path, text, start
):
    write("brat/a.txt", text)
    write("brat/a.ann", f"T1\tSign {start} {start + 3}\tflu\n")
    convert("--input", tmp_path / "brat", "--metric", "micro_f1")
    assert (tmp_path / "task/raw_text/a.txt").read_bytes() == text.encode()
    assert spans_of(gold_of()) == {"a": [("flu", "Sign")]}
    report = evaluate(gold_of(), tmp_path / "brat")
    assert (report.score, report.warnings) == (1.0, [])


SPANS = {"1_10_1": GOLD["1_10_1"][:2], "2_20_2": [(12, 24, 1), (22, 43, 7)]}
ANN = {
    f"{name}.ann": "".join(
        f"T{end}\t{label} {start} {end}\t{NOTES[name][start:end]}\n" for start, end, label in spans
    )
    for name, spans in SPANS.items()
}
PUBTATOR = "".join(
    f"{name}\t{start}\t{end}\t{' '.join(NOTES[name][start:end].split())}\t{label}\n"
    for name, spans in SPANS.items()
    for start, end, label in spans
)
SUBMISSIONS = {
    "zip": zipped(ANN),
    "zip with texts": zipped(
        {f"run/{x.upper()}": ANN[x] for x in ANN} | {"run/1_10_1.txt": "x", "__MACOSX/a.ann": "x"}
    ),
    "windows": zipped({f"run\\{x}": "\ufeff" + ANN[x].replace("\n", "\r\n") for x in ANN}),
    "pubtator": PUBTATOR,
    "pubtator with texts": "\ufeff\r\n1_10_1|t|x\r\n1_10_1|a|y\r\n" + PUBTATOR.replace("\n", "\r\n"),
    "pubtator gzipped": gzip.compress(PUBTATOR.encode()),
    "pubtator zipped": zipped({"run.PubTator": PUBTATOR, "README.md": "x"}),
}


@pytest.mark.parametrize("form", SUBMISSIONS)
def test_every_format_of_submission_scores_as_json_does(notes, form):
    gold = notes.load()
    assert (
        evaluate(gold, notes.write("run", SUBMISSIONS[form])).to_dict()
        == evaluate(gold, span_records(SPANS)).to_dict()
    )


def test_a_folder_is_a_submission_to_every_command(notes, scorer):
    for name, text in ANN.items():
        notes.write(f"run/{name}", text)
    folder, other = notes.root / "run", notes.submission(SPANS, "other.json")
    score = f"{evaluate(notes.load(), other).score:.4f}"
    assert f"Score: {score}" in scorer("evaluate", *notes.options, "--predictions", folder).stdout
    assert (
        "is valid" in scorer("validate", "--input", notes.root / "raw_text", "--predictions", folder).stdout
    )
    assert scorer("compare", *notes.options, "--resamples", 20, folder, other).stdout.count(score) >= 2


def test_a_folder_is_zipped_without_its_notes_and_always_to_the_same_bytes(write, tmp_path):
    path, _ = write("run/a.ann", ""), write("run/a.txt", "Zyxorin")
    first = read_submission(tmp_path / "run")
    os.utime(path, (10**9, 10**9))
    assert read_submission(tmp_path / "run").data == first.data
    assert [member.name for member in first.members((".ann", ".txt"))] == ["a.ann"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            zipped(ANN | {"1_10_1.ann": "\nT1\t5 0 700\tZyxorin"}),
            "1_10_1.ann, line 2: offsets 0 to 700 run past",
        ),
        (
            zipped(ANN | {"1_10_1.ann": "T1\tZyxorin 0 7\tx"}),
            "line 1: category <7 characters of text> is unknown",
        ),
        (zipped(ANN | {"1_10_1.ann": "Zyxorin,0,7"}), "1_10_1.ann: line 1: expected an id such as T1"),
        (zipped(ANN | {"1_10_1.ann": b"\xff"}), "not UTF-8"),
        (zipped(ANN | {"b/1_10_1.ann": ""}), "two folders hold a file of this name"),
        (zipped(ANN | {"Zyxorin.ann": ""}), "no such document"),
        (zipped({f"{number}.ann": " " * 400_000 for number in range(3)}), "over the limit of 1 MB"),
        (PUBTATOR + "1_10_1 0 7 Zyxorin 5\n", "line 5: expected id|t|title"),
        (PUBTATOR + "1_10_1\t7\t0\tZyxorin\t5\n", "line 5: offsets 7 to 0 are reversed"),
    ],
    ids=lambda value: value if len(value) < 70 and isinstance(value, str) else "",
)
def test_faulty_submissions_are_refused(notes, content, message):
    assert message in refusal(
        lambda: evaluate(notes.load(), notes.write("run", content), max_bytes=1_000_000)
    )


def test_offsets_that_miss_their_quote_are_scored_as_written(notes):
    report = evaluate(notes.load(), notes.write("run", zipped(ANN | {"1_10_1.ann": "T1\t5 0 7\tZyxorin"})))
    assert report.predictions.documents["1_10_1"].spans == [Span(0, 7, 5)]
    assert "do not select the text that is quoted, first at" in report.warnings[-1]
    assert "Zyxorin" not in report.warnings[-1]


def test_the_ncbi_disease_corpus_as_published(shared, convert, gold_of):
    names = {"--input": "train", "--val": "develop", "--test": "test"}
    files = {flag: shared / "data" / "ncbi-disease" / f"NCBI{names[flag]}set_corpus.txt" for flag in names}
    said = convert(*[part for option in files.items() for part in option], "--untyped").stdout
    assert "792 documents (592 train, 100 val, 100 test), 6,881 spans" in said
    assert evaluate(gold_of("test"), files["--test"]).score == 1.0
