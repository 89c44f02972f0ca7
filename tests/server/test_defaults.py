"""What an event with default settings tells a team, and what its published board owns up to."""

import random

import numpy as np
import pytest

from benchmarks import probing
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.table_task import TableTask
from scorer.tasks.packs import pack_bytes
from server.boards.feedback import FED_BACK
from server.gold.versions import current_versions
from tests.server.kit import LABELS, PRIVATE, ROWS, answers, label_pack, words

OTHER_LABELS = random.Random(0).sample(LABELS, ROWS)


@pytest.fixture
def season(sqlite_season):
    return sqlite_season


def add(season, *options, status=0, **gold):
    pack = label_pack(season.root / "gold.pack", **gold)
    return season.run("task add", "--gold", pack, *options, status=status).output


def private_ids(season):
    with season.event.database.read() as session:
        return {name: set(each.private_ids) for name, each in current_versions(session).items()}


def test_a_live_phase_holds_back_most_patients_and_says_so(season):
    said = add(season, patients=[f"p{row // 2}" for row in range(ROWS)])
    assert all(text in said for text in ("70% of the patients", "--blind", "--no_private"))
    private = {int(name) for name in private_ids(season)["triage"]}
    assert len(private) == 28 and all(row ^ 1 in private for row in private)
    assert season.accepted(season.team("A"), answers(private))["score"] == 1
    season.publish()
    assert (season.ranks(), season.board()["fed_back"]) == ([(1, "A", 0)], False)


@pytest.mark.parametrize("option", ["--blind", "--no_private"])
def test_the_other_choices_hold_nothing_back(season, option):
    assert "held back" not in add(season, option)
    assert private_ids(season) == {"triage": set()}


def test_a_gold_without_a_phase_is_split_too(season):
    season.run("gold add", "later", "--gold", label_pack(season.root / "gold.pack"))
    assert len(private_ids(season)["later"]) == 28


def test_a_gold_too_small_to_split_asks_and_adds_nothing(season):
    said = add(season, labels=LABELS[:9], status=1)
    assert all(text in said for text in ("9 rows is too small", "--blind", "--no_private", "--private_share"))
    assert (private_ids(season), season.event.rules.tasks) == ({}, {})
    add(season, "--private_share", 0.5, labels=LABELS[:9])


@pytest.mark.parametrize("options", [[], ["--blind"], ["--private_share", "0.7"]])
@pytest.mark.parametrize("first", [{}, {"private": PRIVATE}])
def test_two_phases_on_the_same_items_hold_back_the_same_ones(season, first, options):
    add(season, "--phase", "one", **first)
    said = add(season, "--phase", "two", *options, labels=[*LABELS, *OTHER_LABELS])
    one, two = private_ids(season).values()
    assert {name for name in two if int(name) < ROWS} == one < two
    assert "also in the gold triage-one" in said and "Warning" not in said


def test_live_scores_on_what_a_blind_phase_hides_need_a_choice(season):
    add(season, "--blind")
    assert "triage keeps all of these items hidden" in add(season, "--phase", "more", status=1)
    add(season, "--phase", "again", "--blind")
    assert "Warning" not in add(season, "--phase", "larger", labels=[*LABELS, *OTHER_LABELS])
    private = private_ids(season)
    assert private["triage-again"] == set() and private["triage-larger"] > {*map(str, range(ROWS))}


def test_a_blind_phase_ranks_on_all_that_no_other_phase_shows(season):
    add(season, "--phase", "dev", private=PRIVATE)
    add(season, "--blind", labels=[*LABELS, *OTHER_LABELS])
    assert private_ids(season)["triage"] == {*map(str, range(PRIVATE.start, 2 * ROWS))}


def practice(season, token):
    add(season, "--no_private")
    season.accepted(token, answers())


def split_too_late(season, token):
    practice(season, token)
    season.run(
        "gold replace", "triage", "--gold", season.root / "gold.pack", "--private_share", 0.5, "--apply"
    )


def turned_blind(season, token):
    practice(season, token)
    season.edit('"live"', '"blind"')


def shown_in_another_phase(season, token):
    add(season, "--phase", "dev", "--no_private")
    season.accepted(token, answers())
    add(season, "--blind")
    season.accepted(token, answers(), phase="main")


@pytest.mark.parametrize("history", [practice, split_too_late, turned_blind, shown_in_another_phase])
def test_a_board_that_ranks_on_feedback_says_so(season, history):
    history(season, season.team("A"))
    season.publish("--phase", "main")
    assert season.board(phase="main")["fed_back"]
    assert FED_BACK in words(season.client.get("/tasks/triage/main"))
    assert FED_BACK in " ".join(season.client.get("/tasks/triage/main/results.tex").text.split())


def test_feedback_that_came_after_publication_or_on_no_upload_does_not_count(season):
    token = season.team("A")
    add(season, "--no_private")
    season.edit('"live"', '"blind"')
    season.accepted(token, answers())
    season.publish()
    add(season, "--phase", "practice", "--no_private")
    season.accepted(token, answers([1]), phase="practice")
    assert not season.board(phase="main")["fed_back"]
    assert FED_BACK not in words(season.client.get("/tasks/triage/main"))


def details(season, token):
    """What the pages name of the classes, and of a subgroup that is not the worst."""
    browser, part = season.browser(token), season.board()["part"]
    pages = [
        "/entries/1",
        *(f"/tasks/triage/main/{part}/{each}" for each in ("groups", "classes", "compare")),
    ]
    return [{name for name in ("clinic", "south") if name in words(browser.get(page))} for page in pages]


@pytest.mark.parametrize("release", ["publish", "detailed"])
def test_classes_and_subgroups_wait_for_publication_or_the_phases_word(season, release):
    season.add_task(sites=["north", "south"] * 20)
    token = season.team("A")
    receipt = season.accepted(token, answers([0]))
    season.accepted(season.team("B"), answers([0, 2]))
    assert receipt["worst_group"] == {"dimension": "site", "name": "north", "items": 20, "score": 0.95}
    assert details(season, token) == details(season, None) == [set()] * 4
    assert "clinic" in words(season.browser(season.organiser_token).get("/organiser/entries/1"))
    if release == "publish":
        season.publish()
    else:
        season.edit('scores = "live"', 'scores = "live"\nfeedback = "detailed"')
    assert details(season, None) == [{"clinic", "south"}, {"south"}, {"clinic"}, {"clinic", "south"}]


@pytest.mark.parametrize(
    ("options", "left"), [([], 2), (["--total_quota", 7], 6), (["--total_quota", 0], None)]
)
def test_where_the_best_counts_a_team_has_three_uploads(season, options, left):
    add(season, "--final_entry", "best", *options)
    assert season.accepted(season.team("A"), answers())["quota"]["total_left"] == left


def test_the_same_holds_for_a_phase_written_by_hand(season):
    add(season)
    season.edit("daily_quota = 5", 'final_entry = "best"')
    token = season.team("A")
    assert [season.upload(token, answers([row])).status_code for row in range(4)] == [201, 201, 201, 429]


def test_a_small_groups_figure_does_not_follow_from_the_others(season):
    sites = ["lone"] + ["mid"] * 9 + ["big"] * 30
    season.add_task("--feedback", "detailed", sites=sites, labels=(labels := [2] + [1] * 9 + [0] * 30))
    receipt = season.accepted(season.team("A"), answers([1], labels=labels))
    assert set(receipt["worst_group"].values()) == {None}
    page = words(season.client.get("/entries/1")).split("by subgroup")[1].split()
    assert {"lone", "mid", "big", "ward", "clinic", "home"}.intersection(page) == {"big", "home"}


def test_a_small_worst_group_that_counts_in_the_score_loses_only_its_name_and_size(season):
    task = TableTask(
        "triage", "labels", "Triage", {0: "a", 1: "b", 2: "c"}, metric="accuracy", worst_group_weight=0.5
    )
    groups = {"site": {"lone": np.arange(ROWS) < 2, "rest": np.arange(ROWS) >= 2}}
    pack = season.root / "gold.pack"
    pack.write_bytes(pack_bytes(LabelGold(task, [*map(str, range(ROWS))], LABELS, groups=groups)))
    season.run("task add", "--gold", pack, "--no_private")
    receipt = season.accepted(season.team("A"), answers([0]))
    assert receipt["worst_group"] == {"dimension": None, "name": None, "items": None, "score": 0.5}
    for page in ("/tasks/triage", "/entries/1"):
        assert "0.5000 name withheld" in words(season.client.get(page))


def test_probing_lifts_only_a_board_without_a_private_part(monkeypatch):
    monkeypatch.setattr(probing, "UPLOADS", 20)
    assert abs(probing.play(probing.one_row, [], 0).probing) < 1e-4
    assert probing.play(probing.one_row, ["--no_private"], 0).probing > 0.005
