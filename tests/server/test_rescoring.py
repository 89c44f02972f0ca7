"""Corrected gold leaves no stale score, and rescoring duplicates no submission."""

import gzip
import json

import pytest
from sqlalchemy import func, select

from server.gold import rescoring
from server.gold.versions import current_version
from server.organising import replacing_gold
from server.store.models import Scoring, Submission
from server.uploads import accepting
from tests.server.kit import LABELS, PRIVATE, ROWS, answers, label_pack

CORRECTED = [(label + (row < 4)) % 3 for row, label in enumerate(LABELS)]
BEFORE, AFTER = [(1, "A", 1), (2, "B", 0.9)], [(1, "B", 1), (2, "A", 0.9)]


@pytest.fixture
def season(season):
    season.add_task()
    season.accepted(season.team("A"), answers())
    season.accepted(season.team("B"), answers(range(4)))
    return season


def replace(season, *options, labels=CORRECTED, name="triage", status=0, **gold):
    pack = label_pack(season.root / "new.pack", labels, **gold)
    return season.run("gold replace", name, "--gold", pack, *options, status=status)


def count(season, table):
    with season.event.database.read() as session:
        return session.scalar(select(func.count()).select_from(table))


def test_a_preview_changes_nothing_and_applying_keeps_the_old_scorings(season):
    preview = replace(season).stdout
    assert "2 rank changes" in preview
    assert ["B", "2", "1", "0.9000", "1.0000", "moves"] in [line.split() for line in preview.splitlines()]
    assert season.ranks() == BEFORE
    assert "corrected" not in season.client.get("/tasks/triage").text
    assert "Scoring 0 uploads" in replace(season, "--apply").stderr
    assert season.ranks() == AFTER
    assert "corrected" in season.client.get("/tasks/triage").text
    assert (count(season, Submission), count(season, Scoring)) == (2, 4)
    replace(season, "--apply", labels=LABELS)
    assert (season.ranks(), count(season, Scoring)) == (BEFORE, 4)


def test_an_interrupted_rescore_shows_the_old_board_and_resumes(season, monkeypatch):
    score, calls = rescoring.score_file, []

    def interrupted(*arguments):
        calls.append(season.ranks())
        if len(calls) == 2:
            raise KeyboardInterrupt
        return score(*arguments)

    monkeypatch.setattr(rescoring, "SECONDS_ALONE", 600)
    monkeypatch.setattr(rescoring, "score_file", interrupted)
    replace(season, "--apply", status=1)
    assert season.ranks() == BEFORE
    replace(season, "--apply")
    assert (calls, season.ranks()) == ([BEFORE] * 3, AFTER)


def test_an_upload_during_the_rescore_is_scored_on_the_new_gold(season, monkeypatch):
    token, preview = season.team("C"), replacing_gold.preview
    monkeypatch.setattr(
        replacing_gold, "preview", lambda *each: season.accepted(token, answers([0])) and preview(*each)
    )
    replace(season, "--apply")
    assert (2, "C", 0.925) in season.ranks()


def test_a_switch_during_an_upload_scores_it_on_the_new_gold(season, monkeypatch):
    score = accepting.score_file

    def overtaken(*arguments, **options):
        replace(season, "--apply")
        return score(*arguments, **options)

    monkeypatch.setattr(accepting, "score_file", overtaken)
    assert season.accepted(season.team("C"), answers([0]))["score"] == 0.925


def test_uploads_that_the_new_gold_refuses_are_dropped_only_on_request(season):
    assert "--drop_invalid" in replace(season, "--apply", labels=LABELS[:-1], status=1).output
    assert season.ranks() == BEFORE
    replace(season, "--apply", "--drop_invalid", labels=LABELS[:-1])
    assert season.ranks() == []
    token = season.run("team token", "A").stdout.split()[-1]
    assert "does not accept this file" in season.browser(token).get("/entries/1").text
    assert season.browser(token).post("/entries/1/final").status_code == 403


def test_a_correction_that_forgets_the_usage_column_keeps_the_private_part_private(season):
    season.add_task("--name", "split", private=PRIVATE)
    token = season.team("C")
    season.accepted(token, answers(PRIVATE), task="split")
    replace(season, "--apply", name="split", ignored=range(4))
    assert season.ranks(task="split") == [(1, "C", 1)]
    assert "will become public" in replace(season, "--private_share", "0.1", name="split").stderr


def test_a_published_board_gets_new_intervals(season):
    season.publish()
    replace(season, "--apply")
    assert season.ranks() == AFTER
    assert season.board()["entries"][1]["interval"][0] < 0.9


def private_rows(season, name="triage"):
    with season.event.database.read() as session:
        return sorted(map(int, current_version(session, name).private_ids))


def test_the_previewed_draw_is_applied_and_resumes(season):
    preview, applied = (replace(season, "--private_share", "0.7", *apply) for apply in ([], ["--apply"]))
    assert "Scoring 0 uploads" in applied.stderr
    assert f"In force: {preview.stdout.split('Previewed: ')[1].splitlines()[0]}" in applied.stdout
    drawn = private_rows(season)
    replace(season, "--private_share", "0.7", "--apply")
    assert private_rows(season) == drawn and len(drawn) == 28
    replace(season, "--private_share", "0.7", "--seed", "1", "--apply")
    assert private_rows(season) != drawn


def test_a_changed_usage_column_is_previewed_and_used(season):
    replace(season, "--apply", labels=LABELS, private=PRIVATE)
    warnings = replace(season, labels=LABELS, private=range(2, 25)).stderr
    replace(season, "--apply", labels=LABELS, private=range(2, 25))
    assert private_rows(season) == list(range(2, 25))
    assert "15 private items will become public" in warnings
    assert "18 public items will become private" in warnings
    assert season.ranks() == [(1, "A", 1), (2, "B", round(15 / 17, 4))]
    assert "--no_private" in replace(season, labels=LABELS).stderr
    replace(season, "--apply", "--no_private", labels=LABELS)
    assert (private_rows(season), season.ranks()) == ([], BEFORE)


@pytest.mark.parametrize("ignored", [range(16), range(20, ROWS)])
def test_ignored_rows_return_to_their_own_side(season, ignored):
    listed = season.root / "private.txt"
    listed.write_text("\n".join(map(str, PRIVATE)))
    replace(season, "--apply", "--private_file", listed, labels=LABELS)
    first = season.ranks()
    replace(season, "--apply", labels=LABELS, ignored=ignored)
    replace(season, "--apply", ignored=ignored)
    assert "will become" not in replace(season, "--apply", labels=LABELS).stderr
    assert (private_rows(season), season.ranks()) == (list(PRIVATE), first)


def test_the_preview_says_that_published_results_change(season):
    assert "published" not in replace(season).output
    season.publish()
    assert "triage/main is published: this changes its published results" in replace(season).stdout


def test_other_processes_give_the_same_scorings(season, monkeypatch):
    token = season.team("C")
    for row in range(5):
        season.accepted(token, answers(range(row, 9)))
    monkeypatch.setattr(rescoring, "SECONDS_ALONE", 0)
    monkeypatch.setattr(rescoring, "score_file", None)
    monkeypatch.setattr(rescoring, "cores", lambda: 1)
    replace(season, "--apply")
    scores = sorted(each["score"] for each in season.history(token)["submissions"])
    assert scores == [0.775, 0.8, 0.825, 0.85, 0.875]
    assert season.ranks() == [*AFTER, (3, "C", 0.875)]


def test_a_pack_with_other_task_keys_gets_a_warning(season):
    pack = label_pack(season.root / "new.pack")
    stored = json.loads(gzip.decompress(pack.read_bytes()))
    stored["task"] |= {"metric": "macro_f1", "worst_group_weight": 0.25, "id_column": "case"}
    stored["task"]["labels"][0][1] = "away"
    pack.write_bytes(gzip.compress(json.dumps(stored).encode()))
    warnings = season.run("gold replace", "triage", "--gold", pack).stderr
    for change in (
        "metric will be macro_f1, not accuracy",
        "weight will be 0.25",
        "case, not none",
        "label 0 will",
    ):
        assert change in warnings
