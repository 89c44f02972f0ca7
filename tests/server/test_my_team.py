"""Where a team stands, what it can do next, and its sample file."""

import pytest

from tests.server.kit import DEADLINE, PRIVATE, answers, words

SAMPLE = "/team/triage/main/sample"


@pytest.mark.parametrize("blind", [False, True])
def test_my_team_shows_the_score_and_rank_that_the_board_shows(sqlite_season, blind):
    season = sqlite_season
    season.add_task(*["--blind"] * blind, private=PRIVATE)
    token = season.team("A")
    season.accepted(token, answers(range(5, 21)), system="Late")
    season.accepted(season.team("B"), answers(range(20, 30)))
    team = season.browser(token)
    before = words(team.get("/team"))
    assert "Final entry #1 Late by default" in before and "0.95" not in before
    if blind:
        assert "are hidden" in before and "0.25" not in before and "Rank" not in before
    else:
        assert "Public score 0.2500 Rank so far 2 of 2" in before
    season.publish()
    assert "Private score 0.9500 Rank 1 of 2" in words(team.get("/team"))


def test_my_team_offers_an_upload_only_while_one_is_left(sqlite_season, clock):
    season = sqlite_season
    season.add_task("--daily_quota", "1", "--total_quota", "2", "--closes", DEADLINE)
    token = season.team("A")
    team = season.browser(token)
    for row, said in enumerate(["upload again on 2 Mar 2030, 00:00 UTC", "No more uploads"]):
        assert ">Upload</a>" in team.get("/team").text
        season.accepted(token, answers([row]))
        page = team.get("/team")
        assert ">Upload</a>" not in page.text and said in words(page)
        clock.advance(days=1)
    assert all(
        each in words(page) for each in ("Choose the final entry", "Describe your system", "10 Mar 2030")
    )


def test_the_sample_is_accepted_and_only_for_a_team_that_may_upload(sqlite_season, clock):
    season = sqlite_season
    season.add_task("--opens", "2030-03-02 00:00 UTC")
    token, out = season.team("A"), season.team("B")
    season.run("team withdraw", "B")
    team = season.browser(token)
    assert team.get(SAMPLE).status_code == 403
    clock.advance(days=1)
    assert [season.browser(each).get(SAMPLE).status_code for each in (None, out)] == [401, 403]
    assert SAMPLE in team.get("/team/triage/main").text
    assert season.accepted(token, team.get(SAMPLE).data)["score"] == 0.35
