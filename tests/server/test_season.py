"""A season from data release to the overview, in Chromium without JavaScript, against gunicorn."""

import hashlib
import shutil
import zipfile

import pytest

from benchmarks.server_process import served
from server.boards.statistics import refresh_statistics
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


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return download.value.path()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_whole_season(season, chromium):
    sites = ["north", "south"] * 20
    season.add_task("--phase", "dev", "--daily_quota", "2", labels=LABELS[::-1])
    season.edit("max_upload_mb = 50", "max_upload_mb = 1")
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
        chair.get_by_role("link", name="Data files").click()
        data = b"Id,text\n" + b"".join(b"%d,A synthetic case\n" % row for row in range(40))
        chair.locator("[type=file]").set_input_files(
            {"name": "cases.csv", "mimeType": "text/csv", "buffer": data}
        )
        chair.get_by_role("combobox").select_option("triage")
        chair.get_by_label("Release it now").check()
        press(chair, "Add the file")
        chair.goto("/organiser")
        chair.get_by_label("New announcement").fill("The **data** is out.")
        press(chair, "Post")

        token = team.locator("#token").inner_text()
        team.reload()
        expect(team.locator("#token")).to_have_text(token)
        team.goto("/team")
        expect(team.get_by_role("region", name="Announcements")).to_contain_text("The data is out.")
        expect(team.get_by_role("link", name="cases.csv")).to_have_count(0)
        press(chair, "Approve")

        # A team-mate follows a link while signed out, and lands on that page.
        press(team, "Sign out")
        team.goto("/team/triage/dev")
        team.locator("main").get_by_role("link", name="Sign in").click()
        team.get_by_label("Token").fill(token)
        press(team, "Sign in")
        expect(team).to_have_url("/team/triage/dev")
        assert downloaded(team, "cases.csv").read_bytes() == data

        send(team, "dev", b"Id,Predicted\n0,9\n")
        expect(team.get_by_role("alert")).to_contain_text("2 problems")
        expect(team.locator("#quota")).to_have_text("2 today")
        send(team, "dev", b"0" * 3_000_000, "Too large")
        expect(team.get_by_role("alert")).to_contain_text("over the limit of 1 MB")
        expect(team.get_by_label("System name")).to_have_value("Too large")
        good = answers(range(4), labels=LABELS[::-1])
        send(team, "dev", good, "First try")
        expect(team.locator(".score")).to_have_text("0.9000")
        expect(team.locator("#digest")).to_have_text(hashlib.sha256(good).hexdigest())
        assert fits(team)
        send(team, "dev", answers(range(2), labels=LABELS[::-1]))
        team.goto("/team/triage/dev")
        expect(team.locator("main")).to_contain_text("has used today's uploads")
        expect(team.locator("svg.history circle:not(.ring)")).to_have_count(2)
        assert fits(team)

        season.add_task("--phase", "test", "--blind", "--closes", FAR, private=PRIVATE, sites=sites)
        send(team, "test", answers(range(20, 24)), "Careful")
        expect(team.locator("main")).to_contain_text("its score is hidden")
        send(team, "test", answers(range(20, 40)), "Reckless")
        send(team, "test", answers(range(20, 24)))
        expect(team.locator("#final")).to_contain_text("Entry 4, not this upload")
        press(team, "Choose entry 3")
        expect(team.locator("#final")).to_contain_text("by the team's choice")
        season.accepted(rival, answers([39]), phase="test")

        season.edit("2999-01-01", "2001-01-01")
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

        team.goto("/entries/3")
        team.get_by_label("Description").fill(f"نظام للفرز.\n\nSee https://example.org/{'long' * 60}")
        team.get_by_label("Link to the paper").fill("https://example.org/paper")
        team.get_by_label("Outside data").select_option("No")
        press(team, "Save")
        expect(team.get_by_role("link", name="Paper")).to_have_attribute("href", "https://example.org/paper")
        assert fits(team)

        # The exports wait for the rank ranges, which the server computes in the background.
        refresh_statistics(season.event)
        chair.set_viewport_size(team.viewport_size)
        for path in ("/organiser/audit", "/organiser/teams/2", "/organiser"):
            chair.goto(path)
            assert fits(chair)
        with zipfile.ZipFile(downloaded(chair, "overview.zip")) as archive:
            tables = [archive.read(name).decode() for name in archive.namelist() if name.endswith(".tex")]
            assert any("Rival" in table and "0.75" in table for table in tables)
        with zipfile.ZipFile(downloaded(chair, "site.zip")) as archive:
            archive.extractall(season.root / "site")

    chair.goto((season.root / "site/index.html").as_uri())
    chair.get_by_role("link", name="Test").click()
    chair.get_by_role("link", name="Rival").click()
    expect(chair.locator(".score").first).to_contain_text("0.7500")
    expect(chair.locator(".top")).to_have_css("border-top-width", "4px")
    assert complaints == []
    team.close()
    chair.close()


def test_typed_text_outlives_an_ended_sign_in_and_a_proxys_refusal(sqlite_season, chromium):
    season, text = sqlite_season, "نظام <b>للفرز</b>\n\nA second paragraph."
    season.add_task()
    season.edit("max_upload_mb = 50", "max_upload_mb = 1")
    token = season.team("A")
    with served(season.folder, "--workers", "1") as server, chromium.new_page(base_url=server.url) as page:
        page.goto("/sign-in?next=/team/triage/main")
        page.get_by_label("Token").fill(token)
        press(page, "Sign in")
        file, description = page.get_by_label("Predictions"), page.get_by_label("Description")
        file.set_input_files({"name": "run.csv", "mimeType": "text/csv", "buffer": b"0" * 1_000_001})
        expect(file).to_have_js_property("validationMessage", "This file is over the limit of 1 MB.")

        run = {"name": "run.csv", "mimeType": "text/csv", "buffer": answers()}
        description.fill(text)
        file.set_input_files(run)
        # This stands for a browser that restores no form by itself.
        description.evaluate("field => field.autocomplete = 'off'")
        page.route(
            "**/team/triage/main", lambda route: route.fulfill(status=502, body="Bad gateway"), times=1
        )
        press(page, "Upload")
        page.go_back()
        expect(description).to_have_value(text)

        page.context.clear_cookies()
        file.set_input_files(run)
        press(page, "Upload")
        for tried in ("mistyped", token):
            expect(description).to_have_value(text)
            page.get_by_label("Token").fill(tried)
            press(page, "Sign in")
        file.set_input_files(run)
        press(page, "Upload")
        assert season.history(token)["submissions"][0]["description"] == text


def test_going_back_never_replaces_a_team_mates_text_unasked(sqlite_season, chromium):
    season = sqlite_season
    season.add_task()
    season.accepted(token := season.team("A"), answers())

    def leave_while_a_mate_saves(text):
        page.goto("/team")
        season.upload(token, answers(), description=text)
        page.go_back()

    with served(season.folder, "--workers", "1") as server, chromium.new_page(base_url=server.url) as page:
        page.goto("/sign-in?next=/entries/1")
        page.get_by_label("Token").fill(token)
        press(page, "Sign in")
        description = page.get_by_label("Description")
        description.fill("Saved")
        press(page, "Save")
        leave_while_a_mate_saves("Theirs")
        expect(description).to_have_value("Theirs")

        description.fill("Not saved")
        leave_while_a_mate_saves("Theirs again")
        expect(description).to_have_value("Not saved")
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("A team-mate changed")
        assert season.history(token)["submissions"][0]["description"] == "Theirs again"
