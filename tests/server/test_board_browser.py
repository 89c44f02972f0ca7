"""The static site in Chromium, opened from files: narrow screens, print, sorting and search."""

import shutil

import pytest

from server.teams.accounts import add_team
from tests.server.kit import PRIVATE, Season, answers

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
LONG_GROUP = "Native Hawaiian or Other Pacific Islander (other)"
NAMES = ["Gastroenterologists", "Équipe", "فريق الأمل", *(f"Team {number}" for number in range(4, 15))]
BOARD = "tasks/triage/main.html"
PAGES = ["index.html", BOARD, "entries/1.html"]
PAGES += [f"tasks/triage/main/final/{name}.html" for name in ("groups", "classes", "compare")]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    season = Season(tmp_path_factory.mktemp("boards"))
    season.add_task(private=PRIVATE, sites=[LONG_GROUP, "south"] * 20)
    description = f"https://example.org/{'x' * 300}\n\nنظام بسيط."
    for place, name in enumerate(NAMES):
        token = add_team(season.event, "test", name)
        season.accepted(token, answers(range(20, 20 + place)), description=description)
    season.publish()
    season.run("export", "site", "--output", season.root / "site")
    season.event.database.close()
    return season.root / "site"


@pytest.fixture(scope="module")
def visit(site):
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        pages = {script: browser.new_page(java_script_enabled=script) for script in (True, False)}

        def opened(name, width=1280, script=True, media="screen"):
            page = pages[script]
            page.set_viewport_size({"width": width, "height": 600})
            page.emulate_media(media=media)
            page.goto((site / name).as_uri())
            return page

        yield opened
        browser.close()


def teams(page):
    return page.locator("tbody tr:visible th a").all_inner_texts()


@pytest.mark.parametrize(
    ("width", "media"), [(390, "screen"), (640, "screen"), (820, "screen"), (1250, "screen"), (700, "print")]
)
def test_every_figure_is_on_the_page_and_names_stay_whole(visit, width, media):
    for name in PAGES:
        assert visit(name, width, media=media).evaluate("document.documentElement.scrollWidth") <= width, name
    page = visit(BOARD, width, script=False, media=media)
    row = page.locator("tbody tr").nth(3)
    assert row.locator("td.num:visible").count() == row.locator("td.num").count() == 7
    assert LONG_GROUP in row.inner_text()
    assert page.locator("tbody th bdi").first.evaluate("name => name.getClientRects().length") == 1
    assert page.locator(".search:visible, button:visible").count() == 0


@pytest.mark.parametrize("width", [390, 1280])
def test_sorting_and_search_by_keyboard_under_a_sticky_header(visit, width):
    page = visit(BOARD, width)
    page.get_by_role("searchbox").press_sequentially("EQUIPE")
    assert teams(page) == ["Équipe"] and page.get_by_role("status").inner_text() == "1 of 14 entries"
    page.get_by_role("searchbox").fill("")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert teams(page)[:4] == ["Équipe", "Gastroenterologists", "Team 4", "Team 5"]
    for expected in (NAMES, NAMES[::-1]):
        page.get_by_role("button", name="Accuracy").press("Space")
        assert teams(page) == expected
    assert page.locator("[aria-sort=ascending]").inner_text() == "Accuracy"
    assert page.locator("tbody tr").last.locator(".best").count() == 6
    page.locator("tbody tr").nth(2).evaluate("row => row.scrollIntoView()")
    assert 0 <= page.get_by_role("button", name="Rank", exact=True).bounding_box()["y"] < 40


def test_any_two_entries_side_by_side_without_a_server(visit):
    page = visit("entries/14.html")
    page.get_by_role("link", name="Compare it").click()
    verdict, scores = page.locator(".verdict:visible"), page.locator("[data-figure]").first.locator("td")
    playwright.expect(verdict).to_have_text("Gastroenterologists is clearly ahead of Team 14.")
    playwright.expect(scores).to_have_text(["0.3500", "1.0000", "-0.6500"])
    page.get_by_label("Second entry").select_option("13")
    playwright.expect(verdict).to_have_text("Neither is clearly ahead of the other.")
    playwright.expect(scores).to_have_text(["0.3500", "0.4000", "-0.0500"])
