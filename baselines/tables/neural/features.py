"""A pretrained encoder's features of many texts, in bounded memory and safe to kill."""

import time
from collections.abc import Sequence

import torch
from torch import Tensor

from baselines.progress import tracked
from baselines.runs.folder import SECONDS_BETWEEN_CHECKPOINTS, Run, digest_of
from baselines.tables.neural.network import Classifier

_CHUNK_TEXTS = 512


def compute_features(model: Classifier, texts: Sequence[str], run: Run) -> Tensor:
    """On a CPU this can take longer than the training, so what is done is kept with the run's checkpoints."""
    chunks, unsaved, saved_at = [], {}, time.monotonic()
    for start in tracked(range(0, len(texts), _CHUNK_TEXTS), "Features"):
        chunk = list(texts[start : start + _CHUNK_TEXTS])
        name = f"{run.checkpoints.name}/features-{digest_of(chunk)}.safetensors"
        if (run.folder / name).is_file():
            chunks.append(torch.tensor(run.read_arrays(name)["features"]))
            continue
        chunks.append(model.apply_to(model.encode(chunk), model.features, "Features"))
        unsaved[name] = chunks[-1]
        if time.monotonic() - saved_at >= SECONDS_BETWEEN_CHECKPOINTS:
            for name, features in unsaved.items():
                run.write_arrays(name, {"features": features.numpy()})
            unsaved, saved_at = {}, time.monotonic()
    return torch.cat(chunks)
