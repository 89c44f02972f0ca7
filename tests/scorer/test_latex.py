import re

import pytest

from scorer.output.latex.text import _ORDINARY, typeset, wrapped
from scorer.output.tables import Strong, TextTable, csv_bytes
from tests.latex import compile_paper

NAMES = [
    "فريق الأمل",
    "مختبر 12 (NLP) للغة",
    "Müller & Søn_100% #1 {x} ~^\\ <a|b> --",
    "[*] \\input{secret} $",
    "Команда Ελλάδα Nguyễn Wałęsa",
    "W" * 60,
    "The University Hospital Group for Clinical Language Processing",
    "zero\u200bwidth\u202e\x07",
]
HEADER = ["Rank", "Team", "System", "Final score", "95% interval", "Rank range", "Base score", "Span F1"]


def board(names=NAMES, teams=61):
    names = [*names, *(f"Team {number}" for number in range(teams))][:teams]
    figures = ["0.5123–0.6123", "2–14", "0.6123", Strong("0.6123"), "0.6123", "0.4123 (African American)"]
    rows = [[str(rank), name, f"{name} run", "0.5623†", *figures] for rank, name in enumerate(names, 1)]
    title = f"{names[0]}: results (medtask-kit:0.1.0|task:medexact|tokenizer:punkt|gold:0123456789ab)"
    return TextTable(title, [*HEADER, "Token F1", "Worst group"], rows, 3, 2, "tab:x", "A note. " * 30)


def tables():
    groups = [f"A subgroup with a name of forty-nine characters {number}" for number in range(25)]
    wide = TextTable("Wide", ["Team", *groups], [[name, *["0.1234"] * 25] for name in NAMES])
    prose = TextTable("Prose", ["Team", "Description"], [["A", "We fine-tuned a model. " * 90]] * 5, 2)
    letters = TextTable("Letters", ["All"], [["".join(sorted(_ORDINARY))]])
    return "\n".join(table.latex() for table in (board(), wide, prose, letters, TextTable("None", ["A"], [])))


def test_tables_fit_a_two_column_paper_in_every_script(tmp_path):
    joined, alone = (rf"\sbox{box}{{{typeset(text)}}}" for box, text in enumerate(["بببببب", "ب"]))
    check = r"\ifdim\wd0>4\wd1\errmessage{Arabic letters do not join}\fi"
    compile_paper(tmp_path, f"{tables()}\n{joined}{alone}{check}")


def test_pdflatex_needs_no_package_and_warns_of_what_it_cannot_set(tmp_path):
    long = TextTable("Many floats", ["Pair"], [["a, b"]] * 2500)
    bare = r"\documentclass[a4paper,twocolumn]{article}"
    compile_paper(tmp_path, tables() + long.latex(), "pdflatex", bare, "Overfull|too large|Missing char")
    assert "no font for some text" in (tmp_path / "paper.log").read_text("latin-1")


def test_a_table_shrinks_to_a_smaller_page(tmp_path):
    small = r"\documentclass[a5paper]{article}\usepackage{graphicx}"
    table = TextTable("Scores", board().header, board(["A"]).rows)
    compile_paper(tmp_path, table.latex(), "pdflatex", small)


@pytest.mark.parametrize(
    ("body", "fault"), [(r"\par\mbox{\rule{20cm}{1pt}}", "Overfull"), ("فريق", "Missing character")]
)
def test_the_check_itself_finds_faults(body, fault, tmp_path):
    with pytest.raises(AssertionError, match=fault):
        compile_paper(tmp_path, body)


def test_a_script_that_the_font_lacks_gets_a_stand_in_and_a_warning(tmp_path):
    compile_paper(tmp_path, board(["医学 🚀"], 2).latex(), faults="Overfull|Missing character")
    assert "no font for some text" in (tmp_path / "paper.log").read_text("utf-8")


def test_every_row_is_set_once_and_a_narrow_table_takes_one_column():
    text = board(["A"]).latex()
    assert re.findall(r"(?m)^(\d+) &", text) == [*map(str, range(1, 62))]
    assert text.count(r"\begin{table*}") == 2 and text.count(r"\label") == 1
    assert r"\begin{table}" in TextTable("Small", ["System", "Score"], [["ours", "0.5"]]).latex()


def test_a_right_to_left_name_keeps_its_numbers_and_brackets_in_order():
    assert typeset("فريق الأمل 12") == r"12 \medtasktext{1}{فريق الأمل}{{[}Arabic{]}}"
    assert typeset("فريق (baseline)").startswith("(baseline) ")
    assert typeset("مختبر 12 (NLP)").startswith("(NLP) 12 ")
    assert typeset("Wałęsa") == r"Wał\medtasktext{0}{ę}{e}sa"


def test_words_are_cut_only_if_they_must_be():
    assert wrapped("clinical language group", 8) == ["clinical language", "group"]
    assert wrapped("0" * 10, 2) == ["0000", "0000", "00"]


def test_no_csv_cell_or_heading_is_a_formula():
    assert csv_bytes(["team", "=x"], [["@a", -1.5]]).decode("utf-8-sig") == '"team","\'=x"\n"\'@a",-1.5\n'
