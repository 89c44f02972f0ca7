"""A whole season, in Chromium without JavaScript, against gunicorn."""

import hashlib
import shutil
import zipfile

import pytest

from benchmarks.server_process import served
from server import times
from tests.server.kit import LABELS, PRIVATE, answers, label_pack

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
FAR = "2999-01-01T00:00:00+00:00"
NAME = "فريق <b>الأمل</b>"


@pytest.fixture(scope="module")
def chromium():
    expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).click()


def send(page, phase, data, system=""):
    page.goto(f"/team/triage/{phase}")
    page.get_by_label("Predictions").set_input_files(
        {"name": "run.csv", "mimeType": "text/csv", "buffer": data}
    )
    page.get_by_label("System name").fill(system)
    press(page, "Upload")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_whole_season(season, chromium):
    sites = ["north", "south"] * 20
    season.add_task("--phase", "dev", "--daily_quota", "2", labels=LABELS[::-1])
    rival, complaints = season.team("Rival"), []
    with served(season.folder) as server:
        options = {"base_url": server.url, "java_script_enabled": False}
        team = chromium.new_page(viewport={"width": 360, "height": 740}, **options)
        chair = chromium.new_page(**options)
        for page in (team, chair):
            page.on(
                "console", lambda message: "Content Security" in message.text and complaints.append(message)
            )
            page.on(
                "request", lambda sent: sent.url.startswith((server.url, "file:")) or complaints.append(sent)
            )

        # Register, by keyboard alone.
        team.goto("/register")
        for key in ("Tab", "Enter", "Tab"):
            team.keyboard.press(key)
        for value in (NAME, "A university", "team@example.org"):
            team.keyboard.insert_text(value)
            team.keyboard.press("Tab")
        with team.expect_navigation():
            for key in ("Tab", "Space", "Tab", "Enter"):
                team.keyboard.press(key)
        expect(team.locator("#token")).to_contain_text("team_")
        expect(team.locator("main")).to_contain_text("waiting for the organisers' approval")
        assert fits(team)

        chair.goto("/sign-in")
        chair.get_by_label("Token").fill(season.organiser_token)
        press(chair, "Sign in")
        press(chair, "Approve")

        send(team, "dev", b"Id,Predicted\n0,9\n")
        expect(team.get_by_role("alert")).to_contain_text("2 problems")
        expect(team.locator("#quota")).to_have_text("2 today")
        good = answers(range(4), labels=LABELS[::-1])
        send(team, "dev", good, "First try")
        expect(team.locator(".score")).to_have_text("0.9000")
        expect(team.locator("#digest")).to_have_text(hashlib.sha256(good).hexdigest())
        assert fits(team)
        send(team, "dev", answers(range(2), labels=LABELS[::-1]))
        send(team, "dev", answers())
        expect(team.get_by_role("alert")).to_contain_text("quota resets")
        expect(team.locator("svg.history circle:not(.ring)")).to_have_count(2)
        assert fits(team)

        season.add_task("--phase", "test", "--blind", "--closes", FAR, private=PRIVATE, sites=sites)
        send(team, "test", answers(range(20, 24)), "Careful")
        expect(team.locator("main")).to_contain_text("its score is hidden")
        send(team, "test", answers(range(20, 40)), "Reckless")
        team.goto("/team/triage/test")
        press(team, "Choose entry 3")
        season.accepted(rival, answers([39]), phase="test")

        season.edit(FAR, times.now().isoformat())
        team.goto("/team/triage/test")
        expect(team.locator(".facts .badge")).to_have_text("Closed")
        expect(team.get_by_label("Predictions")).to_have_count(0)
        chair.goto("/organiser/tasks/triage/test")
        expect(chair.locator(".board").first.locator("tbody th a")).to_have_text(["Rival", NAME])

        corrected = [(label + (20 <= row < 24)) % 3 for row, label in enumerate(LABELS)]
        pack = label_pack(season.root / "corrected.pack", corrected, PRIVATE, sites=sites)
        assert "2 rank changes" in season.run("gold replace", "triage-test", "--gold", pack, "--apply").stdout
        team.goto("/tasks/triage/test")
        expect(team.locator("main")).to_contain_text("This phase is blind")

        chair.get_by_role("checkbox").check()
        press(chair, "Publish")
        team.reload()
        expect(team.locator("tbody th a")).to_have_text([NAME, "Rival"])
        expect(team.locator("[data-mine]")).to_contain_text("Careful")
        assert fits(team)

        chair.goto("/organiser")
        with chair.expect_download() as download:
            chair.get_by_role("link", name="site.zip").click()
        with zipfile.ZipFile(download.value.path()) as archive:
            archive.extractall(season.root / "site")

    chair.goto((season.root / "site/index.html").as_uri())
    chair.get_by_role("link", name="Test").click()
    chair.get_by_role("link", name="Rival").click()
    expect(chair.locator(".score").first).to_contain_text("0.7500")
    expect(chair.locator(".top")).to_have_css("border-top-width", "4px")
    assert complaints == []
    team.close()
    chair.close()
