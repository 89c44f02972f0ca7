import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from baselines.neural.backbone import load_backbone
from baselines.spans.decoding import Scored
from baselines.spans.inference import route, view_notes, whole_words
from baselines.spans.network import TaggerNetwork, TagHead
from baselines.spans.settings import Preparation, TaggerArchitecture, TaggerPrediction
from baselines.spans.windows import Reader, Window, biased_batches, tile, tiled_batches
from scorer.kinds.spans.task import SpanTask

TASK = SpanTask("two", "spans", "two", {1: "first", 2: "second"})


@pytest.fixture(scope="module")
def backbone(tiny_tagger):
    return load_backbone(str(tiny_tagger.with_name("encoder")), 0)


def test_a_half_offset_view_puts_the_other_views_cuts_mid_window():
    assert [window[1:] for window in tile(0, 1024, 384, 0)] == [(0, 384), (384, 768), (768, 1024)]
    assert [window[1:] for window in tile(0, 1024, 384, 192)] == [
        (0, 192),
        (192, 576),
        (576, 960),
        (960, 1024),
    ]


@given(st.lists(st.integers(0, 60), max_size=5), st.integers(1, 20), st.integers(1, 4))
def test_a_tiled_epoch_holds_every_token_once(lengths, room, size):
    batches = tiled_batches(lengths, room, size, np.random.default_rng(0))
    seen = [(note, token) for batch in batches for note, a, b in batch for token in range(a, b)]
    assert sorted(seen) == [(note, token) for note, length in enumerate(lengths) for token in range(length)]
    assert all(len(batch) * max(window.length for window in batch) <= room * size for batch in batches)


@pytest.mark.parametrize("bias", [0, 0.7, 1])
def test_the_positive_bias_is_the_share_of_windows_that_hold_a_span(bias):
    anchors = [np.array([], dtype=int), np.array([19_999])]
    windows = [*np.concatenate(biased_batches([0, 20_000], anchors, bias, 10, 8, np.random.default_rng(0)))]
    assert len(windows) == 2000
    assert all(note == 1 and last - first == 10 for note, first, last in windows)
    assert np.mean([last == 20_000 for _, _, last in windows]) == pytest.approx(bias, abs=0.03)


def test_a_marked_line_break_is_a_token_at_its_own_offset(backbone):
    tokens = Reader(backbone[1], Preparation(mark_lines=True)).read("a  \n b")
    assert tokens.starts.tolist() == [0, 3, 5]


def test_tokens_point_into_the_original_note(backbone):
    text = "Sex: F\n\nthe   \u201cgoal\u201d [SEP]"
    tokens = Reader(backbone[1], Preparation()).read(text)
    pieces = [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]
    assert pieces == ["the", "\u201c", "goal", "\u201d", "[", "S", "E", "P", "]"]


@pytest.mark.parametrize("convolutions", [[], [3, 5, 7]])
def test_batched_views_give_the_logits_of_one_window_at_a_time(backbone, convolutions):
    head = TagHead(backbone[0].config.hidden_size, 5, TaggerArchitecture(convolutions=convolutions))
    network = TaggerNetwork(backbone[0], head).eval()
    reader = Reader(backbone[1], Preparation())
    settings = TaggerPrediction(views=[{"size": 12}, {"size": 12, "offset": 5}, {"size": 8}])
    for note in view_notes(network, reader, ["started on xyzol 20 mg daily. " * 2, "ok"], settings):
        tokens = reader.read(note.text)
        for view, logits in zip(settings.views, note.logits, strict=True):
            for _, first, last in tile(0, len(tokens), view.size - 2, view.offset):
                inputs = reader.inputs([tokens], [Window(0, first, last)])
                with torch.no_grad():
                    alone = network(inputs["input_ids"], inputs["attention_mask"])[0, 1:-1]
                assert logits[first:last] == pytest.approx(alone.numpy(), abs=1e-5)


def test_routed_categories_come_uncalibrated_from_the_specialist():
    tokens = "a b c d", np.array([0, 2, 4, 6]), np.array([1, 3, 5, 7])
    # The first view finds both categories in "a b", the second in "c d".
    logits = 9 * np.eye(5, dtype=np.float32)[[[1, 3, 0, 0], [0, 0, 1, 3]]]
    views = [{"size": 8, "anchor": 3, "specialist": 1}, {"size": 8, "anchor": 1, "specialist": 3}]

    def spans(**settings):
        found = route({"n": Scored(*tokens, logits)}, TaggerPrediction(views=views, **settings), TASK)["n"]
        return sorted(span[:3] for span in found)

    assert spans() == [(0, 1, 1), (2, 3, 2)]
    assert spans(routed=[2]) == [(0, 1, 1), (6, 7, 2)]
    assert spans(routed=[2], min_length={1: 2, 2: 2}) == [(6, 7, 2)]


def test_a_words_pieces_share_one_tag():
    probabilities = np.array([[0.5, 0.4, 0.1], [0.05, 0.05, 0.9], [0.8, 0.1, 0.1]])
    words = whole_words(Scored("aspirin.", np.array([0, 3, 7]), np.array([3, 7, 8]), np.log(probabilities)))
    assert (words.starts.tolist(), words.ends.tolist()) == ([0, 7], [7, 8])
    assert np.exp(words.logits[0]) == pytest.approx(np.sqrt([0.5 * 0.05, 0.4 * 0.9, 0.1 * 0.9]))
