"""What the public pages say. tests/server/test_board_browser.py has how they look and behave."""

import csv
import io
import re

import pytest

from server.boards.across import Facet
from server.teams.accounts import add_team
from tests.server.kit import DEADLINE, LABELS, PRIVATE, answers, words

SITES = ["islet"] * 2 + ["north", "south"] * 19


@pytest.fixture
def season(sqlite_season):
    return sqlite_season


def text_of(season, path):
    response = season.client.get(path)
    assert response.status_code == 200, path
    return " ".join(re.sub(r"<[^>]+>", " ", response.text).split())


def csv_at(season, path):
    response = season.client.get(path)
    assert response.mimetype == "text/csv", path
    return list(csv.reader(io.StringIO(response.data.decode("utf-8-sig"))))


def test_the_obvious_addresses_lead_to_pages(season):
    season.add_task()
    season.accepted(season.team("A"), answers([0]))
    season.publish()
    for path in ("/tasks", "/tasks/", "/tasks/triage/", "/tasks/triage/main/public"):
        assert "0.9750" in text_of(season, path)
    assert "0.975" in season.client.get("/tasks/triage/main/public.csv").text
    assert season.client.get("/tasks/other").status_code == 404


def test_the_public_board_after_publication(season):
    season.add_task(private=PRIVATE)
    season.accepted(season.team("A"), answers([0]))
    assert "ranks can change" in text_of(season, "/tasks/triage/main/public")
    season.publish()
    page = season.client.get("/tasks/triage/main/public").text
    assert "ranks can change" not in page and 'href="/tasks/triage/main/public.csv"' in page
    assert '"A","",False,0.95,' in season.client.get("/tasks/triage/main/public.csv").text


def test_the_home_page_explains_tasks_and_puts_published_results_first(season):
    season.add_task("--name", "other", labels=LABELS[::-1])
    season.add_task("--phase", "test")
    season.accepted(season.team("Winner"), answers())
    season.publish()
    season.add_task("--phase", "practice", "--closes", DEADLINE)
    (season.folder / "pages/triage.md").write_text("# Triage\n\nSay where a patient goes.\n\nSmall print.")
    season.edit("[tasks.triage]", '[tasks.triage]\npage = "pages/triage.md"')
    page = text_of(season, "/")
    assert page.index("Say where a patient goes.") < page.index("Winner") < page.index("No entries yet")
    assert "Accuracy" in page and "Small print" not in page


@pytest.mark.parametrize(
    ("later", "options", "leaders"),
    [
        ("test", [], "Test · 1 team Accuracy 1 Leader"),
        ("final", ["--private_share", "0.5"], "Final · 1 team Accuracy 1 Leader"),
        ("final", ["--blind"], "Final · 1 team Accuracy Blind"),
        ("post", [], "Dev: final results · 1 team Accuracy 1 Winner"),
        ("practice", ["--private_share", "0.5"], "Dev: final results · 1 team Accuracy 1 Winner"),
    ],
)
def test_results_give_way_to_a_running_test_but_not_to_practice(season, clock, later, options, leaders):
    season.add_task("--phase", "dev")
    season.accepted(season.team("Winner"), answers())
    season.publish()
    season.add_task("--phase", later, "--opens", "2030-03-02 00:00 UTC", *options, labels=[0, 1] * 20)
    assert "Dev: final results" in words(season.client.get("/"))
    clock.advance(days=1)
    season.accepted(season.team("Leader"), answers())
    page = words(season.client.get("/"))
    assert leaders in page
    assert "Winner" in page and ("Leader" in page) == ("--blind" not in options)


def test_a_later_phase_on_the_published_gold_is_practice_whatever_its_name(sqlite_season):
    season = sqlite_season
    season.add_task("--phase", "test", private=PRIVATE)
    season.accepted(season.team("Winner"), answers())
    season.publish()
    season.add_task("--phase", "post-test", private=PRIVATE)
    assert "Test: final results · 1 team Accuracy 1 Winner" in words(season.client.get("/"))


def test_the_home_page_gives_dates_with_a_server_and_without(season, clock):
    season.add_task("--opens", "2030-03-05 00:00 UTC", "--closes", DEADLINE)
    opens, closes = (
        "Opens 5 Mar 2030, 00:00 UTC",
        "Deadline 10 Mar 2030, 23:59:59 AoE (11 Mar 2030, 11:59:59 UTC)",
    )
    assert f"{opens} in 3 days {closes}" in text_of(season, "/")
    clock.advance(days=4)
    assert f"{closes} in 5 days" in text_of(season, "/")
    season.run("export", "site", "--output", season.root / "site")
    copy = (season.root / "site/index.html").read_text("utf-8")
    assert closes in copy and "days" not in copy


@pytest.mark.parametrize(
    ("close", "said"),
    [
        (2, "Any of A, C0 and C1 could be first."),
        (5, "Any of 6 teams could be first. A, C0, C1, C2, C3 and C4"),
    ],
)
def test_those_who_could_be_first_are_named(season, close, said):
    """B is second, but is wrong wherever A is and more. The others are wrong elsewhere."""
    season.add_task(labels=(labels := LABELS * 3))
    wrong = {"A": range(30), "B": range(39)} | {f"C{number}": range(60, 100) for number in range(close)}
    for name, rows in wrong.items():
        season.accepted(add_team(season.event, "test", name), answers(rows, labels=labels))
    season.publish()
    for path in ("/", "/tasks/triage"):
        assert said in words(season.client.get(path))


def test_a_board_explains_itself_above_the_table(season):
    season.add_task()
    season.accepted(season.team("A"), answers())
    season.publish()
    above, _, table = season.client.get("/tasks/triage").text.partition("<table")
    assert all(f"<dt>{term}</dt>" in above for term in ("The score", "Rank range", "95% interval"))
    assert "In simulations it did so on 93% or more." in above and "95% confidence" not in above + table
    assert "93\\% or more" in season.client.get("/tasks/triage/main/results.tex").text
    assert ">Rank range</th>" in table and '<svg class="axis"' in table


def test_tables_across_teams_show_what_entries_show_and_no_more(season):
    labels = [2, 2] + [row % 2 for row in range(38)]
    sites = ["islet"] * 2 + ["north"] * 8 + ["south"] * 7 + ["west"] * 3 + ["south"] * 20
    season.add_task("--feedback", "detailed", labels=labels, sites=sites, private=PRIVATE)
    season.accepted(season.team("A"), answers([2, 4, 6, 30], labels=labels))
    season.accepted(season.team("B"), answers([3], labels=labels))
    pages = {
        name: text_of(season, f"/tasks/triage/main/public/{name}")
        for name in ("groups", "classes", "compare")
    }
    assert "1 B 0.8750 (best) 1.0000 (best) 2 A 0.6250 1.0000 (best)" in pages["groups"]
    assert "Team home 1 B 1.0000 (best) 2 A 0.8000" in pages["classes"]
    assert (
        "site: north 8 rows 0.8750 0.6250 +0.2500" in pages["compare"] and "No test says" in pages["compare"]
    )
    for table in ("groups", "classes"):
        pages[f"{table}.csv"] = season.client.get(f"/tasks/triage/main/public/{table}.csv").text
    pages["compare.csv"] = season.client.get("/tasks/triage/main/public/compare.csv").text
    for name, page in pages.items():
        assert not re.search(r"\b(islet|west|ward|clinic)\b", page)
        assert season.client.get(f"/tasks/triage/main/final/{name}").status_code == 404


def test_a_category_has_a_page_and_rows_to_download_and_its_size_waits_for_publication(season):
    season.add_task("--feedback", "detailed")
    season.accepted(season.team("A"), answers([0, 3]))
    season.accepted(season.team("B"), answers([1, 4, 7]))
    season.run("baseline", season.accepted(season.team("C"), answers())["id"])
    board, home = "/tasks/triage/main/public", Facet("home", {}).slug
    for size, said in (("", "Its size appears when"), ("14", "It has 14 rows in the gold.")):
        if size:
            season.publish()
        page = text_of(season, f"{board}/classes/{home}")
        assert said in page and "The median is 0.9616." in page
        assert "– C Baseline 1.0000 – 1 B 1.0000 (best) 2 2 A 0.9231 1" in page
        assert [row for row in csv_at(season, f"{board}/classes.csv") if row[1] == "home"] == [
            ["category", "home", size, "", "C", "", "True", "1.0", "3"],
            ["category", "home", size, "1", "B", "", "False", "1.0", "2"],
            ["category", "home", size, "2", "A", "", "False", "0.9231", "1"],
        ]
        header, *rows = csv_at(season, f"{board}/compare.csv?a=1&b=3")
        assert header[3:] == ["A", "C (baseline)", "difference"]
        assert ["category", "home", size, "0.9231", "1.0", "-0.0769"] in rows
        for path in (f"{board}/classes", f"{board}/compare", "/entries/1"):
            assert ("14 rows" in text_of(season, path)) == bool(size)
    assert season.client.get(f"{board}/groups/{home}").status_code == 404


def test_the_hardest_category_is_the_same_on_the_board_and_in_the_overview(season):
    """By the mean, or with the baseline, home would be the hardest."""
    season.add_task()
    for name, wrong in {"A": [1], "B": [1, 4], "C": range(0, 40, 3), "Base": range(0, 40, 3)}.items():
        number = season.accepted(season.team(name), answers(wrong))["id"]
    season.run("baseline", number)
    season.publish()
    season.run("export", "overview", "--output", season.root / "overview")
    overview = (season.root / "overview/triage/main/tables/classes.csv").read_text("utf-8")
    for text in (
        overview,
        *(text_of(season, f"/tasks/triage/main/final/{x}") for x in ("classes", "compare")),
    ):
        assert re.findall(r"\b(home|clinic|ward)\b", text) == ["clinic", "ward", "home"]


def test_a_link_to_an_entry_that_its_team_has_improved_on_leads_to_the_present_one(season):
    season.add_task()
    token = season.team("A")
    for wrong in (10, 20, 5):
        season.accepted(token, answers(range(wrong)))
    season.accepted(season.team("B"), answers())
    address = "/tasks/triage/main/public/compare"
    page = words(season.client.get(f"{address}?a=1&b=4"))
    assert "Entry 1 is no longer on this board, so this is the present entry of A." in page
    assert "Accuracy 0.8750 1.0000 -0.1250" in page
    assert 'href="/entries/3">See the present entry' in season.client.get("/entries/1").text
    # No board has shown entry 2, so nothing says whose it is.
    assert season.client.get(f"{address}?a=2").status_code == 404
    assert season.client.get("/entries/2").text.replace("/2", "/9") == season.client.get("/entries/9").text
    season.run("team withdraw", "A")
    assert season.client.get(f"{address}?a=1").status_code == 404


def test_nothing_says_whose_a_blind_phases_earlier_upload_was(season):
    season.add_task("--blind")
    token = season.team("Canary")
    for wrong in (10, 5):
        season.accepted(token, answers(range(wrong)))
    season.publish()
    for path in ("/entries/1", "/tasks/triage/main/final/compare?a=1"):
        response = season.client.get(path)
        assert response.status_code == 404 and "Canary" not in response.text


def test_only_entries_on_the_board_can_be_compared(season):
    season.add_task()
    token = season.team("A")
    season.accepted(token, answers(range(35)))
    assert "not yet two entries" in text_of(season, "/tasks/triage/main/public/compare")
    season.accepted(token, answers(range(30)))
    season.accepted(season.team("B"), answers())
    season.publish()
    address = "/tasks/triage/main/final/compare"
    assert "B is clearly ahead of A . Overall Metric A B" in text_of(season, f"{address}?a=2&b=3")
    assert "Neither" in text_of(season, f"{address}?a=2&b=2")
    assert [season.client.get(f"{address}?a={bad}").status_code for bad in ("9" * 30, 99, "x")] == [404] * 3


def test_an_entry_shows_each_figure_once_and_the_weakest_class_first(season):
    season.add_task("--feedback", "detailed")
    season.accepted(season.team("A"), answers([1, 4, 7, 10, 13]))
    page = text_of(season, "/entries/1")
    assert page.count("Accuracy") == 1
    assert page.index("clinic") < page.index("ward") < page.index("home")


def test_a_page_shows_its_images_and_no_other_file(season):
    (season.folder / "pages/home.md").write_text("![Our logo](<our logo.png>)")
    for name in ("our logo.png", "other.png"):
        (season.folder / "pages" / name).write_bytes(b"image")
    assert '<img src="/images/pages/our%20logo.png" alt="Our logo"' in season.client.get("/").text
    assert season.client.get("/images/pages/our%20logo.png").data == b"image"
    for name in ("pages/other.png", "event.db", "pages/../event.toml"):
        assert season.client.get(f"/images/{name}").status_code == 404
