"""Prediction over whole notes: views, the Anchor and Specialist branches, and routing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.special import log_softmax

from baselines.neural.batching import by_length
from baselines.progress import tracked
from baselines.spans.answers import Predicted
from baselines.spans.decoding import Scored, decode, ranked, within_lengths
from baselines.spans.network import TaggerNetwork
from baselines.spans.settings import TaggerPrediction
from baselines.spans.tags import BEGIN, INSIDE
from baselines.spans.windows import Reader, Window, tile
from scorer.kinds.spans.task import SpanTask


def view_notes(
    network: TaggerNetwork, reader: Reader, texts: Sequence[str], settings: TaggerPrediction
) -> list[Scored]:
    """All the forward passes. Windows are batched across notes, and one that views share is run once."""
    tokens = [*map(reader.read, texts)]
    logits = [np.empty((len(settings.views), len(note), network.tags), dtype=np.float32) for note in tokens]
    views_of: dict[Window, list[int]] = {}
    for index, view in enumerate(settings.views):
        for number, note in enumerate(tokens):
            for window in tile(number, len(note), reader.room(view.size), view.offset):
                views_of.setdefault(window, []).append(index)
    device = network.encoder.device
    batches = by_length(views_of, lambda window: window.length, settings.batch_tokens)
    for batch in tracked(batches, "Predicting"):
        inputs = reader.inputs(tokens, batch)
        with torch.inference_mode():
            rows = network(inputs["input_ids"].to(device), inputs["attention_mask"].to(device)).cpu()
        for window, row, content in zip(batch, rows.numpy(), inputs["content"].numpy(), strict=True):
            logits[window.note][views_of[window], window.first : window.last] = row[content]
    return [Scored(note.text, note.starts, note.ends, own) for note, own in zip(tokens, logits, strict=True)]


def route(notes: Mapping[str, Scored], settings: TaggerPrediction, task: SpanTask) -> Predicted:
    """The Specialist's spans for the routed categories, and the Anchor's, calibrated, for the others."""
    anchor = _branch(notes, [view.anchor for view in settings.views], settings, task)
    specialist = anchor
    if settings.routed:
        specialist = _branch(notes, [view.specialist for view in settings.views], settings, task)
    predicted = {}
    for name, note in notes.items():
        kept = (span for span in anchor[name] if span.category not in settings.routed)
        routed = (span for span in specialist[name] if span.category in settings.routed)
        predicted[name] = ranked([*within_lengths(note.text, kept, settings, task), *routed])
    return predicted


def _branch(
    notes: Mapping[str, Scored], weights: Sequence[float], settings: TaggerPrediction, task: SpanTask
) -> Predicted:
    shares = np.array(weights, dtype=np.float32) / sum(weights)
    scored = {}
    for name, note in notes.items():
        pieces = replace(note, logits=np.tensordot(shares, note.logits, axes=1))
        scored[name] = whole_words(pieces) if settings.whole_words else pieces
    return decode(scored, settings, task)


def whole_words(pieces: Scored) -> Scored:
    """One row for each word: the mean log-probability of the piece tags that its tag implies."""
    if not len(pieces.starts):
        return pieces
    inner = np.array([pieces.text[start - 1 : start + 1].isalnum() for start in pieces.starts.tolist()])
    inner[0] = False
    scores = log_softmax(pieces.logits, axis=1)
    scores[inner, BEGIN] = scores[inner, INSIDE]
    firsts = np.flatnonzero(~inner)
    counts = np.diff(firsts, append=len(inner))
    means = (np.add.reduceat(scores, firsts) / counts[:, None]).astype(np.float32)
    return Scored(pieces.text, pieces.starts[firsts], pieces.ends[firsts + counts - 1], means)
