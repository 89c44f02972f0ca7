"""What a run keeps of the notes that it held out: logits to tune on, and the tuned spans for ensembles."""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from baselines.runs.folder import Arrays, Run
from baselines.spans.answers import Predicted
from baselines.spans.data import SpanData
from baselines.spans.decoding import Scored
from baselines.spans.tags import Found

_SPANS = "held_out_spans.safetensors"


def as_outputs(items: Sequence[int], notes: Sequence[Scored]) -> Arrays:
    return {
        "items": np.array(items, dtype=np.int64),
        "lengths": np.array([len(note.starts) for note in notes]),
        "starts": np.concatenate([note.starts for note in notes]).astype(np.int32),
        "ends": np.concatenate([note.ends for note in notes]).astype(np.int32),
        "logits": np.concatenate([note.logits for note in notes], axis=-2),
    }


def from_outputs(folds: Sequence[Arrays], data: SpanData) -> dict[int, Scored]:
    """Every fold's notes, in the order of the data."""
    notes = {}
    for outputs in folds:
        cuts = np.cumsum(outputs["lengths"])[:-1]
        starts, ends = (np.split(outputs[key].astype(np.int64), cuts) for key in ("starts", "ends"))
        logits = np.split(outputs["logits"], cuts, axis=-2)
        for item, *parts in zip(outputs["items"].tolist(), starts, ends, logits, strict=True):
            notes[item] = Scored(data.texts[item], *parts)
    return dict(sorted(notes.items()))


def keep_spans(run: Run, notes: Mapping[str, str], predicted: Predicted) -> None:
    spans = [span for name in notes for span in predicted[name]]
    arrays = {
        "notes": _keys(list(notes.values())),
        "counts": np.array([len(predicted[name]) for name in notes]),
        "spans": np.array([span[:3] for span in spans], dtype=np.int64).reshape(-1, 3),
        "confidences": np.array([span.confidence for span in spans], dtype=np.float64),
    }
    run.write_arrays(_SPANS, arrays)


def kept_spans(run: Run, notes: Mapping[str, str]) -> Predicted:
    """For those of the notes that the run held out. Runs of format 1 kept none."""
    if not (run.folder / _SPANS).is_file():
        return {}
    arrays = run.read_arrays(_SPANS)
    pairs = zip(arrays["spans"].tolist(), arrays["confidences"].tolist(), strict=True)
    spans = (Found(start, end, category, confidence) for (start, end, category), confidence in pairs)
    kept = {
        key: list(islice(spans, count))
        for key, count in zip(arrays["notes"].tolist(), arrays["counts"].tolist(), strict=True)
    }
    keys = zip(notes, _keys(list(notes.values())).tolist(), strict=True)
    return {name: kept[key] for name, key in keys if key in kept}


def _keys(texts: Sequence[str]) -> np.ndarray:
    """Of the very characters, since the spans' offsets count them."""
    return np.frombuffer(b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in texts), "<u8")
