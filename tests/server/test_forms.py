"""Forms that are sent twice, sent from a stale page, or refused."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from server.organising import grants
from server.store import sent_forms
from server.store.models import Base
from server.web.app import create_app
from tests.server.kit import DEADLINE, Browser, alert, answers, form_on, notice, token_on

GRANT = "/organiser/teams/1/grant"


def open_register(browser):
    terms = re.search(r'name="terms" value="(\w+)"', browser.get("/register").text)[1]
    return browser.form("/register", "/register", name="A", contact="a@example.org", terms=terms)


def test_every_form_goes_through_the_one_mechanism(sqlite_season):
    app = sqlite_season.app
    others = {
        rule.rule
        for rule in app.url_map.iter_rules()
        if "POST" in rule.methods and not hasattr(app.view_functions[rule.endpoint], "acts_once")
    }
    # These come to the same thing however often they are sent.
    assert others == {"/sign-in", "/sign-out", "/api/v1/tasks/<task>/submissions"}


def test_a_double_click_on_register_shows_the_token_and_stores_none(season):
    season.add_task()
    season.edit('registration = "approved"', 'registration = "open"')
    browser = season.browser()
    form = open_register(browser)
    # A browser drops the answer to the first click, cookie and all.
    first, second, reloaded = form.send(browser.twin()), form.send(), form.send()
    token = token_on(second)
    assert token_on(first) == token == token_on(reloaded)
    assert browser.get("/team").status_code == 200
    season.accepted(token, answers())
    with season.event.database.read() as session:
        dump = str([session.execute(select(table)).all() for table in Base.metadata.sorted_tables])
    assert token.removeprefix("team_") not in dump and form.fields["form_key"][1:] not in dump

    browser.post("/sign-out")
    afterwards = form.send()
    assert (afterwards.status_code, token in afterwards.text) == (409, False)
    assert browser.get("/team").status_code == 401


def test_reloading_the_new_token_page_keeps_the_token(sqlite_season):
    season = sqlite_season
    season.team("A")
    chair = season.browser(season.organiser_token)
    form = chair.form("/organiser/teams/1", "/organiser/teams/1/token")
    token = token_on(form.send())
    team = season.browser(token)
    assert token_on(form.send()) == token
    assert team.get("/team").status_code == 200
    newer = token_on(chair.form("/organiser/teams/1", "/organiser/teams/1/token").send())
    assert form.send().status_code == 409
    assert (team.get("/team").status_code, season.browser(newer).get("/team").status_code) == (401, 200)


def test_a_grant_sent_at_once_to_several_replicas_counts_once(season):
    season.add_task("--total_quota", "1")
    token, chair = season.team("A"), season.browser(season.organiser_token)
    form = chair.form("/organiser/teams/1", GRANT, phase="triage/main", uploads="2")
    twins = [chair.twin(create_app(season.event)) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert {response.status_code for response in pool.map(form.send, twins)} == {303}
    assert all("2 extra uploads" in notice(twin.get("/organiser/teams/1")) for twin in twins)
    assert season.history(token)["quota"]["total_left"] == 3

    # Another page, or other figures on the same page, are another grant.
    chair.form("/organiser/teams/1", GRANT, phase="triage/main", uploads="2").send()
    form.send(uploads="10")
    assert season.history(token)["quota"]["total_left"] == 15


def test_a_form_whose_first_sending_hangs_is_not_acted_on_again(sqlite_season, monkeypatch):
    season, begun, released, real = sqlite_season, threading.Event(), threading.Event(), grants.grant
    season.add_task("--total_quota", "1")
    token, chair = season.team("A"), season.browser(season.organiser_token)
    monkeypatch.setattr(sent_forms, "_WAIT_SECONDS", 0)
    monkeypatch.setattr(grants, "grant", lambda *given: (begun.set(), released.wait(60), real(*given))[-1])
    form = chair.form("/organiser/teams/1", GRANT, phase="triage/main", uploads="2")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(form.send, chair.twin())
        begun.wait(60)
        second = form.send()
        released.set()
    assert "See whether it took effect" in alert(second)
    assert season.history(token)["quota"]["total_left"] == 3


def test_a_double_upload_is_accepted_and_a_changed_file_is_new(sqlite_season):
    season = sqlite_season
    season.add_task()
    team = season.browser(season.team("A"))
    form = team.form("/team/triage/main", "/team/triage/main", file=answers())
    form.send(team.twin())
    said = notice(team.get(form.send().location))
    assert "is accepted" in said and "no quota" not in said
    assert form.send(file=answers([1])).location == "/entries/2"


def test_a_refused_form_can_be_sent_again_once_the_obstacle_is_gone(sqlite_season):
    season = sqlite_season
    season.add_task("--total_quota", "1")
    token = season.team("A")
    form = season.browser(token).form("/team/triage/main", "/team/triage/main", file=answers([1]))
    season.accepted(token, answers())
    assert form.send().status_code == 429
    season.run("team grant", "A", "--task", "triage", "--uploads", "1")
    assert form.send().status_code == 303


def test_a_stale_undo_leaves_a_team_mates_newer_choice(sqlite_season):
    season = sqlite_season
    season.add_task("--blind")
    token = season.team("A")
    for row in range(3):
        season.accepted(token, answers([row]))
    one, other = season.browser(token), season.browser(token)
    one.post("/entries/1/final")
    undo = one.form("/team/triage/main", "/entries/1/final", undo="")
    other.post("/entries/2/final")
    refused = undo.send()
    assert [each["final"] for each in season.history(token)["submissions"]] == [False, True, False]
    assert "since chosen entry 2" in alert(refused) and "Uploads of" in refused.text
    other.post("/entries/2/final", undo="")
    assert season.history(token)["final_id"] == 3


def test_a_stale_page_undoes_no_colleagues_decision(sqlite_season):
    season = sqlite_season
    season.add_task()
    open_register(season.browser()).send()
    season.run("team grant", "A", "--task", "triage", "--uploads", "1")
    chair = season.browser(season.organiser_token)
    approve = chair.form("/organiser", "/organiser/teams/1/approve?on_overview=1")
    take_back = chair.form("/organiser/teams/1", "/organiser/teams/1/take-back")
    season.run("team disqualify", "A")
    season.run("team grant", "A", "--task", "triage", "--uploads", "4")
    assert "is now disqualified" in alert(approve.send())
    assert "is now 5 extra uploads" in alert(take_back.send())


def test_two_team_mates_describing_at_once_lose_nothing(sqlite_season):
    season = sqlite_season
    season.add_task()
    token = season.team("A")
    season.accepted(token, answers())
    one, other = (season.browser(token).form("/entries/1", "/entries/1/describe") for _ in range(2))
    assert one.send(description="The first").status_code == 303
    refused = other.send(description="The second")
    assert "team-mate" in alert(refused) and "The first" in refused.text
    assert ">The second</textarea>" in refused.text
    assert form_on(refused, other.browser, other.action).send().status_code == 303
    assert season.history(token)["submissions"][0]["description"] == "The second"


@pytest.mark.parametrize("refused_first", [False, True])
def test_only_the_fields_that_were_changed_are_written(season, refused_first):
    season.add_task()
    token = season.team("A")
    season.accepted(token, answers(), system="Old", description="One\nTwo")
    browser, action = season.browser(token), "/entries/1/describe"
    mine, theirs = (form_on(browser.get("/entries/1"), browser, action) for _ in range(2))
    assert theirs.send(paper_url="https://example.org/p", description="Three", outside_data="no").location
    changes = {"system": "New", "description": "One\r\nTwo"}
    if refused_first:
        mine, changes = form_on(mine.send(code_url="ftp://x", **changes), browser, action), {"code_url": ""}
    assert mine.send(**changes).status_code == 303
    (stored,) = season.history(token)["submissions"]
    fields = [stored[name] for name in ("system", "description", "paper_url", "outside_data")]
    assert fields == ["New", "Three", "https://example.org/p", False]


def test_every_refused_form_keeps_what_was_typed(sqlite_season):
    season, long = sqlite_season, "word " * 500 + "end"
    season.add_task("--phase", "dev")
    season.add_task("--phase", "test", "--closes", DEADLINE)
    token = season.team("A")
    season.team("B")
    season.accepted(token, answers(), phase="dev")
    team, chair = season.browser(token), season.browser(season.organiser_token)
    for browser, path, typed in [
        (chair, GRANT, {"phase": "triage/test", "uploads": "77", "closes": "next Friday"}),
        (chair, "/organiser/teams/1/rename", {"name": "b"}),
        (chair, "/organiser/teams/1/withdraw", {"reason": long}),
        (chair, "/organiser/announcements", {"announcement": long}),
        (team, "/entries/1/describe", {"description": long, "code_url": "ftp://x", "outside_data": "yes"}),
        (team, "/team/triage/dev", {"system": "Kept", "description": "Kept too"}),
        (season.browser(), "/register", {"name": "New", "contact": "no address", "affiliation": "Here"}),
    ]:
        refused = browser.post(path, **typed)
        assert refused.status_code == 422 and alert(refused)
        for value in typed.values():
            kept = rf'<input [^>]*value="{value}"|>{value}</textarea>|selected>{value}<|"{value}" selected'
            assert re.search(kept, refused.text), (path, value)
    refused = team.post("/entries/1/describe", description=long)
    assert "2,503 characters; the limit is 2,000" in alert(refused)
    assert "up to 2,000 characters" in refused.text and "maxlength" not in refused.text


def test_a_late_choice_and_a_huge_file_are_refused_on_the_page(sqlite_season, clock):
    season = sqlite_season
    season.add_task("--closes", DEADLINE)
    season.edit("max_upload_mb = 50", "max_upload_mb = 1")
    token = season.team("A")
    season.accepted(token, answers())
    team = season.browser(token)
    upload = team.form("/team/triage/main", "/team/triage/main", description="Hard-won words")
    huge = upload.send(file=b"0" * 2_000_000)
    assert (huge.status_code, "limit of 1 MB" in alert(huge), "Uploads of" in huge.text) == (413, True, True)
    choices = {
        "Uploads of": team.form("/team/triage/main", "/entries/1/final"),
        "SHA-256": team.form("/entries/1", "/entries/1/final?on_receipt=1"),
    }
    clock.advance(days=20)
    for mark, form in choices.items():
        late = form.send()
        assert (late.status_code, "closed on" in alert(late), mark in late.text) == (403, True, True)
    assert "Hard-won words" in upload.send(file=answers([1])).text


@pytest.mark.parametrize("path", ["/organiser/announcements", GRANT, "/entries/1/describe"])
def test_an_oversized_form_shows_its_page_to_no_outsider(sqlite_season, path):
    season = sqlite_season
    season.add_task("--blind")
    season.accepted(season.team("Secret team"), answers())
    for browser in (Browser(season.app), season.browser(season.team("B"))):
        response = browser.client.post(path, data={"announcement": "x" * 100_000})
        assert response.status_code in (401, 403, 404) and "Secret team" not in response.text
