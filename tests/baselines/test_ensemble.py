import re

import pytest

from baselines.spans.tags import Found
from baselines.spans.voting import vote
from scorer.core.task import load_task
from scorer.kinds.spans.annotations import read_corpus
from scorer.kinds.spans.submission import span_submission
from tests.baselines.helpers import notes_of, score_of


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        # Each end is voted on apart, so the result may be no member's span.
        ([[(0, 8, 1)], [(2, 9, 1)], [(0, 7, 1)], [(3, 9, 1)]], [(0, 9, 1, 1)]),
        # A long span does not merge two that the others keep apart.
        ([[(0, 9, 1)], [(0, 5, 1), (6, 9, 1)], [(0, 5, 1), (6, 9, 1)]], [(0, 5, 1, 1), (6, 9, 1, 2 / 3)]),
        # Categories are apart, and the better supported comes first.
        ([[(0, 4, 1)], [(0, 4, 2)], [(0, 4, 2)]], [(0, 4, 2, 2 / 3), (0, 4, 1, 1 / 3)]),
        # A repeat is one vote, and spans that only touch do not overlap.
        ([[(0, 4, 1), (0, 4, 1)], [(4, 8, 1)]], [(0, 4, 1, 0.5), (4, 8, 1, 0.5)]),
    ],
)
def test_the_vote(members, expected):
    assert vote([[Found(*span, 1.0) for span in spans] for spans in members]) == expected


def test_a_confident_member_decides_the_boundary():
    assert vote([[Found(0, 4, 1, 0.25)], [Found(2, 4, 1, 0.75)]]) == [(2, 4, 1, 0.5)]


@pytest.fixture
def files(meddec, tmp_path):
    """Three members that each know a different third of the gold: only the lowest support finds it all."""
    written = {"val": [], "test": []}
    for split, paths in written.items():
        gold = read_corpus(
            load_task("medexact"), meddec / "data", meddec / "raw_text", meddec / f"splits/{split}.txt"
        )
        for third in range(3):
            paths.append(tmp_path / f"{split}-{third}.json")
            paths[-1].write_text(
                span_submission({name: spans[third::3] for name, spans in gold.spans.items()})
            )
    return written


def test_the_support_is_tuned_on_validation(baselines, meddec, files, tmp_path):
    out = tmp_path / "vote.json"
    command = ["ensemble", *files["test"], *notes_of(meddec, "test"), "--output", out, "--tokenizer", "plain"]
    validation = [part for path in files["val"] for part in ("--validation", path)]
    assert "at support 0.3" in baselines(*command, "--data", meddec, *validation)
    assert score_of(meddec, "test", out) == 1
    baselines(*command)
    assert score_of(meddec, "test", out) == 0
    baselines(*command, "--support", "0.33")
    assert score_of(meddec, "test", out) == 1
    assert "with --validation" in baselines(*command, "--data", meddec, status=1)
    assert "3 in all" in baselines(*command, "--data", meddec, *validation[:2], status=1)


def test_runs_and_files_vote_together(baselines, meddec, quick_run, files, tmp_path):
    out = tmp_path / "vote.json"
    output = baselines(
        "ensemble", quick_run, files["val"][0], "--data", meddec, *notes_of(meddec, "val"), "--output", out
    )
    run, file, together = map(float, re.findall(r"validation score ([\d.]+)", output))
    assert round(score_of(meddec, "val", out), 4) == together > max(run, file)


def test_a_file_for_other_notes_is_refused(baselines, meddec, files, tmp_path):
    options = [*notes_of(meddec, "test"), "--output", tmp_path / "vote.json"]
    assert "no entry for 8 notes" in baselines(
        "ensemble", files["test"][0], files["val"][0], *options, status=1
    )
