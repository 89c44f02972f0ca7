"""Corpora and span submissions of which a reader could drop a part. The files in cases/ are synthetic."""

import gzip
import json
import shutil
import unicodedata
import zipfile
from pathlib import Path

import pytest

from scorer import evaluate, load_gold
from scorer.reading.files import Source
from scorer.tasks.packs import pack_bytes, read_pack
from tests.archives import zipped
from tests.scorer.test_formats import spans_of
from tests.scorer.test_span_inputs import refusal

CASES = Path(__file__).with_name("cases")
KNEES = "brat-discontinuous-collapse"


class Converted:
    def __init__(self, result, folder):
        self.said, self.folder = result.stderr, folder

    @property
    def gold(self):
        folder = self.folder
        return load_gold(folder / "data", task=folder / "task.toml", raw_text_dir=folder / "raw_text")

    @property
    def notes(self):
        return [*self.gold.inputs.notes.values()]

    @property
    def spans(self):
        return [span for spans in spans_of(self.gold).values() for span in spans]


@pytest.fixture
def convert(scorer, tmp_path):
    def run(case, *options, status=0):
        path = case if isinstance(case, Path) else next((CASES / case).glob("c*"))
        shutil.rmtree(folder := tmp_path / "task", ignore_errors=True)
        return Converted(
            scorer("convert", "--input", path, *options, "--output", folder, status=status), folder
        )

    return run


def one_span(name, start, end, **more):
    return [
        {
            "file_name": name,
            "predictions": [{"start_offset": start, "end_offset": end, "category": 1, **more}],
        }
    ]


def test_discontinuous_spans_with_the_same_outer_ends_stay_two(convert):
    gold = convert(KNEES).gold
    for each in (gold, read_pack(Source("pack", pack_bytes(gold)))):
        report = evaluate(each, CASES / KNEES / "run")
        assert (report.score, report.warnings, report.signature) == (pytest.approx(2 / 3), [], gold.signature)
        assert evaluate(each, one_span("a", 0, 27)).score == 0
        cut_otherwise = one_span("a", 0, 27, fragments=[[23, 27], [0, 5], [5, 12]])
        assert evaluate(each, cut_otherwise).score == pytest.approx(2 / 3)


def test_a_span_in_a_gap_overlaps_nothing(convert):
    gold = convert(KNEES, "--match", "overlap").gold
    assert evaluate(gold, one_span("a", 13, 16)).score == 0
    assert evaluate(gold, one_span("a", 8, 16)).score == pytest.approx(2 / 3)


def test_the_report_marks_only_the_fragments(convert, scorer, tmp_path):
    folder = convert(KNEES).folder
    gold = [
        "--task",
        folder / "task.toml",
        "--gold_dir",
        folder / "data",
        "--raw_text_dir",
        folder / "raw_text",
    ]
    page = tmp_path / "page.html"
    scorer("report", *gold, "--predictions", CASES / KNEES / "run", "--show_notes", "--output", page)
    assert "</sup> and <mark" in page.read_text("utf-8")
    assert "<td>1 (50" in page.read_text("utf-8")


def test_medexacts_metric_says_how_many_it_joined(convert):
    folder = convert(KNEES, "--metric", "medexact").folder
    gold = load_gold(
        folder / "data", task=folder / "task.toml", raw_text_dir=folder / "raw_text", tokenizer="plain"
    )
    report = evaluate(gold, CASES / KNEES / "run")
    assert report.score == 1
    assert [each.partition(",")[0] for each in report.warnings] == [
        "Joined 2 discontinuous gold spans",
        "Joined 1 discontinuous span",
    ]


def test_a_pack_of_version_2_still_joins_and_so_do_its_copies():
    folder = Path(__file__).parent / "released" / "v2"
    gold = load_gold(folder / "joined.pack")
    for each in (gold, read_pack(Source("pack", pack_bytes(gold)))):
        report = evaluate(each, CASES / KNEES / "run")
        assert report.score == 1
        assert "Joined 1 discontinuous span" in report.warnings[0]


def test_a_folder_that_an_earlier_release_converted_is_suspected(convert):
    task = convert(KNEES)
    annotations = one_span("a", 0, 27)[0]["predictions"]
    (task.folder / "data" / "a.json").write_text(json.dumps({"annotations": annotations}))
    report = evaluate(task.gold, CASES / KNEES / "run")
    assert (report.score, report.predictions.warnings) == (0, [])
    assert "convert it again" in report.warnings[0]


@pytest.mark.parametrize(
    "fragments", [[], [[0, 27, 1]], [[0, 0], [3, 27]], [[0, 12]], [[0, 9], [11, 99]], "0 27"]
)
def test_faulty_fragments_are_refused(convert, fragments):
    gold = convert(KNEES).gold
    assert "span 1: fragments must" in refusal(
        lambda: evaluate(gold, one_span("a", 0, 27, fragments=fragments))
    )


def test_codes_are_said_not_to_be_scored(convert):
    task = convert("brat-codes-ignored")
    (warning,) = evaluate(task.gold, CASES / "brat-codes-ignored" / "run").warnings
    for said in (task.said, warning):
        assert "Not scored by this task, and left out: 1 code; codes and relations need" in said
        assert "records kind" in said


def test_no_brat_line_is_skipped(convert, write):
    gold = convert("brat-lines-dropped").gold
    said = refusal(lambda: evaluate(gold, CASES / "brat-lines-dropped" / "run"))
    assert "line 2: expected an id such as T1" in said and "line 3: expected" in said
    joined = (CASES / "brat-lines-dropped" / "c" / "a.ann").read_text().replace("T", "\ufeffT")
    assert evaluate(gold, write("run/a.ann", joined).parent).score == 1
    after_a_comment = "#1\tAnnotatorNotes T1\tone line\nand another\nt2 Sign 12 16 pain\n"
    assert "line 3: expected" in refusal(lambda: evaluate(gold, write("run/a.ann", after_a_comment).parent))


def test_subfolders_are_named(convert, tmp_path):
    assert "its subfolders (dev, test, train) are not read" in convert("brat-subfolders", status=1).said
    shutil.copytree(CASES / "brat-subfolders" / "c", tmp_path / "c")
    shutil.copytree(tmp_path / "c" / "dev", tmp_path / "c", dirs_exist_ok=True)
    task = convert(tmp_path / "c")
    assert "its subfolders (dev, test, train) are not read" in task.said
    shutil.copytree(task.folder / "data", task.folder / "data" / "more")
    assert "its subfolders (more) are not read" in task.gold.warnings[0]


def test_offsets_in_other_units_are_named(convert, write):
    assert "they count UTF-16 units" in convert("brat-utf16-offsets", status=1).said
    write("c/a.txt", "é rash")
    assert "they count bytes" in convert(write("c/a.ann", "T1\tSign 3 7\trash").parent, status=1).said


def test_lines_that_brat_accepts(convert, write):
    write("c/a.txt", "A rash came.")
    task = convert(write("c/a.ann", "T1\tSign 2 6;9 9\trash \t0.93\nT2\tSign 7 7\t\n").parent)
    assert task.spans == [("rash", "Sign")]
    assert "Left out 1 span of zero width (a.ann: line 2)" in task.said
    assert (
        "the quote goes on past" in convert(write("c/a.ann", "T1\tSign 2 6\trash 0.93").parent, status=1).said
    )


@pytest.mark.parametrize(
    ("case", "notes", "spans"),
    [
        ("numbered-from-zero", ["Velmarin eased the rash", "No fever"], ["Velmarin", "rash", "fever"]),
        ("comment-read-as-word", ["Tested for hepatitis B", "No fever"], ["hepatitis B", "fever"]),
        ("tag-not-last", ["La fièvre baisse"], ["fièvre"]),
        ("type-with-space", ["Velmarin caused dry mouth"], ["Velmarin", "dry mouth"]),
        ("blank-word", ["Rash faded"], ["Rash"]),
    ],
)
def test_conll_dialects(convert, case, notes, spans):
    task = convert(f"conll-{case}")
    assert (task.notes, [text for text, _ in task.spans]) == ([f"{note}\n" for note in notes], spans)


def test_one_faulty_number_does_not_make_the_numbers_words(convert, write):
    assert convert(write("c", "n/a No O\n1 rash B-Sign\n2 was O\n3 seen O\n")).notes == ["No rash was seen\n"]


def test_a_type_may_hold_a_space_and_end_like_a_tag(convert, write):
    assert convert("conll-type-with-space").spans[1] == ("dry mouth", "Side effect")
    task = convert(write("c", "No O\nHBV B-Hepatitis B\n"))
    assert task.spans == [("HBV", "Hepatitis B")] and "types that hold a space: Hepatitis B" in task.said


@pytest.mark.parametrize(
    "text",
    [
        "# Hepatitis B\nTake\t\tO\nzinc\tD1\tB-Drug\nnow\t\tO\n",
        "Take\tO\t\nzinc\tB-Drug\tD1\nnow\tO\t\n",
        "Take\t\tO\t\nzinc\tB-Drug\nnow\t\t\tO\n",
    ],
)
def test_two_tabs_are_an_empty_cell_or_only_align(convert, write, text):
    task = convert(write("c", text))
    assert (task.notes, task.spans) == (["Take zinc now\n"], [("zinc", "Drug")])


def test_the_columns_after_a_submissions_tags(convert, write):
    corpus = write("c", "Take O B-VP\nzinc B-Drug B-NP\n")
    gold = convert(corpus, "--tag_columns", 2).gold
    assert evaluate(gold, corpus).score == 1
    assert "each hold tags" in refusal(lambda: evaluate(gold, write("run", "Take O B-Drug\nzinc B-Drug O")))
    (warning,) = evaluate(gold, write("run", "Take O LABEL_0\nzinc B-Drug LABEL_0")).warnings
    assert warning.endswith("the tags in column 2 are scored, and not column 3")


def test_a_note_that_begins_another_may_come_second(convert, write):
    short, long = "No O\nrash B-Sign\n", "No O\nrash O\n\nA O\ncough B-Sign\n"
    gold = convert(write("c", f"#DOCSTART\n{short}#DOCSTART\n{long}")).gold
    assert evaluate(gold, write("run", f"{long}\n{short}")).score == 1


def test_prose_and_json_are_no_conll(convert, write):
    gold, entry = convert(KNEES).gold, json.dumps(one_span("a", 0, 4, note="vitamin B or O type")[0])
    for run in ("[{ " + entry[1:] + "]", zipped({"run.json": entry, "README.txt": "Here I describe team B"})):
        assert evaluate(gold, write("run", run)).predictions.documents["a"].spans[0].end == 4


def test_unused_columns_are_named_and_can_be_chosen(convert, write):
    assert "so column 3 is not used" in convert("conll-tag-not-last").said
    corpus = write("c", "be\twere\tO\nrash\trashes\tB-Sign\n")
    task = convert(corpus, "--word_column", 2)
    assert (task.notes, evaluate(task.gold, corpus).score) == (["were rashes\n"], 1)
    assert "must be among column 3" in convert(corpus, "--tag_columns", 2, status=1).said
    assert "are for CoNLL files" in convert(KNEES, "--by_sentence", status=1).said


def test_several_tag_columns_are_refused_until_they_are_named(convert):
    case = "conll-several-tag-columns"
    assert "add --tag_columns 3,4" in convert(case, status=1).said
    assert convert(case, "--tag_columns", 4).spans == [("knee", "Anatomy")]
    task = convert(case, "--tag_columns", "3,4")
    assert [text for text, _ in task.spans] == ["Left knee arthritis", "knee", "Velmarin"]
    assert evaluate(task.gold, CASES / case / "c.tsv").score == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            (CASES / "conll-word-with-space" / "c.conll").read_text(),
            "line 2: 5 cells.*if a word holds a space",
        ),
        ("a O\nb B-X|B-Y\n", "line 2: column 2 has several tags in one cell"),
        ("a O\nb O\n\n#c X\n", "line 4: column 2 has no tag"),
        ("1" + " O" * 200, "over the limit of 100 columns"),
    ],
)
def test_conll_lines_with_two_readings_are_refused(convert, write, text, said):
    assert all(part in convert(write("c", text), status=1).said for part in said.split(".*"))


@pytest.mark.parametrize(
    "marker", ["###MEDLINE:", "# newdoc id = ", "#DOCSTART ", "-DOCSTART- ", "# doc_id = "]
)
def test_document_markers(convert, write, marker):
    text = (CASES / "conll-abstract-markers" / "c.iob2").read_text().replace("###MEDLINE:", marker)
    notes = [f"ZK{n} binds\nIt lowers ZK{n}\nZK{n} fell\n" for n in (1, 2, 3)]
    assert convert(write("c", text)).notes == notes


def test_one_marked_document_says_how_to_get_more(convert):
    said = convert("label-studio-conll-one-document").said
    assert "add --by_sentence" in said and "No test or val split is held out" in said
    assert len(convert("label-studio-conll-one-document", "--by_sentence").notes) == 8


def test_a_taggers_conll_is_a_submission(convert, write):
    gold, run = convert("conll-as-submission").gold, CASES / "conll-as-submission" / "run.conll"
    for path in (run, write("run.zip", zipped({"out/run.txt": run.read_text()}))):
        report = evaluate(gold, path)
        assert (report.score, report.warnings) == (1, [])


@pytest.mark.parametrize(
    ("run", "said"),
    [
        ("Velmarin B-Drug O\nhelped O O\n", "keep only the words and the predicted tags"),
        ("Zyxorin B-Drug\nhelped O\n", "line 1: the words from here on are those of no note"),
        ("Velmarin B-Drug\n", "none cut off"),
        ("Velmarin B-Drug\nhelped O\n\nVelmarin O\nhelped O\n", "line 4: the words from here on"),
    ],
)
def test_conll_that_could_be_scored_wrongly_is_refused(convert, write, run, said):
    gold = convert("conll-as-submission").gold
    assert said in refusal(lambda: evaluate(gold, write("run", run)))


def test_conll_is_placed_in_notes_that_are_spaced_otherwise(convert, write):
    write("c/a.txt", "\ufeffNo rash.\r\n\r\nDry-mouth  came.")
    gold = convert(write("c/a.ann", "T1\tSign 4 8\trash\nT2\tSign 11 20\tDry-mouth").parent).gold
    run = "No O\nrash B-Sign\n. O\n\nDry B-Sign\n- I-Sign\nmouth I-Sign\ncame O\n. O\n"
    assert evaluate(gold, write("run", run)).score == 1


def test_a_variants_id_is_one_label(convert):
    folder = convert("pubtator-variant-ids", "--kind", "multilabel").folder
    assert (folder / "labels.csv").read_text() == "label,name\n1,p|SUB|R|45|W\n2,p|SUB|W|45|R\n45,45\n"
    gold = load_gold(folder / "train.csv", task=folder / "task.toml")
    assert gold.labels == [[1, 45], [2]]


def test_a_gzipped_corpus(convert):
    assert convert("corpus-gzipped").spans == [("Velmarin", "Drug"), ("rash", "Sign")]


def test_the_advice_for_paragraphs_keeps_them_all(convert, write):
    said = convert("pubtator-paragraphs-share-id", status=1).said
    assert "give each an id of its own, such as 5-1 and 5-2" in said and "keep one" not in said
    blocks = (CASES / "pubtator-paragraphs-share-id" / "c.txt").read_text().split("\n\n")
    mended = "\n".join(block.replace("5", f"5-{number}") for number, block in enumerate(blocks, 1))
    assert len(convert(write("c", mended)).spans) == 2


def test_spans_that_begin_with_a_space(convert):
    report = evaluate(
        convert("spans-with-leading-space").gold, CASES / "spans-with-leading-space" / "run.json"
    )
    assert report.score == 0
    assert "100% of the spans begin with a space" in report.warnings[0]


def test_a_text_in_json_is_checked_against_its_offsets(convert):
    task = convert(KNEES)
    assert (
        evaluate(
            task.gold, one_span("a", 0, 27, fragments=[[0, 12], [23, 27]], text="Pain in left knee")
        ).warnings
        == []
    )
    wrong = one_span("a", 0, 7, text="Zyxorin")
    (warning,) = evaluate(task.gold, wrong).warnings
    assert "do not select the text that is quoted" in warning and "Zyxorin" not in warning
    (task.folder / "data" / "a.json").write_text(json.dumps({"annotations": wrong[0]["predictions"]}))
    assert "1 gold span do not select" in task.gold.warnings[0]


def test_a_zip_of_ann_files_beside_other_files(convert, write):
    gold, files = convert(KNEES).gold, {"a.ann": (CASES / KNEES / "c" / "a.ann").read_text()}
    report = evaluate(gold, write("run", zipped(files | {"config.json": '{"lr": 1}', "a.txt": "Pain O"})))
    assert report.score == 1 and report.warnings[0].endswith("want of predictions: config.json")
    both = zipped(files | {"run.json": json.dumps(one_span("a", 0, 4))})
    assert "several submissions (run.json, 1 .ann file)" in refusal(
        lambda: evaluate(gold, write("run", both))
    )


@pytest.mark.parametrize("gold_form", ["NFC", "NFD"])
def test_a_macs_zip_with_accents_in_its_names(convert, write, gold_form):
    name, line = unicodedata.normalize(gold_form, "fièvre"), "T1\tSign 0 4\trash"
    write(f"c/{name}.txt", "rash")
    gold = convert(write(f"c/{name}.ann", line).parent).gold
    # As an earlier release packed it, with the accents as they were.
    stored = json.loads(gzip.decompress(pack_bytes(gold))) | {"ids": [name]}
    on_a_mac = unicodedata.normalize("NFD", "fièvre").encode()
    run = write(
        "run.zip", zipped({"x" * len(on_a_mac) + ".ann": line}).replace(b"x" * len(on_a_mac), on_a_mac)
    )
    assert "fi" in zipfile.ZipFile(run).namelist()[0] != on_a_mac.decode() + ".ann"
    for each in (gold, read_pack(Source("pack", gzip.compress(json.dumps(stored).encode())))):
        assert evaluate(each, run).score == 1


def test_the_nearest_id_and_category_are_named(convert, write):
    write("c/19307547.txt", "rash")
    gold = convert(write("c/19307547.ann", "T1\tSymptoms 0 4\trash").parent).gold
    run = zipped({"19307547.ann": "T1\tSymptom 0 4\trash", "19307547 - Copy.ann": ""})
    said = refusal(lambda: evaluate(gold, write("run", run)))
    assert "the nearest id is 19307547" in said and "did you mean Symptoms?" in said


def test_types_that_look_like_numbers_are_text(convert, write):
    task = convert(write("c", "a B-0389\nb B-389\nc B-Other\n"))
    assert task.gold.task.labels == {1: "0389", 2: "Other", 389: "389"}
    assert task.spans == [("a", "0389"), ("b", "389"), ("c", "Other")]
    assert "category 1 is unknown" in refusal(lambda: evaluate(task.gold, one_span("c-00001", 0, 1)))
    (task.folder / "data" / "c-00001.json").write_text(
        json.dumps({"annotations": one_span("", 0, 1)[0]["predictions"]})
    )
    assert "must be given by name" in refusal(lambda: task.gold)
