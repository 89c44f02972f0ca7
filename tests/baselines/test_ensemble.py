import re
import shutil

import pytest

from baselines.spans.tags import Found
from baselines.spans.voting import vote
from scorer.kinds.spans.annotations import read_corpus
from scorer.kinds.spans.submission import span_records, span_submission
from scorer.tasks.task_files import load_task
from tests.baselines.helpers import notes_of, read_json, score_of, sets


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
                span_submission(
                    span_records(
                        {name: [x[:3] for x in spans[third::3]] for name, spans in gold.spans.items()}
                    )
                )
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
    assert score_of(meddec, "val", out) >= together > max(run, file)


def test_a_vote_that_one_member_decides_is_refused(baselines, meddec, files, tmp_path):
    first, second, _ = files["test"]
    command = [
        "ensemble",
        first,
        second,
        first,
        *notes_of(meddec, "test"),
        "--output",
        tmp_path / "vote.json",
    ]
    assert "could never outvote" in baselines(*command, status=1)
    baselines(*command, "--support", "0.33")


def test_a_file_for_other_notes_is_refused(baselines, meddec, files, tmp_path):
    options = [*notes_of(meddec, "test"), "--output", tmp_path / "vote.json"]
    assert "no entry for 8 notes" in baselines(
        "ensemble", files["test"][0], files["val"][0], *options, status=1
    )


def test_selection_leaves_out_a_harmful_member(baselines, meddec, quick_run, files, tmp_path):
    empty = tmp_path / "empty.json"
    empty.write_text(
        span_submission(
            span_records({record["file_name"]: [(0, 2, 4)] for record in read_json(files["val"][0])})
        )
    )
    options = [*notes_of(meddec, "val"), "--output", tmp_path / "vote.json"]
    output = baselines("ensemble", quick_run, empty, files["val"][0], "--select", *options)
    *_, together = map(float, re.findall(r"validation score ([\d.]+)", output))
    # The printed score is cross-fitted, so it lacks what the choice gains on its own notes.
    assert score_of(meddec, "val", tmp_path / "vote.json") > together
    assert "empty.json: weight 0.00" in output
    assert "--select needs --data" in baselines("ensemble", *files["val"], "--select", *options, status=1)


def test_a_file_votes_as_the_run_that_wrote_it_with_confidences(
    baselines, meddec, quick_run, files, tmp_path
):
    own, notes = tmp_path / "own.json", notes_of(meddec, "val")
    baselines("predict", quick_run, *notes, "--confidence", "--output", own)
    options = [
        files["val"][0],
        "--data",
        meddec,
        *notes,
        "--task",
        meddec / "task.toml",
        "--confidence",
        "--output",
    ]
    confidences = []
    for member in (quick_run, own):
        baselines("ensemble", member, *options, tmp_path / "vote.json")
        confidences.append(
            sorted(s["confidence"] for r in read_json(tmp_path / "vote.json") for s in r["predictions"])
        )
    assert confidences[1] == pytest.approx(confidences[0], abs=2e-4)
    own.write_text(re.sub(r'"confidence": 0\.', '"confidence": 9', own.read_text()))
    assert "a number from 0 to 1" in baselines("ensemble", own, *options, tmp_path / "vote.json", status=1)


def test_nothing_is_tuned_on_a_members_training_notes(baselines, meddec, quick_run, tmp_path):
    other = shutil.copytree(meddec, tmp_path / "other")
    train, val = ((meddec / f"splits/{split}.txt").read_text().split() for split in ("train", "val"))
    options = ["--data", meddec, *notes_of(meddec, "test"), "--output", tmp_path / "vote.json"]
    for learnt, status, message in ((2, 0, "leaves out 2 validation notes"), (5, 1, "nothing can be tuned")):
        (other / "splits/train.txt").write_text("\n".join(val[:learnt]))
        (other / "splits/val.txt").write_text("\n".join(train[:2]))
        baselines("train", "spans-quick", "--data", other, "--out", tmp_path / str(learnt))
        assert message in baselines("ensemble", quick_run, tmp_path / str(learnt), *options, status=status)


def test_members_with_folds_are_tuned_on_all_notes_from_their_stored_spans(baselines, meddec, tmp_path):
    for name, refit in (("a", "true"), ("b", "false")):
        settings = sets(folds=2, refit=refit, train_fraction=0.1, tuning="{}")
        baselines("train", "spans-quick", "--data", meddec, "--out", tmp_path / name, *settings)
    options = ["--data", meddec, *notes_of(meddec, "test"), "--output", tmp_path / "vote.json"]
    output = baselines("ensemble", tmp_path / "a", tmp_path / "b", *options)
    assert "on 35 notes" in output
    assert output.count(f", validation score {read_json(tmp_path / 'a/metrics.json')['score']:.4f}\n") == 2
