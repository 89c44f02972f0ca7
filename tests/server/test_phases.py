"""What one phase can do to another, and what may change after publication."""

import random

from tests.server.kit import DEADLINE, LABELS, PRIVATE, answers, label_pack

LEAK = "triage/all is live on gold that triage/test keeps hidden"


def test_a_live_phase_that_would_reveal_a_hidden_one_is_pointed_out(season):
    season.add_task("--phase", "dev", private=PRIVATE)
    season.add_task("--phase", "test", "--blind", private=PRIVATE)
    season.add_task("--phase", "unrelated", labels=random.Random(0).sample(LABELS, len(LABELS)))
    assert season.run("check").stderr == ""
    assert LEAK in season.add_task("--phase", "all").stderr
    corrected = label_pack(season.root / "new.pack", labels=[1, *LABELS[1:-1]], private=PRIVATE)
    said = season.run("gold replace", "triage-test", "--gold", corrected, "--apply").stderr
    assert "triage-all holds the same items" in said and "triage-unrelated" not in said
    assert "adds 0 ids and removes 1" in said
    assert LEAK in season.run("check").stderr


def test_private_scores_are_not_published_while_another_phase_competes_on_them(season, clock):
    season.add_task("--phase", "dev", private=PRIVATE)
    season.add_task("--phase", "test", "--blind", "--closes", DEADLINE, private=PRIVATE)
    assert "triage/test keeps the same items hidden" in season.publish("--phase", "dev", status=1).output
    page = season.browser(season.organiser_token)
    assert "keeps the same items hidden" in page.post("/organiser/tasks/triage/dev/publish", sure="on").text
    assert season.board(phase="dev")["part"] == "public"
    clock.advance(days=30)
    season.publish("--phase", "dev")


def test_editing_the_rules_moves_no_published_rank(season):
    season.add_task("--blind")
    first, second = season.team("A"), season.team("B")
    for token, wrong in [(first, 0), (first, 20), (second, 10)]:
        season.accepted(token, answers(range(wrong)))
    season.publish()
    season.edit('scores = "blind"', 'scores = "live"')
    assert season.ranks() == [(1, "B", 0.75), (2, "A", 0.5)]


def test_a_phase_left_open_does_not_hide_later_results(season):
    season.add_task("--phase", "dev", labels=LABELS[::-1])
    season.add_task("--phase", "test", "--blind")
    season.publish("--phase", "test")
    assert season.board()["phase"] == "test"
    assert season.accepted(season.team("A"), answers())["phase"] == "dev"


def test_a_correction_that_loses_the_subgroups_is_pointed_out(season):
    season.add_task(sites="ab" * 20)
    said = season.run("gold replace", "triage", "--gold", label_pack(season.root / "new.pack")).stderr
    assert "the subgroup dimensions will be none, not site" in said


def test_the_results_name_the_private_items(season):
    season.add_task(private=PRIVATE)
    season.run("export", "results", "--output", season.root / "out")
    assert (season.root / "out/triage/main/private_ids.txt").read_text().split() == [*map(str, PRIVATE)]
