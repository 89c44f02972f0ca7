"""What the public pages say. tests/server/test_board_browser.py has how they look and behave."""

import re

import pytest

from tests.server.kit import DEADLINE, LABELS, PRIVATE, answers

SITES = ["islet"] * 2 + ["north", "south"] * 19


@pytest.fixture
def season(sqlite_season):
    return sqlite_season


def text_of(season, path):
    response = season.client.get(path)
    assert response.status_code == 200, path
    return " ".join(re.sub(r"<[^>]+>", " ", response.text).split())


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


def test_a_board_explains_itself_above_the_table(season):
    season.add_task()
    season.accepted(season.team("A"), answers())
    season.publish()
    above, _, table = season.client.get("/tasks/triage").text.partition("<table")
    assert all(f"<dt>{term}</dt>" in above for term in ("The score", "Rank range", "95% interval"))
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
    assert "site: north 0.8750 0.6250 +0.2500" in pages["compare"] and "No test says" in pages["compare"]
    for name, page in pages.items():
        assert not re.search(r"\b(islet|west|ward|clinic)\b", page)
        assert season.client.get(f"/tasks/triage/main/final/{name}").status_code == 404


def test_only_entries_on_the_board_can_be_compared(season):
    season.add_task()
    token = season.team("A")
    season.accepted(token, answers(range(35)))
    assert "not yet two entries" in text_of(season, "/tasks/triage/main/public/compare")
    season.accepted(token, answers(range(30)))
    season.accepted(season.team("B"), answers())
    season.publish()
    address = "/tasks/triage/main/final/compare"
    assert "B is clearly ahead of A . A B" in text_of(season, f"{address}?a=2&b=3")
    assert "Neither" in text_of(season, f"{address}?a=2&b=2")
    assert [season.client.get(f"{address}?a={bad}").status_code for bad in (1, 99, "x")] == [404] * 3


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
