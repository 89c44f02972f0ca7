from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baselines.spans.decoding import Scored, decode, ranked, within_lengths
from baselines.spans.settings import Decoding
from baselines.spans.tags import Found, Tagset, runs, viterbi
from scorer.kinds.spans.span import Span
from scorer.kinds.spans.task import SpanTask

TASK = SpanTask("two", "spans", "two", {0: "first", 20: "second"}, metric="medexact")
NAMES = ["O", "B-0", "I-0", "B-20", "I-20"]


def legal(path):
    names = ["O", *(NAMES[tag] for tag in path)]
    return all(not tag.startswith("I") or before[2:] == tag[2:] for before, tag in pairwise(names))


@given(st.lists(st.integers(0, 5), min_size=1, max_size=3), st.integers(0, 1000), st.sampled_from([0, 2]))
def test_viterbi_finds_the_path_that_brute_force_does(lengths, seed, lure):
    rng = np.random.default_rng(seed)
    notes = [rng.normal(size=(length, 5)) + lure * np.array([0, 0, 1, 0, 1]) for length in lengths]
    for scores, found in zip(notes, viterbi(notes), strict=True):
        paths = filter(legal, product(range(5), repeat=len(scores)))
        assert tuple(found) == max(paths, key=lambda path: sum(map(lambda r, t: r[t], scores, path)))


def test_a_span_that_meets_an_earlier_one_keeps_its_other_tokens():
    starts = np.arange(0, 18, 3)
    spans = [Span(3, 8, 20), Span(6, 14, 0), Span(9, 11, 0), Span(2, 3, 0)]
    assert Tagset.of(TASK).encode(starts, starts + 2, spans).T.tolist() == [[0, 3, 4, 1, 2, 0]]


def test_with_tags_for_each_category_overlapping_spans_are_whole_and_the_outer_of_a_nest_wins():
    starts = np.arange(0, 18, 3)
    spans = [Span(3, 8, 20), Span(9, 11, 0), Span(6, 14, 0)]
    tags = Tagset.of(TASK, per_category=True).encode(starts, starts + 2, spans)
    assert tags.T.tolist() == [[0, 0, 1, 2, 2, 0], [0, 1, 2, 0, 0, 0]]


def test_runs_part_at_a_begin_a_new_category_and_a_stray_inside():
    firsts, lasts = runs(np.array([2, 2, 1, 2, 4, 0, 4, 3]))
    assert [*zip(firsts, lasts, strict=True)] == [(0, 2), (2, 4), (4, 5), (6, 7), (7, 8)]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [(0, 3, 0, 0.7), (6, 7, 20, 0.9)]),
        ({"thresholds": {0: 0.71, 20: 0.89}}, [(6, 7, 20, 0.9)]),
        ({"outside_bias": -1}, [(0, 3, 0, 0.7), (4, 5, 20, 0.3), (6, 7, 20, 0.9)]),
    ],
)
def test_decoding_gives_spans_with_their_mean_probability(settings, expected):
    probabilities = [
        [0.05, 0.8, 0.05, 0.05, 0.05],
        [0.1, 0.1, 0.6, 0.1, 0.1],
        [0.55, 0.05, 0.05, 0.3, 0.05],
        [0.025, 0.025, 0.025, 0.9, 0.025],
    ]
    # The last token takes in the space before it, as SentencePiece's do.
    note = Scored("a b c d", np.array([0, 2, 4, 5]), np.array([1, 3, 5, 7]), np.log(probabilities))
    assert decode({"n": note}, Decoding(**settings), TASK)["n"] == [*map(pytest.approx, expected)]


def test_length_limits_count_the_refined_span_and_leave_its_offsets():
    text = "(aspirin), IV."
    padded, cut, short = Found(0, 10, 0, 1), Found(2, 4, 20, 1), Found(10, 14, 20, 1)
    limits = Decoding(max_length={0: 7}, min_length={20: 3})
    assert [*within_lengths(text, [padded, cut, short], limits, TASK)] == [padded, cut]
    assert not [*within_lengths(text, [padded], Decoding(max_length={0: 6}), TASK)]
    assert [*within_lengths(text, [padded, cut, short], limits, replace(TASK, metric="micro_f1"))] == [short]


def test_spans_are_listed_once_and_most_confident_first():
    spans = [Found(0, 2, 0, 0.5), Found(4, 6, 0, 0.7), Found(0, 2, 0, 0.9), Found(0, 2, 20, 0.6)]
    assert ranked(spans) == [spans[2], spans[1], spans[3]]
