"""What a team is told of its quota and its final entry, and what it may say about an entry."""

import io
from datetime import timedelta

import pytest

from scorer.cli import main as scorer
from scorer.client.leaderboard import receipt_lines
from server.demo.corpora import write_notes
from server.uploads.accepting import Incoming, accept
from tests.server.kit import PRIVATE, alert, answers, notice, words


@pytest.mark.parametrize(
    "options", [["--total_quota", "1"], ["--closes", "2030-03-01 18:00 UTC"]], ids=["total", "deadline"]
)
def test_a_quota_that_will_not_come_back_promises_no_reset(sqlite_season, clock, options):
    season = sqlite_season
    season.add_task("--daily_quota", "1", *options)
    token = season.team("A")
    assert season.accepted(token, answers())["quota"]["resets_at"] is None
    refused = season.upload(token, answers([1]))
    assert (refused.status_code, "Retry-After" in refused.headers, "00:00" in refused.text) == (
        429,
        False,
        False,
    )
    page = season.browser(token).get("/team/triage/main").text
    assert "No more uploads" in page and "00:00 UTC" not in page
    assert 'type="file"' not in page


def test_every_receipt_says_which_upload_is_final_and_offers_this_one(sqlite_season):
    season = sqlite_season
    season.add_task("--blind")
    token = season.team("A")
    team = season.browser(token)
    for wrong, final in [
        ([1], "This upload, by default"),
        ([2], "This upload"),
        ([1], "Entry 2, not this upload"),
    ]:
        receipt = team.get(
            team.form("/team/triage/main", "/team/triage/main").send(file=answers(wrong)).location
        )
        assert f"Final entry {final}" in words(receipt)
    chosen = team.form("/entries/1", "/entries/1/final?on_receipt=1").send()
    assert "This upload, by the team's choice" in words(team.get(chosen.location))
    assert season.upload(token, answers([2])).json["final_id"] == 1


def test_a_file_sent_again_takes_its_new_name_and_description(season):
    season.add_task("--total_quota", "1")
    token = season.team("A")
    team = season.browser(token)
    form = team.form("/team/triage/main", "/team/triage/main", file=answers())
    team.get(form.send().location)
    again = form.send(system="Named", description="Described")
    assert "Its new system name and description are saved" in notice(team.get(again.location))
    receipt = season.upload(token, answers(), description="Better").json
    assert (receipt["updated"], receipt["system"], receipt["description"]) == (
        ["description"],
        "Named",
        "Better",
    )
    assert "Saved its new description." in receipt_lines(False, receipt)
    season.publish()
    assert season.upload(token, answers(), system="Named").json["updated"] == []
    assert season.upload(token, answers(), system="Renamed").status_code == 403
    assert [entry["system"] for entry in season.board()["entries"]] == ["Named"]


def test_where_the_best_counts_no_upload_is_called_final_until_publication(sqlite_season):
    season = sqlite_season
    season.add_task("--blind", private=PRIVATE)
    season.edit('scores = "blind"', 'scores = "blind"\nfinal_entry = "best"')
    token = season.team("A")
    receipts = [season.accepted(token, answers(wrong)) for wrong in ([30], [30, 31])]
    assert [(each["final"], each["final_id"]) for each in receipts] == [(False, None)] * 2
    team = season.browser(token)
    for path in ("/team/triage/main", "/entries/1", "/entries/2"):
        page = words(team.get(path))
        assert "does best in the final results" in page and "Choose" not in page and "by default" not in page
    assert "nothing to choose" in alert(team.post("/entries/2/final"))
    season.publish()
    assert "Entry 1, not this upload, as the team's best" in words(team.get("/entries/2"))


def test_order_of_arrival_decides_the_final_blind_upload(season, clock):
    season.add_task("--blind", "--daily_quota", "0")
    token, phase = season.team("A"), season.event.rules.phase("triage", "main")

    def slow_upload(row, seconds):
        began = clock.now - timedelta(seconds=seconds)
        accept(season.event, phase, Incoming(1, io.BytesIO(answers([row])), "a.csv", began))

    def order():
        history = season.history(token)
        return [each["id"] for each in history["submissions"]], history["final_id"]

    season.accepted(token, answers([1]))
    clock.advance(hours=-1)
    season.accepted(token, answers([2]))
    assert order() == ([1, 2], 2)
    clock.advance(seconds=60)
    season.accepted(token, answers([3]))
    clock.advance(seconds=10)
    slow_upload(4, seconds=30)
    assert order() == ([1, 2, 4, 3], 3)
    slow_upload(5, seconds=5)
    assert order() == ([1, 2, 4, 3, 5], 5)


def test_an_entry_gets_its_links_and_description_after_publication(sqlite_season):
    season = sqlite_season
    season.add_task()
    token = season.team("A")
    season.accepted(token, answers(), system="Ours")
    season.publish()
    form = season.browser(token).form("/entries/1", "/entries/1/describe")
    for link in ("javascript:alert(1)", "example.org/paper", "https://", "https://a.org/x y", "http://[x"):
        assert "one whole web address" in alert(form.send(paper_url=link))
    said = {
        "description": "Camera-ready",
        "paper_url": "https://example.org/p?a=1",
        "code_url": "http://example.org/c",
    }
    assert form.send(outside_data="no", **said).status_code == 303
    (stored,) = season.history(token)["submissions"]
    assert stored == stored | said | {"outside_data": False, "system": "Ours"}
    season.run("export", "results", "--output", season.root / "results")
    exported = "".join(file.read_text("utf-8") for file in (season.root / "results").rglob("*.csv"))
    for text in (season.client.get("/entries/1").text, exported):
        assert all(value in text for value in said.values())
    assert "after publication: description, paper_url" in season.run("audit").stdout


def test_a_long_file_name_shows_that_it_is_cut(sqlite_season):
    season = sqlite_season
    season.add_task()
    token = season.team("A")
    season.accepted(token, answers(), name="roberta_large_" + "x" * 300 + "_seed3.csv")
    page = season.browser(token).get("/entries/1").text
    assert "roberta_large_xx" in page and "x…x" in page and "xx_seed3.csv" in page


def test_a_table_sent_to_a_span_task_gets_advice_that_fits_the_page(sqlite_season):
    season = sqlite_season
    corpus, pack = write_notes(season.root / "notes", {"test": 3}, sentences=3), season.root / "notes.pack"
    scorer(["pack", *corpus.gold_options, "--output", str(pack)], standalone_mode=False)
    season.run("task add", "--gold", pack, "--no_private")
    team = season.browser(season.team("A"))
    said = alert(team.form("/team/medexact/main", "/team/medexact/main").send(file=answers()))
    assert "takes spans" in said and "--task" not in said
