import gzip
import json
import stat
import subprocess
import sys
from pathlib import Path

import nltk
import pytest

from scorer import InputError, evaluate, load_gold
from scorer.cli.shared import require_extra
from scorer.kinds.spans.medexact import tokens
from scorer.tasks.packs import pack_bytes
from tests.scorer.conftest import GOLD
from tests.scorer.test_released import assert_holds

RELEASED = Path(__file__).parent / "released"


def test_exit_statuses_and_streams(notes, scorer):
    partial = scorer("evaluate", *notes.options, "--predictions", notes.submission({"1_10_1": []}))
    assert "Warning: No entry" in partial.stderr
    assert "Warning" not in partial.stdout
    assert (
        "absent.json: cannot be read"
        in scorer("evaluate", *notes.options, "--predictions", "absent.json", status=1).stderr
    )
    assert "--gold or --gold_dir" in scorer("evaluate", "--predictions", "x", status=2).stderr


def test_gold_file_replaces_the_folder_and_empty_options_are_absent(notes, scorer):
    options = [
        "--gold_dir",
        "unread",
        "--gold_file",
        notes.root / "data" / "1_10_1.json",
        "--tokenizer",
        "plain",
    ]
    options += [
        "--raw-text-dir",
        notes.root / "raw_text",
        "--stats_csv",
        "",
        "--split_file",
        "",
        "--output",
        "",
    ]
    printed = scorer(
        "evaluate", *options, "--predictions", notes.submission({"1_10_1": GOLD["1_10_1"]})
    ).stdout
    assert "Token F1:\n  1.0000\n=====" in printed


def test_the_output_never_overwrites_an_input(notes, scorer):
    predictions = notes.submission()
    before = predictions.read_bytes()
    scorer("evaluate", *notes.options, "--predictions", predictions, "--output", predictions, status=2)
    assert predictions.read_bytes() == before


def test_intervals_are_added_on_request(notes, scorer):
    output = notes.root / "new" / "out.json"
    options = ["--predictions", notes.submission(), "--intervals", "--seed", 4, "--output", output]
    assert "group labels shuffled" in scorer("evaluate", *notes.options, *options).stdout
    intervals = json.loads(output.read_text())["intervals"]
    assert (intervals["seed"], intervals["patients"], intervals["groups"][0]["interval"]) == (4, 2, None)


def test_a_pack_is_private_and_refuses_options_that_it_would_ignore(notes, scorer):
    pack = notes.root / "gold.pack"
    scorer("pack", *notes.options, "--output", pack)
    assert stat.S_IMODE(pack.stat().st_mode) == 0o600
    assert load_gold(pack, task="medexact").signature == notes.load().signature
    with pytest.raises(InputError, match="leave out --split_file"):
        load_gold(pack, split_file="x")
    with pytest.raises(InputError, match="for the task medexact, not abstracts"):
        load_gold(pack, task="abstracts")


def test_scoring_whole_words_from_a_pack_imports_nothing_heavy(notes):
    arguments = [str(notes.write("gold.pack", pack_bytes(notes.load()))), str(notes.submission())]
    program = (
        "import sys, scorer, scorer.cli\n"
        "print(scorer.evaluate(scorer.load_gold(sys.argv[1]), sys.argv[2]).score,"
        "sorted({'nltk', 'rich', 'jinja2', 'flask', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, *arguments], text=True) == "1.0 []\n"


def test_damaged_and_newer_packs_are_refused(notes):
    data = pack_bytes(notes.load())
    with pytest.raises(InputError, match="damaged"):
        load_gold(notes.write("gold.pack", data[:-20]))
    newer = json.loads(gzip.decompress(data)) | {"version": 99}
    with pytest.raises(InputError, match=r"format 99 is newer .* upgrade"):
        load_gold(notes.write("gold.pack", gzip.compress(json.dumps(newer).encode())))


@pytest.mark.parametrize(("kind", "predictions"), [("spans", "spans.json"), ("labels", "labels.csv")])
def test_released_packs_open_with_the_same_report(kind, predictions):
    report = evaluate(load_gold(RELEASED / f"{kind}-v1.pack"), RELEASED / predictions).to_dict()
    released = json.loads((RELEASED / f"{kind}-v1-report.json").read_text(encoding="utf-8"))
    # The signature's first field is the kit's version.
    assert report.pop("signature").split("|")[1:] == released.pop("signature").split("|")[1:]
    assert_holds(json.loads(json.dumps(report)), released, 1e-10)


def test_without_punkt_the_error_names_both_ways_out(notes, monkeypatch):
    def absent():
        raise LookupError

    asked = []
    monkeypatch.setattr(nltk.tokenize, "PunktTokenizer", absent)
    monkeypatch.setattr(nltk, "download", lambda name, **options: asked.append(name))
    tokens.word_tokenizer.cache_clear()
    with pytest.raises(InputError, match=r"NLTK_DATA.*--tokenizer plain"):
        load_gold(notes.root / "data", raw_text_dir=notes.root / "raw_text")
    assert asked == ["punkt_tab"]
    assert "tokenizer:plain" in notes.load().signature


def test_validate_needs_no_gold_and_says_what_evaluate_says(notes, scorer):
    inputs = ["--input", notes.root / "raw_text"]
    assert (
        "is valid for medexact (2 notes"
        in scorer("validate", *inputs, "--predictions", notes.submission()).stdout
    )
    bad = ["--predictions", notes.submission({"1_10_1": [(5, 2, 3), (0, 2, 44)], "1_10_2": []})]
    said = scorer("validate", *inputs, *bad, status=1).stderr
    assert said == scorer("evaluate", *notes.options, *bad, status=1).stderr
    assert len(said.splitlines()) == 3


def test_validate_checks_a_table(write, scorer):
    inputs = ["--task", "abjadmed", "--input", write("test.csv", 'Id,text,Predicted\n0,"a\nb",\n1,c,\n')]
    scorer("validate", *inputs, "--predictions", write("run.csv", "Id,Predicted\n1,0\n0,81\n"))
    said = scorer(
        "validate", *inputs, "--predictions", write("run.csv", "Id,Predicted\n1,0\n"), status=1
    ).stderr
    assert "no row for 1 id (0)" in said


def test_compare_names_systems_by_file(notes, scorer):
    files = [notes.submission({"1_10_1": []}, "poor.json"), notes.submission(GOLD, "good.json")]
    comparison = json.loads(scorer("compare", *notes.options, *files, "--format", "json").stdout)
    assert [(system["name"], system["score"]) for system in comparison["systems"]] == [
        ("good", 1),
        ("poor", 0),
    ]
    scorer("compare", *notes.options, files[0], status=2)


def test_a_missing_extra_prints_the_install_line():
    with pytest.raises(InputError, match=r'pip install "\.\[server\]"'):
        require_extra("server", "json", "no_such_module")


def test_an_output_never_replaces_a_file_of_the_gold(scorer, notes):
    file = notes.root / "data" / "1_10_1.json"
    before = file.read_bytes()
    scorer("evaluate", *notes.options, "--predictions", notes.submission(), "--output", file, status=2)
    assert file.read_bytes() == before


def test_a_path_that_cannot_be_examined_gets_a_message(scorer):
    assert "too long" in scorer("evaluate", "--gold", "x" * 300, "--predictions", "y", status=1).output


def test_a_file_for_another_split_is_refused(notes):
    gold = notes.load(split_file=notes.write("test.txt", "2_20_2"))
    with pytest.raises(InputError, match="none of its 1 document is in this split"):
        evaluate(gold, notes.submission({"1_10_1": GOLD["1_10_1"]}))


def test_content_given_as_a_path_is_not_quoted(notes):
    with pytest.raises(InputError, match="give its path") as refusal:
        evaluate(notes.load(), json.dumps([{"decision": "Zyxorin"}]))
    assert "Zyxorin" not in str(refusal.value)


def test_a_table_without_its_task_is_named_as_such(scorer, notes):
    table = notes.write("run.csv", "Id,Predicted\n0,1\n")
    for inputs in (table, notes.root / "raw_text"):
        assert "--task" in scorer("validate", "--input", inputs, "--predictions", table, status=1).output
