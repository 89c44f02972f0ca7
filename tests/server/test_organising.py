"""What organisers do to teams and phases, and what their pages tell them."""

import gzip

import pytest

from tests.server.kit import DEADLINE, PRIVATE, alert, answers, notice, words


@pytest.fixture
def chair(sqlite_season, clock):
    return sqlite_season.browser(sqlite_season.organiser_token)


def test_a_renamed_team_keeps_its_token_and_entries(season):
    season.add_task()
    token, _ = season.team("Old"), season.team("Taken")
    season.accepted(token, answers())
    season.publish()
    assert "already exists" in season.run("team rename", "Old", "TAKEN", status=1).output
    season.run("team rename", "old", "OLD")
    season.run("team rename", "old", "New")
    assert season.ranks() == [(1, "New", 1)] and season.board()["entries"][0]["interval"]
    assert len(season.history(token)["submissions"]) == 1
    assert "OLD to New" in season.run("audit").stdout
    season.team("Old")


def test_a_withdrawn_team_is_off_the_board_and_never_called_disqualified(sqlite_season, chair):
    season = sqlite_season
    season.add_task()
    token = season.team("A")
    season.accepted(token, answers())
    season.run("team withdraw", "A", "--reason", "No time")
    refused = season.upload(token, answers([1]))
    assert (season.ranks(), refused.status_code) == ([], 403)
    for said in (refused.text, season.browser(token).get("/team").text, season.run("team list").stdout):
        assert "withdrawn" in said and "disqualified" not in said and "No time" not in said
    assert "Withdrawn: No time" in words(chair.get("/organiser"))
    season.run("team approve", "A")
    assert season.ranks() == [(1, "A", 1)]


def test_a_disqualification_shows_its_reason_and_is_undone_by_reinstating(sqlite_season, chair):
    sqlite_season.team("A")
    chair.post("/organiser/teams/1/disqualify", reason="A twin")
    assert "Reason A twin" in words(chair.get("/organiser/teams/1"))
    for _ in range(2):
        chair.post("/organiser/teams/1/approve")
    assert "A twin" not in chair.get("/organiser/teams/1").text
    log = words(chair.get("/organiser/audit"))
    assert log.count("Reinstate A: was disqualified") == 1 and "Approve" not in log


def test_a_grant_says_what_else_the_team_needs(sqlite_season, chair, clock):
    season = sqlite_season
    season.add_task("--closes", DEADLINE, "--total_quota", "1")
    tokens = {name: season.team(name) for name in "ABC"}
    season.accepted(tokens["C"], answers())
    clock.advance(days=20)

    def grant(name, *options):
        return season.run("team grant", name, "--task", "triage", *options).stdout

    assert "needs a later deadline" in grant("A", "--uploads", "1")
    assert "passed on 15 Mar" in grant("B", "--closes", "2030-03-15 00:00 UTC")
    on_page = chair.post("/organiser/teams/3/grant", phase="triage/main", closes="2030-04-01 00:00 UTC")
    assert "needs extra uploads" in alert(chair.get(on_page.location))
    assert "needs" not in grant("C", "--uploads", "1")
    season.accepted(tokens["C"], answers([1]))
    season.run("team withdraw", "C")
    assert "to be approved" in grant("C", "--uploads", "1")


def test_a_grant_shows_on_the_teams_page_and_can_be_taken_back(season, clock):
    season.add_task("--closes", DEADLINE, "--total_quota", "1")
    token = season.team("A")
    options = ["team grant", "A", "--task", "triage"]
    season.run(*options, "--uploads", "3", "--closes", "2030-04-01 00:00 UTC")
    for row in range(2):
        season.accepted(token, answers([row]))
    team, chair = season.browser(token), season.browser(season.organiser_token)
    for page in ("/team", "/team/triage/main"):
        assert "granted you 2 extra uploads and a deadline of 1 Apr" in words(team.get(page))
    back = chair.form("/organiser/teams/1", "/organiser/teams/1/take-back").send()
    assert "Taken back" in notice(chair.get(back.location))
    history = season.history(token)
    assert (history["quota"]["total_left"], history["closes"][:10]) == (0, "2030-03-10")
    assert "granted you" not in team.get("/team").text
    assert "no grant left" in season.run(*options, "--undo", status=1).output
    season.run(*options, "--uploads", "1")
    assert season.history(token)["quota"]["total_left"] == 1


def test_the_overview_names_a_late_team_and_shows_uploads_quotas_and_times(sqlite_season, chair, clock):
    season = sqlite_season
    season.add_task("--opens", "2030-02-01 09:00 UTC", "--closes", DEADLINE, "--total_quota", "7")
    season.accepted(season.team("Latecomers"), answers())
    season.run("team grant", "Latecomers", "--task", "triage", "--closes", "2030-03-25 00:00 UTC")
    clock.advance(days=15)
    page = words(chair.get("/organiser"))
    for fact in ("open for Latecomers until 25 Mar", "1, from 1 team", "7 in all", "Opens 1 Feb 2030, 09:00"):
        assert fact in page
    assert "Latecomers" in alert(chair.post("/organiser/tasks/triage/main/publish", sure="on"))
    assert ">Grant<" in chair.get("/organiser/teams/1").text
    clock.advance(days=10)
    season.publish()
    assert ">Grant<" not in chair.get("/organiser/teams/1").text


def test_an_unpublished_phase_stays_closed_until_it_is_reopened(season):
    season.add_task(private=PRIVATE)
    token, chair = season.team("A"), season.browser(season.organiser_token)
    season.accepted(token, answers())
    address = "/organiser/tasks/triage/main"
    assert chair.post(f"{address}/reopen", sure="on").status_code == 403
    season.publish()
    chair.post(f"{address}/unpublish", sure="on")
    assert season.upload(token, answers([1])).json["message"] == "triage/main is closed."
    assert season.browser(token).post("/entries/1/final").status_code == 403
    assert season.client.get("/api/v1/tasks").json["tasks"][0]["phases"][0]["status"] == "closed"
    assert "reopened" in season.run("team grant", "A", "--task", "triage", "--uploads", "1").stdout
    chair.form(address, f"{address}/reopen", sure="on").send()
    season.accepted(token, answers([1]))
    assert "reopen" in season.run("audit").stdout.splitlines()[-1]


def test_announcements_reach_visitors_and_teams_until_they_are_removed(season):
    chair, team = season.browser(season.organiser_token), season.browser(season.team("A"))
    chair.post("/organiser/announcements", announcement="The data is **out** <script>")
    for page in (season.client.get("/"), team.get("/team")):
        assert "The data is <strong>out</strong> &lt;script&gt;" in page.text
    stale = chair.form("/organiser", "/organiser/announcements/1/remove", sure="")
    assert chair.post("/organiser/announcements/1/remove").status_code == 422
    chair.post("/organiser/announcements/1/remove", sure="")
    chair.post("/organiser/announcements", announcement="A newer one")
    assert "already been removed" in alert(stale.send())
    home = season.client.get("/").text
    assert "A newer one" in home and "The data is" not in home
    assert "The data is **out**" in season.run("audit").stdout


def test_teams_that_share_an_address_or_predictions_are_flagged(season):
    season.add_task()
    contacts = {
        "A": "a@example.org",
        "B": "b@example.org",
        "C": "c@example.org",
        "D": "A@Example.org",
        "E": "",
    }
    tokens = {
        name: season.run("team add", name, "--contact", contact).stdout.split()[-1]
        for name, contact in contacts.items()
    }
    header, *rows = answers([1], note="disguised").splitlines(keepends=True)
    for name, address, data, file_name in [
        ("A", "192.0.2.1", answers([1]), "a.csv"),
        ("B", "192.0.2.2", gzip.compress(header + b"".join(reversed(rows))), "b.csv.gz"),
        # The same score as A and B, from other predictions.
        ("C", "192.0.2.2", answers([4]), "c.csv"),
        ("D", "192.0.2.4", answers([9]), "d.csv"),
        ("E", "192.0.2.5", answers([9]), "e.csv"),
    ]:
        season.client.environ_base["REMOTE_ADDR"] = address
        season.accepted(tokens[name], data, name=file_name)
    season.run("baseline", 5)
    flags = ["Identical predictions: A, B", "The same e-mail address: A, D", "The same network address: B, C"]
    assert season.run("team list").stderr.splitlines() == flags
    page = words(season.browser(season.organiser_token).get("/organiser"))
    assert all(flag.replace(":", "") in page for flag in flags) and "Entries #1, #2" in page
    season.run("team disqualify", "B")
    assert season.run("team list").stderr.splitlines() == flags[1:2]
