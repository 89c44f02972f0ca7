"""The public pages in Chromium, served and as a static site: narrow screens, print, sorting and search."""

import shutil
import threading
from urllib.request import urlopen

import pytest
from werkzeug.serving import make_server

from scorer.kinds.multilabel.gold import MultilabelGold
from scorer.kinds.table_task import MultilabelTask
from scorer.tasks.packs import pack_bytes
from server.teams.accounts import add_team
from tests.server.kit import PRIVATE, Season, answers

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
LONG_GROUP = "Native Hawaiian or Other Pacific Islander (other)"
NAMES = [
    "Gastroenterologists",
    "Équipe",
    "جامِعة الأمل",
    "Łódź",
    *(f"Team {number}" for number in range(10, 0, -1)),
]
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
        season.accepted(token, answers(range(20, 20 + place)), description=description, system="Run 1")
    season.publish()
    season.run("export", "site", "--output", season.root / "site")
    season.event.database.close()
    return season.root / "site"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def visit(site, browser):
    """Opens a file of the static site, or a whole address."""
    pages = {script: browser.new_page(java_script_enabled=script) for script in (True, False)}

    def opened(name, width=1280, script=True, media="screen"):
        page = pages[script]
        page.set_viewport_size({"width": width, "height": 720})
        page.emulate_media(media=media)
        page.goto(name if "://" in name else (site / name).as_uri())
        return page

    return opened


@pytest.fixture(scope="module")
def coding(tmp_path_factory):
    """A published task with 450 labels of three rows each. Each team misses a few rows."""
    season = Season(tmp_path_factory.mktemp("coding"))
    labels = {label: f"Otorhinolaryngological disorder {label}" for label in range(450)}
    gold = [[row // 3] for row in range(1350)]
    task = MultilabelTask("codes", "multilabel", "Clinical coding of discharge summaries", labels)
    pack = season.root / "codes.pack"
    pack.write_bytes(pack_bytes(MultilabelGold(task, [*map(str, range(1350))], gold)))
    season.run("task add", "--gold", pack, "--no_private")
    for name, missed in {"A": [93, 94], "B": [93, 600, 601, 602], "C": range(900, 930)}.items():
        lines = [f"{row},{'' if row in missed else own[0]}" for row, own in enumerate(gold)]
        data = "\n".join(["Id,Predicted", *lines]).encode()
        season.accepted(add_team(season.event, "test", name), data, task="codes")
    season.run("publish", "--task", "codes")
    season.run("export", "site", "--output", season.root / "site")
    server = make_server("127.0.0.1", 0, season.app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield {
        "served": f"http://127.0.0.1:{server.port}/{{}}",
        "static": f"{season.root.as_uri()}/site/{{}}.html",
    }
    server.shutdown()
    season.event.database.close()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def rows_of(table):
    return [" ".join(text.split()) for text in table.locator("tbody tr:visible").all_inner_texts()]


def cut_off(page):
    """The text of each figure that sticks out of its cell or its table."""
    return page.locator("td.num:visible").evaluate_all(
        """cells => cells.filter(cell => {
            const text = document.createRange();
            text.selectNodeContents(cell);
            const edges = [cell, cell.closest("table")].map(box => box.getBoundingClientRect().right);
            const right = text.getBoundingClientRect().right;
            return !cell.querySelector(".unseen") && right > Math.min(...edges) + 1;
        }).map(cell => cell.textContent)"""
    )


def teams(page):
    return page.locator("tbody tr:visible th a").all_inner_texts()


@pytest.mark.parametrize(
    ("width", "media"),
    [(320, "screen"), (390, "screen"), (640, "screen"), (820, "screen"), (1250, "screen"), (700, "print")],
)
def test_every_figure_is_on_the_page_and_names_stay_whole(visit, width, media):
    for name in PAGES:
        page = visit(name, width, media=media)
        assert page.evaluate("document.documentElement.scrollWidth") <= width and not cut_off(page), name
    page = visit(BOARD, width, script=False, media=media)
    row = page.locator("tbody tr").nth(3)
    assert row.locator("td.num:visible").count() == row.locator("td.num").count() == 7
    assert LONG_GROUP in row.inner_text()
    assert page.locator("tbody th bdi").first.evaluate("name => name.getClientRects().length") == 1
    assert page.locator(".search:visible, button:visible").count() == 0


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("EQUIPE", ["Équipe"]),
        ("lodz", ["Łódź"]),
        ("جامعه الامل", ["جامِعة الأمل"]),
        ("Team 1", ["Team 1", "Team 10"]),
        ("team ٢", ["Team 2"]),
        ("run lodz", ["Łódź"]),
    ],
)
def test_search_folds_spellings_and_puts_an_exact_name_first(visit, typed, found):
    page = visit(BOARD)
    page.get_by_role("searchbox").fill(typed)
    assert teams(page) == found and page.get_by_role("status").inner_text() == f"{len(found)} of 14 entries"


@pytest.mark.parametrize("width", [390, 1280])
def test_sorting_by_keyboard_under_a_sticky_header(visit, width):
    page = visit(BOARD, width)
    page.get_by_role("button", name="Team").press("Enter")
    assert teams(page)[:4] == ["Équipe", "Gastroenterologists", "Łódź", "Team 1"]
    for expected in (NAMES, NAMES[::-1]):
        page.get_by_role("button", name="Accuracy").press("Space")
        assert teams(page) == expected
    assert page.locator("[aria-sort=ascending]").inner_text() == "Accuracy"
    assert page.locator("tbody tr").last.locator(".best").count() == 6
    page.locator("tbody tr").nth(2).evaluate("row => row.scrollIntoView()")
    assert 0 <= page.get_by_role("button", name="Rank", exact=True).bounding_box()["y"] < 40


def test_the_view_is_kept_in_the_address(visit):
    page = visit(BOARD, 390)
    page.get_by_label("Sort").select_option(label="By Macro-F1, reversed")
    page.get_by_role("searchbox").fill("team")
    expected, address = [f"Team {number}" for number in range(1, 11)], page.evaluate("location.href")
    page.get_by_role("link", name="Team 3").click()
    page.go_back()
    assert teams(page) == expected
    assert teams(visit(address)) == expected and page.get_by_role("searchbox").input_value() == "team"


@pytest.mark.parametrize("script", [True, False])
@pytest.mark.parametrize(("name", "width"), [(BOARD, 390), (BOARD, 1280), (PAGES[3], 390)])
def test_the_focus_never_hides_under_the_header(visit, name, width, script):
    page = visit(name, width, script)
    page.set_viewport_size({"width": width, "height": 400})
    page.get_by_role("link", name=NAMES[-1], exact=True).focus()
    for team in NAMES[-2::-1]:
        press(page, "Shift+Tab")
        focus = page.locator(":focus")
        assert focus.inner_text() == team
        assert focus.evaluate(
            """link => {
                const box = link.getClientRects()[0];
                return link.contains(document.elementFromPoint(box.left + 2, box.top + 2));
            }"""
        ), team


def test_the_first_team_is_on_a_phones_first_screen(visit):
    page = visit(BOARD, 390)
    playwright.expect(page.locator("tbody .total").first).to_be_in_viewport(ratio=1)
    page.get_by_text("How to read this board").click()
    assert page.get_by_text("How exactly one score is known").is_visible()
    assert visit(BOARD).get_by_text("How exactly one score is known").evaluate("x => x.checkVisibility()")


@pytest.mark.parametrize("where", ["served", "static"])
def test_one_label_of_450_on_a_phone_and_by_keyboard(visit, coding, where):
    for name in ("entries/1", "tasks/codes/main/final/compare", "tasks/codes/main/final/classes"):
        for script in (False, True):
            page = visit(coding[where].format(name), 320, script)
            size = page.evaluate("[document.documentElement.scrollWidth, document.body.scrollHeight]")
            assert size[0] == 320 and size[1] < 5 * 720 and not cut_off(page), name
    assert rows_of(page)[0] == "Otorhinolaryngological disorder 31 3 0.8000 1.0000"
    page.get_by_role("button", name="Show 50 more of 435").press("Enter")
    assert len(rows_of(page)) == 65 and page.locator(":focus").inner_text() == teams(page)[15]
    with urlopen(page.get_by_role("link", name="CSV").evaluate("link => link.href")) as download:
        assert len(download.readlines()) == 1 + 450 * 3

    page = visit(coding[where].format("tasks/codes/main/final/classes"), 390)
    press(page, "Tab", "Tab", "Enter", "Tab")
    page.keyboard.type("disorder 31")
    assert page.get_by_role("status").inner_text() == "11 of 450 categories"
    press(page, *["Tab"] * 5)
    assert page.locator(":focus").inner_text() == "Otorhinolaryngological disorder 31"
    page.get_by_role("searchbox").press("Enter")
    press(page, "Enter")
    playwright.expect(page.locator(".lede")).to_have_text("It has 3 rows in the gold. The median is 0.8000.")
    assert rows_of(page) == ["1 C 1.0000 (best) 3", "2 B 0.8000 2", "3 A 0.5000 1"]


@pytest.mark.parametrize("where", ["served", "static"])
def test_450_labels_side_by_side_by_difference(visit, coding, where):
    page = visit(coding[where].format("tasks/codes/main/final/compare"), 390)
    labels = page.locator(".paged")
    labels.get_by_role("button", name="First minus second").press("Enter")
    assert rows_of(labels)[0] == "Otorhinolaryngological disorder 200 3 rows 1.0000 0.0000 +1.0000"
    labels.get_by_role("button", name="First minus second").press("Enter")
    assert rows_of(labels)[0] == "Otorhinolaryngological disorder 31 3 rows 0.5000 0.8000 -0.3000"
    page.get_by_label("First entry").select_option(label="3. C")
    if where == "served":
        with page.expect_navigation():
            page.get_by_role("button", name="Compare").click()
    for _ in range(2):
        assert rows_of(labels)[0] == "Otorhinolaryngological disorder 300 3 rows 0.0000 1.0000 -1.0000"
        page.reload()
    labels.get_by_role("searchbox").fill("449")
    assert rows_of(labels) == ["Otorhinolaryngological disorder 449 3 rows 1.0000 1.0000 0.0000"]


def test_any_two_entries_side_by_side_without_a_server(visit):
    page = visit("entries/14.html")
    page.get_by_role("link", name="Compare it").click()
    verdict, scores = page.locator(".verdict:visible"), page.locator("[data-figure]").first.locator("td")
    playwright.expect(verdict).to_have_text("Gastroenterologists is clearly ahead of Team 1.")
    playwright.expect(scores).to_have_text(["0.3500", "1.0000", "-0.6500"])
    page.get_by_label("Second entry").select_option("13")
    playwright.expect(verdict).to_have_text("Neither is clearly ahead of the other.")
    playwright.expect(scores).to_have_text(["0.3500", "0.4000", "-0.0500"])
