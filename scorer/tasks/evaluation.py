"""Scoring one submission."""

import os
import re
from copy import deepcopy
from dataclasses import asdict
from functools import cached_property
from typing import Any

from scorer.core.gold import PRIVATE, PUBLIC, Gold, Inputs
from scorer.core.kind import Json
from scorer.core.scores import score_rows
from scorer.kinds.registry import KINDS
from scorer.reading.files import MAX_BYTES, read_submission
from scorer.reading.problems import InputError


class Report:
    """A submission's scores. `str(report)` is what `scorer evaluate` prints; `to_dict()` what it saves."""

    def __init__(self, gold: Gold[Any], predictions: Any) -> None:
        self._kind = KINDS[gold.task.kind]
        self.gold = gold
        self.predictions = predictions
        self.counts = gold.count(predictions)
        self.scores = score_rows(gold, self.counts)
        self.score: float = self.scores.score
        self.signature: str = gold.signature
        self.warnings: list[str] = gold.warnings + predictions.warnings + gold.doubts(predictions)

    @cached_property
    def _fields(self) -> Json:
        return self._kind.report_fields(self.gold, self.predictions, self.scores)

    def to_dict(self) -> dict[str, Any]:
        return deepcopy(self._fields) | {
            "per_class": [asdict(figures) for figures in self.scores.classes],
            **self._parts(),
            "score": self.score,
            "signature": self.signature,
            "warnings": self.warnings,
        }

    def __str__(self) -> str:
        return "\n\n".join(self.sections())

    def sections(self) -> list[str]:
        """The printed report. Under MedExACT's metric, the first section is the official script's."""
        blocks = self._kind.report_sections(self.gold, self.scores, self.to_dict())
        return [*map("\n".join, blocks), f"Score: {self.score:.4f}\nSignature: {self.signature}"]

    def _parts(self) -> dict[str, Any]:
        if (self.gold.usage == PUBLIC).all():
            return {}
        rows = {part: self.gold.usage == part for part in (PUBLIC, PRIVATE)}
        parts = {part: score_rows(self.gold, self.counts, rows[part]) for part in rows if rows[part].any()}
        return {
            part.lower(): {f"{self.gold.item}s": scores.items, **scores.metrics, "score": scores.score}
            for part, scores in parts.items()
        }


def read_predictions(
    inputs: Inputs[Any], predictions: Any, max_bytes: int = MAX_BYTES, *, strict: bool = False
) -> Any:
    if isinstance(predictions, str) and re.match(r'\s*[\[{]\s*[{"]|.*\n', predictions):
        # An unreadable path is quoted, and this one may hold note text.
        raise InputError("predictions: this is a file's content; give its path, or the parsed objects")
    if isinstance(predictions, str | os.PathLike):
        return inputs.read(read_submission(predictions, max_bytes), max_bytes, strict=strict)
    return inputs.accept(predictions)


def evaluate(gold: Gold[Any], predictions: Any, *, max_bytes: int = MAX_BYTES) -> Report:
    """Score a submission, or raise `InputError` with every problem in it.

    `predictions` is the path of a file, or what the file would hold: a list of
    `{"file_name", "predictions"}` records for a span task, a mapping from id to label for a label task,
    and a mapping from id to a list of labels or of records for the other kinds.
    """
    if not isinstance(gold, Gold):
        raise TypeError("gold must be what load_gold returns")
    return Report(gold, read_predictions(gold.inputs, predictions, max_bytes))
