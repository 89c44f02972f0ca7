import pytest

from scorer import compare, load_gold
from server.teams.accounts import add_team
from tests.server.kit import DEADLINE, LABELS, PRIVATE, answers, label_pack


def test_a_team_stands_with_its_best_and_ties_share_a_rank(season):
    season.add_task()
    tokens = {name: season.team(name) for name in "ABCD"}
    for name, wrong in [("C", 8), ("B", 4), ("A", 4), ("C", 20), ("D", 0), ("B", 12)]:
        season.accepted(tokens[name], answers(range(wrong)))
    assert season.ranks() == [(1, "D", 1), (2, "B", 0.9), (2, "A", 0.9), (4, "C", 0.8)]
    assert "share a rank" in season.client.get("/tasks/triage").text


def test_a_gain_too_small_to_be_shown_moves_nothing(season):
    season.add_task()
    season.edit("decimals = 4", "decimals = 1")
    first, second = season.team("A"), season.team("B")
    entry = season.accepted(first, answers(range(5)))
    assert not season.accepted(first, answers(range(3)))["final"]
    season.accepted(second, answers(range(4)))
    assert season.ranks() == [(1, "A", 0.9), (1, "B", 0.9)]
    assert season.board()["entries"][0]["id"] == entry["id"]


def test_final_results_are_on_the_private_part_and_the_chosen_entry(season, clock):
    season.add_task("--closes", DEADLINE, private=PRIVATE)
    chooser, idler = season.team("Chooser"), season.team("Idler")
    for token in (idler, chooser):
        season.accepted(token, answers(range(20, 30)))
        robust = season.accepted(token, answers(range(2)))
    assert season.browser(idler).post(f"/entries/{robust['id']}/final").status_code == 404
    assert season.browser(chooser).post(f"/entries/{robust['id']}/final").status_code == 303
    assert season.ranks() == [(1, "Idler", 1), (1, "Chooser", 1)]
    assert "publish after that" in season.publish(status=1).output

    clock.advance(days=30)
    assert season.browser(chooser).post(f"/entries/{robust['id']}/final", undo="").status_code == 403
    assert "entries" not in season.board(part="final")
    season.publish()
    assert season.ranks() == [(1, "Chooser", 1), (2, "Idler", 0.5)]
    assert season.ranks(part="public") == [(1, "Idler", 1), (1, "Chooser", 1)]
    season.publish("--undo")
    assert season.board()["part"] == "public"


def test_a_blind_phase_falls_back_on_the_latest_upload(season):
    season.add_task("--blind")
    token = season.team("A")
    assert season.accepted(token, answers())["score"] is None
    latest = season.accepted(token, answers(range(20)))
    assert f"your final entry is {latest['id']}" in season.upload(token, answers()).json["warnings"][0]
    assert season.ranks() == []
    season.publish()
    assert season.ranks() == [(1, "A", 0.5)]
    assert season.upload(token, answers([1])).status_code == 403


def test_baselines_are_shown_but_not_ranked(season):
    season.add_task()
    organisers = season.team("Organisers")
    for wrong in (0, 20):
        season.run("baseline", season.accepted(organisers, answers(range(wrong)))["id"])
    season.accepted(season.team("A"), answers(range(4)))
    assert season.ranks() == [(1, "A", 0.9)]
    assert [entry["score"] for entry in season.board()["baselines"]] == [1, 0.5]
    season.run("baseline", 1, "--undo")
    assert season.ranks() == [(1, "Organisers", 1), (2, "A", 0.9)]


def test_a_final_board_has_the_scorers_intervals_and_follows_a_disqualification(season):
    season.add_task()
    files = {"A": answers([0]), "B": answers([1, 2]), "C": answers(range(30))}
    for name, data in files.items():
        season.accepted(season.team(name), data)
        (season.root / name).write_bytes(data)
    season.publish()
    expected = compare(load_gold(season.root / "gold.pack"), {name: season.root / name for name in files})
    entries = season.board()["entries"]
    for entry, system in zip(entries, expected.systems, strict=True):
        assert entry["interval"] == pytest.approx([system.interval.low, system.interval.high], abs=5e-5)
        assert entry["rank_range"] == [system.best_rank, system.worst_rank]
    assert [entry["tier"] for entry in entries] == [1, 1, 2]

    season.run("team disqualify", "A")
    assert [(entry["team"], entry["rank_range"]) for entry in season.board()["entries"]] == [
        ("B", [1, 1]),
        ("C", [2, 2]),
    ]


def test_a_clear_lead_is_still_told_apart_on_a_long_board(season):
    season.add_task()

    for number in range(56):
        season.accepted(add_team(season.event, "test", f"T{number}"), answers(range(30 if number else 0)))
    season.publish()
    assert season.board()["entries"][0]["rank_range"] == [1, 1]


def test_small_groups_and_rare_categories_are_withheld(season):
    labels = [2, 2] + [row % 2 for row in range(38)]
    sites = ["islet"] * 2 + ["north"] * 3 + ["south"] * 34 + ["west"]
    season.add_task("--feedback", "detailed", labels=labels, sites=sites)
    hurt_small = season.accepted(season.team("A"), answers([0], labels=labels))
    hurt_large = season.accepted(season.team("B"), answers([2], labels=labels))
    assert hurt_small["worst_group"] == {"dimension": None, "name": None, "items": None, "score": None}
    assert hurt_large["worst_group"] == {"dimension": "site", "name": "north", "items": 3, "score": 0.6667}
    page = season.client.get(f"/entries/{hurt_small['id']}").text
    assert [word in page for word in ("north", ">home<", "islet", ">ward<")] == [True, True, False, False]
    page = season.browser(season.organiser_token).get(f"/organiser/entries/{hurt_small['id']}").text
    assert "islet" in page and ">ward<" in page
    season.publish()
    assert 0.5 < season.board()["entries"][0]["shuffled_worst_group"] < 0.975


def test_a_seeded_split_keeps_patients_together_and_a_file_names_private_ids(season):
    patients = [row // 4 for row in range(40)]
    season.add_task("--private_share", "0.3", "--seed", "5", patients=patients)
    season.edit("daily_quota = 5", "")
    token = season.team("A")
    scores = [season.accepted(token, answers(range(4 * each, 4 * each + 4)))["score"] for each in range(10)]
    assert sorted(scores) == [round(24 / 28, 4)] * 7 + [1] * 3

    listed = season.root / "private.txt"
    listed.write_bytes(b"\xef\xbb\xbf0\r\n1.0\r\n\r\n2")
    added = season.add_task("--name", "listed", "--private_file", listed, patients=patients)
    assert "37 public items, 3 private" in added.stdout
    assert "1 patient in both" in added.stderr
    listed.write_text("400")
    pack = label_pack(season.root / "other.pack", LABELS)
    assert (
        "not in the gold"
        in season.run("gold add", "x", "--gold", pack, "--private_file", listed, status=1).output
    )
