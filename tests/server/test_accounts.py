import re

import pytest
from sqlalchemy import select

from server.store.models import Base
from server.web.app import create_app
from tests.server.kit import DEADLINE, answers, token_on


def register(season, name, browser=None, **changes):
    browser = browser or season.browser()
    terms = re.search(r'name="terms" value="(\w+)"', browser.get("/register").text)[1]
    return browser.post("/register", **{"name": name, "contact": "a@example.org", "terms": terms, **changes})


def test_registration_is_approved_open_or_closed(season):
    season.add_task()
    waiting = token_on(register(season, "Waiting"))
    assert "approval" in season.upload(waiting, answers()).json["message"]
    season.run("team approve", "waiting")
    season.accepted(waiting, answers())
    season.edit('registration = "approved"', 'registration = "open"')
    season.accepted(token_on(register(season, "Free")), answers())
    season.edit('registration = "open"', 'registration = "closed"')
    assert season.browser().post("/register", name="Late", contact="a@b.c", terms="x").status_code == 403


def test_the_wording_of_the_accepted_terms_is_recorded(season):
    assert "Accept the data-use terms" in register(season, "A", terms="").text
    assert "terms changed" in register(season, "A", terms="0" * 64).text
    accepted = (season.folder / "pages/terms.md").read_text()
    assert register(season, "A").status_code == 201
    (season.folder / "pages/terms.md").write_text("Other terms")
    season.run("export", "results", "--output", season.root / "results")
    (kept,) = (season.root / "results/terms").iterdir()
    assert kept.read_text() == accepted
    assert kept.stem in (season.root / "results/teams.csv").read_text()


def test_names_that_look_alike_or_empty_are_refused(season):
    season.team("Team Été")
    for name in ["TEAM  E\u0301te\u0301", "Team\u200d Été\u202e", "Ｔeam Été", " \u200b", "\x00", "x" * 61]:
        assert register(season, name).status_code == 422


def test_the_database_holds_no_token_and_no_address(season):
    tokens = [season.organiser_token, token_on(register(season, "A")), "127.0.0.1"]
    with season.event.database.read() as session:
        dump = str([session.execute(select(table)).all() for table in Base.metadata.sorted_tables])
    assert "a@example.org" in dump
    assert not [token for token in tokens if token in dump]


def test_a_reissued_token_ends_the_old_one_and_its_sign_ins(season):
    season.add_task()
    old = season.team("A")
    signed_in, organiser = season.browser(f" {old}\n"), season.browser(season.organiser_token)
    assert signed_in.get("/team").status_code == 200
    new = token_on(organiser.post("/organiser/teams/1/token"))
    assert (signed_in.get("/team").status_code, season.upload(old, answers()).status_code) == (401, 401)
    season.accepted(new, answers())
    season.run("organiser remove", "organiser")
    assert organiser.get("/organiser").status_code == 401


def test_wrong_tokens_and_registrations_are_throttled_by_address(season, clock):
    season.edit("max_upload_mb = 50", "[throttles]\nfailed_sign_ins = 2\nregistrations = 1")
    token, browser = season.team("A"), season.browser()
    wrong = "team_" + "0" * 40
    tries = [browser.post("/sign-in", token=each).status_code for each in (wrong, wrong, wrong, token)]
    assert tries == [401, 401, 429, 303]
    assert [register(season, name).status_code for name in "BC"] == [201, 429]
    browser.client.environ_base["HTTP_X_FORWARDED_FOR"] = "192.0.2.1"
    assert browser.post("/sign-in", token=wrong).status_code == 429

    season.app = create_app(season.event, proxies=1)
    proxied = season.browser()
    proxied.client.environ_base["HTTP_X_FORWARDED_FOR"] = "192.0.2.1"
    assert proxied.post("/sign-in", token=wrong).status_code == 401
    clock.advance(minutes=10)
    assert browser.post("/sign-in", token=wrong).status_code == 401


def test_a_partly_known_token_cannot_be_completed_by_trying(season, clock):
    season.add_task()
    token, neighbour, browser = season.team("A"), season.team("B"), season.browser()

    def by_api(tried, address="127.0.0.1"):
        options = {"headers": {"Authorization": f"Bearer {tried}"}, "environ_base": {"REMOTE_ADDR": address}}
        return season.client.get("/api/v1/tasks/triage/submissions", **options).status_code

    def by_form(tried):
        return browser.post("/sign-in", token=tried).status_code

    # A token that was copied without its end is no guess.
    assert {by_api(token[:-1]) for _ in range(11)} == {401}
    guesses = [token[:-1] + digit for digit in "0123456789abcdef" if digit != token[-1]]
    assert {*map(by_api, guesses[:5]), *map(by_form, guesses[5:10])} == {401}
    assert {way(tried) for way in (by_api, by_form) for tried in (guesses[10], token)} == {429}
    assert (by_api(neighbour), by_form(neighbour), by_api(token, "192.0.2.1")) == (200, 303, 200)
    clock.advance(minutes=10)
    assert by_api(token) == 200


def test_a_waiting_team_is_rejected_and_can_be_approved_later(season):
    season.add_task()
    token, other = (token_on(register(season, name)) for name in "AB")
    chair = season.browser(season.organiser_token)
    stale = chair.form("/organiser", "/organiser/teams/1/approve?on_overview=1")
    chair.form("/organiser/teams/1", "/organiser/teams/1/reject").send(reason="No agreement")
    assert "is now rejected" in stale.send().text
    page = season.browser(token).get("/team").text
    assert "have not accepted" in page and "No agreement" not in page
    assert season.upload(token, answers()).status_code == 403
    files = season.client.get("/api/v1/tasks/triage/files", headers={"Authorization": f"Bearer {token}"})
    assert files.status_code == 403
    assert "A: No agreement" in season.run("audit").stdout

    assert "Rejected B" in season.run("team reject", "B").stdout
    assert "Approved B" in season.run("team approve", "B").stdout
    assert "only a waiting team" in season.run("team reject", "B", status=1).output
    season.accepted(other, answers())


def test_every_form_needs_its_csrf_token(season):
    season.add_task()
    season.accepted(token := season.team("A"), answers())
    team, chair = season.browser(token), season.browser(season.organiser_token)
    values = {"number": 1, "task": "triage", "phase": "main"}
    forms = [rule for rule in season.app.url_map.iter_rules() if "POST" in rule.methods]
    paths = [
        rule.build(
            values | {"action": "withdraw" if "teams" in rule.rule else "publish"}, append_unknown=False
        )[1]
        for rule in forms
        if not rule.rule.startswith("/api")
    ]
    assert len(paths) > 10
    assert {(chair if "/organiser" in path else team).client.post(path).status_code for path in paths} == {
        400
    }


def test_pages_have_a_strict_policy_and_guarded_cookies(season):
    response = season.client.get("/sign-in", base_url="https://localhost")
    assert response.headers["Content-Security-Policy"].startswith("default-src 'none';")
    assert "unsafe" not in response.headers["Content-Security-Policy"]
    assert response.headers["Cache-Control"] == "no-store"
    assert all(flag in response.headers["Set-Cookie"] for flag in ("Secure", "HttpOnly", "SameSite=Lax"))
    assert "Set-Cookie" not in season.app.test_client().get("/").headers


@pytest.mark.parametrize("by", ["page", "command"])
def test_each_act_of_an_organiser_is_in_the_audit_log(season, clock, by):
    season.add_task("--closes", DEADLINE)
    season.accepted(season.team("A"), answers())
    chair = season.browser(season.run("organiser token", "chair").stdout.split()[-1])
    late = "2030-03-20 12:00 UTC"
    grant = {"phase": "triage/main", "uploads": "2", "closes": late}
    acts = [
        ("teams/1/disqualify", {"reason": "twin"}, ["team disqualify", "A", "--reason", "twin"]),
        ("teams/1/approve", {}, ["team approve", "A"]),
        ("teams/1/token", {}, ["team token", "A"]),
        ("teams/1/grant", grant, ["team grant", "A", "--task", "triage", "--uploads", "2", "--closes", late]),
        ("entries/1/baseline", {}, ["baseline", "1"]),
        ("tasks/triage/main/publish", {"sure": "on"}, ["publish", "--task", "triage"]),
    ]
    for path, form, command in acts:
        clock.advance(days=4)
        if by == "page":
            assert chair.post(f"/organiser/{path}", **form).status_code < 400
        else:
            season.run(*command)
    logged = season.run("audit").stdout.splitlines()[-6:]
    details = [
        "A: twin",
        "approve",
        "reissue token",
        "2 extra uploads and a deadline of 20 Mar",
        "entry 1",
        "publish",
    ]
    for line, detail in zip(logged, details, strict=True):
        assert detail in line and ("chair" if by == "page" else "command line") in line
    assert "A: twin" in chair.get("/organiser/audit").text


def test_a_disqualified_team_is_off_the_board_and_cannot_upload(season):
    season.add_task()
    token = season.team("A")
    entry = season.accepted(token, answers())["id"]
    assert season.client.get(f"/entries/{entry}").status_code == 200
    season.run("team disqualify", "A")
    assert (season.ranks(), season.upload(token, answers([1])).status_code) == ([], 403)
    assert season.client.get(f"/entries/{entry}").status_code == 404


def test_only_its_team_describes_an_entry_and_its_name_is_fixed_by_publication(season):
    season.add_task()
    token = season.team("A")
    season.accepted(token, answers())
    assert season.browser(season.team("B")).post("/entries/1/describe", system="Theirs").status_code == 404
    season.browser(token).post("/entries/1/describe", system="Ours", description="Line one\r\nLine two")
    assert season.board()["entries"][0]["system"] == "Ours"
    assert "Line one\nLine two" in season.client.get("/entries/1").text
    season.publish()
    assert season.browser(token).post("/entries/1/describe", system="Later").status_code == 403
