import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks.synthetic_systems import label_contest, multilabel_contest, span_contest
from scorer import InputError, evaluate
from scorer.kinds.labels.gold import LabelGold
from scorer.results.overview.runs import SystemRun
from scorer.results.overview.writing import write_overview
from scorer.tasks.task_files import load_task
from tests.latex import compile_file

TRUTH = [1, 1, 2, 2, 3, 3]
# Row 4 is wrong in four ways. On row 5 everyone agrees against the gold.
ANSWERS = {"a": [1, 1, 2, 2, 1, 4], "b": [1, 1, 2, 5, 2, 4], "c": [1, 5, 2, 5, 4, 4], "d": [5, 1, 5, 5, 5, 4]}


def run_of(gold, name, answers, **details):
    report = evaluate(gold, answers)
    return SystemRun(name, report.counts, report.predictions, **details)


def table(folder, name):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def column(folder, name, heading):
    return [row[heading] for row in table(folder, name)]


@pytest.fixture
def small():
    first = np.arange(6) < 2
    gold = LabelGold(load_task("abstracts"), [*"012345"], TRUTH, groups={"site": {"1": first, "2": ~first}})
    return gold, [
        run_of(gold, name, dict(enumerate(own)), team=name.upper()) for name, own in ANSWERS.items()
    ]


def test_the_analysis_of_answers_by_hand(small, tmp_path):
    gold, runs = small
    perfect = run_of(gold, "perfect", dict(enumerate(TRUTH)), baseline=True)
    write_overview(gold, [*runs, perfect], tmp_path, title="T")
    assert column(tmp_path, "ranking", "Team") == ["perfect (baseline)", "A", "B", "C", "D"]
    assert column(tmp_path, "ranking", "Rank") == ["", "1", "2", "3", "4"]
    agreement = {
        row["Team"] + row["Other team"]: 6 * float(row["Agreement"]) for row in table(tmp_path, "agreement")
    }
    assert agreement == pytest.approx({"AB": 4, "BC": 4, "AC": 3, "BD": 3, "AD": 2, "CD": 2})
    combined = {row["System"]: 6 * float(row["Accuracy"]) for row in table(tmp_path, "combined")}
    votes = {"Majority vote of the best 3": 3, "Majority vote of all 4": 3}
    assert combined == pytest.approx({"The best single system": 4, **votes, "Oracle": 4})
    assert [list(row.values()) for row in table(tmp_path, "hardest")[:3]] == [
        ["5", "0.0", "4", "4", "True"],
        ["4", "0.0", "4", "1", "False"],
        ["3", "0.25", "3", "3", "False"],
    ]
    assert column(tmp_path, "subgroups", "site: 1 (2)")[:3] == ["1.0"] * 3


def test_the_oracle_takes_each_row_from_whoever_has_it_right(small, tmp_path):
    gold, runs = small
    write_overview(gold, [runs[0], run_of(gold, "threes", dict.fromkeys(range(6), 3))], tmp_path, title="T")
    assert table(tmp_path, "combined")[-1]["Macro-F1"] == "1.0"


def test_the_public_rank_is_that_of_the_run_on_the_public_board(small, tmp_path):
    gold, runs = small
    lucky = run_of(gold, "lucky", dict(enumerate([1, 1, 1, 1, 1, 1])), team="D", ranked=False, public=True)
    public = np.arange(6) < 2
    write_overview(
        gold, [*runs, lucky], tmp_path, title="T", note="Mind this.", rows=~public, public_rows=public
    )
    assert column(tmp_path, "public-private", "Team") == ["A", "C", "B", "D"]
    assert column(tmp_path, "public-private", "Public rank") == ["1", "4", "1", "1"]
    assert column(tmp_path, "public-private", "Places gained") == ["0", "2", "-2", "-3"]
    assert column(tmp_path, "runs", "System") == ["a", "c", "b", "d", "lucky"]
    assert set(column(tmp_path, "hardest", "Id")) == set("2345")
    assert "Mind this." in (tmp_path / "index.html").read_text("utf-8")


def test_one_team_is_enough_but_none_or_a_used_folder_is_refused(small, tmp_path):
    gold, runs = small
    with pytest.raises(InputError, match="at least one team"):
        write_overview(gold, [], tmp_path / "new", title="T")
    write_overview(gold, runs[:1], tmp_path / "new", title="T")
    assert column(tmp_path / "new", "ranking", "Rank range: to") == ["1"]
    with pytest.raises(InputError, match="not empty"):
        write_overview(gold, runs, tmp_path / "new", title="T")


@pytest.mark.parametrize(
    "contest",
    [
        lambda random: multilabel_contest(random, 150, 40),
        lambda random: span_contest(random, 8, metric="micro_f1", match="overlap", worst_group_weight=0.0),
    ],
    ids=["multilabel", "positions"],
)
def test_copies_of_one_system_agree_and_combine_to_its_score(contest, tmp_path):
    made = contest(np.random.default_rng(0))
    answers = made.answer(0.9)
    write_overview(
        made.gold, [run_of(made.gold, x, answers) for x in "abc"], tmp_path, title="T", resamples=50
    )
    assert column(tmp_path, "agreement", "Agreement") == ["1.0"] * 3
    scores = [float(x) for x in column(tmp_path, "combined", made.gold.scheme.score_title)]
    assert scores == pytest.approx([evaluate(made.gold, answers).score] * 3)
    assert set(column(tmp_path, "hardest", "Check the gold")) == {"True"}


def test_an_overview_of_61_teams_compiles_and_names_stay_text(tmp_path):
    made = label_contest(np.random.default_rng(0), "abjadmed", 300)
    names = ["فريق الأمل", "<script>&_%", "=SUM(1)", "W" * 60, *(f"Team {x}" for x in range(57))]
    runs = [
        run_of(made.gold, name, made.answer(1.2 - place / 80), team=name, description="50% $x$ " * place)
        for place, name in enumerate(names)
    ]
    public = np.arange(300) < 90
    write_overview(made.gold, runs, tmp_path, title=names[0], rows=~public, public_rows=public, resamples=99)
    assert "<script>" not in (tmp_path / "index.html").read_text("utf-8")
    assert "'=SUM(1)" in column(tmp_path, "ranking", "Team")
    assert len([ElementTree.parse(path) for path in tmp_path.glob("figures/*.svg")]) == 4
    compile_file(tmp_path / "overview.tex")


def test_the_command_writes_no_note_text_and_agrees_with_its_comparison(notes, scorer, tmp_path):
    wrong = {"1_10_1": [(21, 28, 3)], "2_20_2": [(0, 20, 1)]}
    files = [notes.submission(), *(notes.submission(wrong, f"{name}.json") for name in "xy")]
    folder = tmp_path / "overview"
    result = scorer("compare", *notes.options, *files, "--overview", folder, "--format", "json")
    assert "no note text" in result.stderr
    scores = [system["score"] for system in json.loads(result.stdout)["systems"]]
    assert [*map(float, column(folder, "ranking", "Final score"))] == pytest.approx(scores)
    written = " ".join(path.read_text("utf-8") for path in folder.rglob("*.*")).lower()
    assert "1_10_1" in written and "zyxorin" not in written and "aspirin" not in written
    assert scorer("compare", *notes.options, *files, "--overview", tmp_path / "again").stdout == ""
