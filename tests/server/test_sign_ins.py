"""Signing in and out, with several tabs and team-mates."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

from server.web import team as team_pages
from tests.server.kit import alert, answers


def test_signing_out_ends_that_sign_in_on_the_server_and_no_other(season):
    season.add_task()
    token = season.team("A")
    mine, team_mate = season.browser(token), season.browser(token)
    upload, copied = mine.form("/team/triage/main", "/team/triage/main", file=answers()), mine.twin()
    assert copied.get("/team").status_code == 200
    sign_out = mine.form("/team", "/sign-out")
    assert sign_out.send().status_code == 303
    assert (copied.get("/team").status_code, upload.send(copied).status_code) == (401, 401)
    assert sign_out.send().status_code == 303
    assert team_mate.get("/team").status_code == 200


def test_an_upload_that_ends_after_signing_out_does_not_sign_in_again(sqlite_season, monkeypatch):
    sqlite_season.add_task()
    browser, accept = sqlite_season.browser(sqlite_season.team("A")), team_pages.accept
    upload = browser.form("/team/triage/main", "/team/triage/main", file=answers())
    with ThreadPoolExecutor(1) as other_tab:

        def sign_out_meanwhile(*given):
            other_tab.submit(browser.twin().post, "/sign-out").result()
            return accept(*given)

        monkeypatch.setattr(team_pages, "accept", sign_out_meanwhile)
        assert "Set-Cookie" in upload.send().headers
    assert browser.get("/team").status_code == 401


def test_a_sign_in_ends_after_thirty_days_or_with_the_next(sqlite_season, clock):
    browser = sqlite_season.browser(sqlite_season.team("A"))
    earlier = browser.twin()
    browser.post("/sign-in", token=sqlite_season.team("B"))
    clock.advance(days=29)
    assert (earlier.get("/team").status_code, browser.get("/team").status_code) == (401, 200)
    clock.advance(days=1)
    assert browser.get("/team").status_code == 401


def test_signing_in_leads_to_the_page_that_was_asked_for(sqlite_season):
    season = sqlite_season
    season.add_task("--blind")
    token = season.team("A")
    season.accepted(token, answers())
    for wanted in ("/team/triage/main?from=mail&x=%C3%A9", "/entries/1"):
        browser = season.browser()
        (link,) = set(re.findall(r'href="(/sign-in[^"]*)"', browser.get(wanted).text))
        assert browser.post(html.unescape(link), token="mistyped").status_code == 401
        assert browser.post(html.unescape(link), token=token).location == wanted
    for elsewhere in ("https://example.org/", "//example.org", "/%5Cexample.org", "/%09/example.org"):
        assert season.browser().post(f"/sign-in?next={elsewhere}", token=token).location == "/team"


def test_a_tabs_forms_outlive_a_sign_in_but_never_act_for_another_team(sqlite_season):
    season = sqlite_season
    season.add_task()
    token, other = season.team("A"), season.team("B")
    browser = season.browser()
    first_tab = browser.form("/sign-in", "/sign-in", token=token)
    browser.post("/sign-in", token=token)
    assert first_tab.send().status_code == 303
    upload = browser.form("/team/triage/main", "/team/triage/main")
    browser.post("/sign-out")
    browser.post("/sign-in", token=token)
    assert upload.send(file=answers()).status_code == 303
    browser.post("/sign-in", token=other)
    assert "signed in as someone else" in alert(upload.send(file=answers([1])))
    assert season.history(other)["submissions"] == []
