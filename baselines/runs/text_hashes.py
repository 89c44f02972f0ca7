"""What a run trained on and what it held out, kept as hashes so that the run holds no text."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from baselines.recipes.settings import BackboneRecipe
from baselines.runs.folder import MANIFEST, Run
from baselines.runs.system import Dataset, Fold
from scorer.cli.shared import warn
from scorer.reading.unicode import normalised

_RECORD = "items.safetensors"
TextHashes = NDArray[np.uint64]


def text_hashes(texts: Sequence[str]) -> TextHashes:
    """Texts that differ only in case, spacing or Unicode form get the same one."""
    plain = (" ".join(normalised(text).casefold().split()) for text in texts)
    digests = (hashlib.sha256(text.encode(errors="replace")).digest()[:8] for text in plain)
    return np.frombuffer(b"".join(digests), "<u8")


def keep_record(run: Run, dataset: Dataset, folds: Sequence[Fold], inherited: TextHashes) -> None:
    hashes = text_hashes(dataset.texts)
    trained = dataset.usable if run.recipe.refits else [item for fold in folds for item in fold.train]
    record = {
        "trained": np.union1d(hashes[list(trained)], inherited),
        "held_out": np.concatenate([hashes[list(fold.held_out)] for fold in folds]),
        "fold": np.repeat(np.arange(len(folds)), [len(fold.held_out) for fold in folds]),
    }
    run.write_arrays(_RECORD, record)


def seen(run: Run, texts: Sequence[str]) -> list[bool] | None:
    """Whether the models that predict trained on each text."""
    return _recorded(run, "trained", texts)


def was_held_out(run: Run, texts: Sequence[str]) -> list[bool] | None:
    return _recorded(run, "held_out", texts)


def _recorded(run: Run, key: str, texts: Sequence[str]) -> list[bool] | None:
    """Runs of format 1 have no record."""
    if not (run.folder / _RECORD).is_file():
        return None
    return np.isin(text_hashes(texts), run.read_arrays(_RECORD)[key]).tolist()


def continued_run(run: Run) -> Run | None:
    """The run that the recipe's `backbone` is, or is a part of."""
    if not isinstance(run.recipe, BackboneRecipe):
        return None
    backbone = Path(run.recipe.backbone).expanduser()
    if not backbone.is_dir():
        return None
    # RUN, RUN/model or RUN/fold-1/model.
    folders = [backbone.resolve(), *backbone.resolve().parents[:2]]
    return next((Run.open(folder) for folder in folders if (folder / MANIFEST).is_file()), None)


def inherited_hashes(run: Run) -> TextHashes:
    """Of the texts that the starting weights have learnt in an earlier run."""
    earlier = continued_run(run)
    if earlier and (earlier.folder / _RECORD).is_file():
        return earlier.read_arrays(_RECORD)["trained"]
    if earlier:
        warn([f"{earlier.folder} has no record of what it trained on; keep those texts out of validation"])
    return text_hashes([])
