"""What earlier releases saved. Never regenerate these files: add new ones beside them."""

import json
from pathlib import Path

import pytest

from scorer import compare, evaluate, load_gold
from scorer.core.counts import Counts
from scorer.stats.intervals import uncertainty

PRINTED = Path(__file__).parent / "released" / "printed-v1"
TASKS = pytest.mark.parametrize(("name", "suffix"), [("notes", "json"), ("wards", "csv")])
NAMES_2 = ["exact", "overlap", "medexact", "labels", "positive", "topics"]
# The signature names the kit's version, and the method behind rank ranges may be corrected.
# The first release's shuffles of subgroups depended on the CPU.
# A seed need not give the same swaps to the permutation test.
MAY_CHANGE = {"signature", "best_rank", "worst_rank", "shuffled", "p_value", "p_holm"}


def assert_holds(now, then, tolerance=1e-6):
    """Later releases may add keys."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys()
        for key in then.keys() - MAY_CHANGE:
            assert_holds(now[key], then[key], tolerance)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair, tolerance)
    else:
        assert now == (pytest.approx(then, abs=tolerance) if isinstance(then, float) else then)


@TASKS
def test_reports_keep_their_figures_and_signature(name, suffix, scorer, tmp_path):
    files = ["--gold", PRINTED / f"{name}.pack", "--predictions", PRINTED / f"{name}-a.{suffix}"]
    printed = scorer("evaluate", *files, "--intervals", "--output", tmp_path / "report.json").stdout
    signature = (PRINTED / f"{name}.txt").read_text("utf-8").splitlines()[-1]
    assert printed.rstrip().endswith(signature.partition("|")[2])
    saved, released = tmp_path / "report.json", PRINTED / f"{name}-report.json"
    assert_holds(*(json.loads(path.read_text("utf-8")) for path in (saved, released)))


def test_shuffles_are_the_same_on_every_machine():
    gold = load_gold(PRINTED / "wards.pack")
    shuffled = uncertainty(gold, evaluate(gold, PRINTED / "wards-a.csv").counts).shuffled
    assert shuffled.expected == pytest.approx(0.7836280493, abs=1e-9)


@TASKS
def test_comparisons_keep_their_figures(name, suffix):
    runs = {run: PRINTED / f"{name}-{run}.{suffix}" for run in "ab"}
    comparison = compare(load_gold(PRINTED / f"{name}.pack"), runs).to_dict()
    assert_holds(comparison, json.loads((PRINTED / f"{name}-comparison.json").read_text("utf-8")))


@pytest.mark.parametrize(
    ("version", "name"), [*(("v2", name) for name in NAMES_2), ("v3", "fragments"), ("v3", "records")]
)
def test_a_pack_scores_as_it_did(version, name):
    folder = PRINTED.with_name(version)
    (answers,) = folder.glob(f"{name}-answers.*")
    report = evaluate(load_gold(folder / f"{name}.pack"), answers)
    released = json.loads((folder / f"{name}-report.json").read_text("utf-8"))
    assert_holds(json.loads(json.dumps(report.to_dict())), released)
    assert report.signature.partition("|")[2] == released["signature"].partition("|")[2]


@pytest.mark.parametrize("name", NAMES_2)
def test_counts_are_as_they_were_stored_entry_for_entry(name):
    folder = PRINTED.with_name("v2")
    (answers,) = folder.glob(f"{name}-answers.*")
    now = evaluate(load_gold(folder / f"{name}.pack"), answers).counts
    then = Counts.from_bytes((folder / f"{name}-counts.npz").read_bytes(), now.columns)
    for field in ("item", "column", "value"):
        assert getattr(now, field).tolist() == getattr(then, field).tolist()
