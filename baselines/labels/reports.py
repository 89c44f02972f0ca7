"""The tables of figures that a run on a table writes, for one label a row or for many."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from baselines.labels.models import mean_logits
from baselines.runs.folder import Run, digest_of
from scorer.core.counts import Floats
from scorer.core.scores import ClassScores
from scorer.output.escaping import spreadsheet_text
from scorer.reading.files import write_file
from scorer.reading.tables import table_text

_TEST = "test.safetensors"
# A split's name, then a reading's, then its figures.
Splits = dict[str, dict[str, Any]]


def stored_test_logits(run: Run, texts: Sequence[str]) -> Floats:
    """Kept, so that tuning again runs no model. They serve while the texts and settings are the same."""
    digest = np.frombuffer(bytes.fromhex(digest_of([texts, run.recipe.prediction.model_dump()])), np.uint8)
    if not (run.folder / _TEST).is_file() or (run.read_arrays(_TEST)["digest"] != digest).any():
        run.write_arrays(_TEST, {"logits": mean_logits(run, texts), "digest": digest})
    return run.read_arrays(_TEST)["logits"]


def write_per_class(run: Run, split: str, classes: Sequence[ClassScores]) -> None:
    rows = ([*(asdict(row) | {"name": spreadsheet_text(row.name)}).values()] for row in classes)
    header = [field.name for field in fields(ClassScores)]
    write_file(run.folder / split / "per_class.csv", table_text(header, rows))


def write_readings(run: Run, splits: Splits, first_columns: Sequence[str] = ()) -> None:
    columns = list(dict.fromkeys([*first_columns, *splits["validation"]["tuned"]]))
    rows = (
        [split, name, *(figures.get(column, "") for column in columns)]
        for split, readings in splits.items()
        for name, figures in readings.items()
        if name != "rows"
    )
    write_file(run.folder / "metrics.csv", table_text(("split", "reading", *columns), rows))


def headline_scores(splits: Splits) -> dict[str, float]:
    return {
        f"{prefix}{name}": splits[split][reading]["score"]
        for split, prefix in (("validation", ""), ("test", "test_"))
        for reading, name in (("tuned", "score"), ("raw", "raw_score"))
        if split in splits
    }
