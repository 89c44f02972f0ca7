"""The quick system's boundary refiner."""

import numpy as np
from scipy import sparse

import baselines as api
from baselines.spans.decoding import Scored
from baselines.spans.features import tokenise
from baselines.spans.refiner import TAG_FEATURES, fit_refiner, moved, with_boundary_scores
from baselines.spans.tags import Found
from scorer.kinds.spans.span import Span
from tests.baselines.helpers import notes_of, read_json, score_of, sets

TEXT = "had acute pain today and rest"
# The tagger marks "pain today", and the gold is "acute pain".
FOUND, GOLD = Found(10, 20, 7, 0.9), Span(4, 14, 7)


def refined(gold, notes=100):
    words, logits = sparse.identity(6, format="csr"), np.zeros((6, 5), dtype=np.float32)
    tokens = tokenise(TEXT)
    note = Scored(TEXT, tokens.starts, tokens.ends, logits)
    rows = sparse.vstack([words] * notes, "csr")
    weights = fit_refiner(rows, [note] * notes, [([FOUND], [gold])] * notes, [3, 7])
    scores = with_boundary_scores(logits, words @ weights[:-TAG_FEATURES], weights[-TAG_FEATURES:])
    return moved(Scored(TEXT, note.starts, note.ends, scores), FOUND, [3, 7])


def test_it_learns_to_mend_a_mistake_that_is_often_made():
    assert refined(GOLD) == Found(4, 14, 7, 0.9)


def test_one_mistake_or_another_categorys_span_moves_nothing():
    assert refined(GOLD, notes=1) == refined(GOLD._replace(category=3)) == FOUND


def test_a_run_with_it_repeats_its_validation_score(baselines, meddec, tmp_path):
    run = tmp_path / "run"
    settings = [*sets(refiner=True), "--tokenizer", "plain"]
    baselines("train", "medexact-quick", "--data", meddec, "--out", run, *settings)
    baselines("predict", run, *notes_of(meddec, "val"), "--output", tmp_path / "val.json")
    assert score_of(meddec, "val", tmp_path / "val.json") == read_json(run / "metrics.json")["score"] > 0.5
    assert api.load(run).predict(["", " "]) == [[], []]
