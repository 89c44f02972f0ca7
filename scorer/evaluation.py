"""Scoring one submission."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from scorer.core.gold import PRIVATE, PUBLIC, Gold, Inputs
from scorer.core.scores import score_rows
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.labels.summary import confusion_lines, headline_lines, label_fields
from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.summary import official_lines, span_fields
from scorer.reading.files import MAX_BYTES, Source
from scorer.reading.problems import InputError


class Report:
    """A submission's scores. `str(report)` is what `scorer evaluate` prints; `to_dict()` what it saves."""

    def __init__(self, gold: Gold[Any], predictions: Any) -> None:
        self.gold = gold
        self.predictions = predictions
        self.counts = gold.count(predictions)
        self.scores = score_rows(gold, self.counts)
        self.score: float = self.scores.score
        self.signature: str = gold.signature
        self.warnings: list[str] = gold.warnings + predictions.warnings

    def to_dict(self) -> dict[str, Any]:
        if isinstance(self.gold, SpanGold):
            fields = span_fields(self.gold, self.predictions, self.scores)
        else:
            assert isinstance(self.gold, LabelGold)
            fields = label_fields(self.gold, self.predictions, self.scores)
        return fields | {
            "per_class": [asdict(figures) for figures in self.scores.classes],
            **self._parts(),
            "score": self.score,
            "signature": self.signature,
            "warnings": self.warnings,
        }

    def __str__(self) -> str:
        return "\n\n".join(self.sections())

    def sections(self) -> list[str]:
        """The printed report. For a span task the first section is the official script's."""
        report = self.to_dict()
        blocks: list[Iterable[str]]
        if isinstance(self.gold, SpanGold):
            strict = f"Strict span F1 (unofficial, by position): {self.scores.metrics['strict_span_f1']:.4f}"
            blocks = [official_lines(report), self._class_lines("Span F1 by category:"), [strict]]
        else:
            blocks = [headline_lines(report), self._class_lines("By class:"), confusion_lines(report)]
        return [*map("\n".join, blocks), f"Score: {self.score:.4f}\nSignature: {self.signature}"]

    def _class_lines(self, title: str) -> Iterator[str]:
        yield title
        yield "  label  precision  recall      f1    gold  predicted  name"
        for row in self.scores.classes:
            # The name comes last, since right-to-left text would reorder the columns after it.
            yield (
                f"{row.label:>7}{row.precision:>11.4f}{row.recall:>8.4f}{row.f1:>8.4f}"
                f"{row.support:>8}{row.predicted:>11}  {row.name}"
            )

    def _parts(self) -> dict[str, Any]:
        if (self.gold.usage == PUBLIC).all():
            return {}
        rows = {part: self.gold.usage == part for part in (PUBLIC, PRIVATE)}
        parts = {part: score_rows(self.gold, self.counts, rows[part]) for part in rows if rows[part].any()}
        return {
            part.lower(): {"rows": scores.items, **scores.metrics, "score": scores.score}
            for part, scores in parts.items()
        }


def read_predictions(inputs: Inputs[Any], predictions: Any, max_bytes: int = MAX_BYTES) -> Any:
    if isinstance(predictions, str) and re.match(r'\s*[\[{]\s*[{"]|.*\n', predictions):
        # An unreadable path is quoted, and this one may hold note text.
        raise InputError("predictions: this is a file's content; give its path, or the parsed objects")
    if isinstance(predictions, str | os.PathLike):
        return inputs.read(Source.read(predictions, max_bytes), max_bytes)
    return inputs.accept(predictions)


def evaluate(gold: Gold[Any], predictions: Any, *, max_bytes: int = MAX_BYTES) -> Report:
    """Score a submission, or raise `InputError` with every problem in it.

    `predictions` is the path of a file, or what the file would hold: a list of
    `{"file_name", "predictions"}` records for a span task, a mapping from id to label for a label task.
    """
    if not isinstance(gold, Gold):
        raise TypeError("gold must be what load_gold returns")
    return Report(gold, read_predictions(gold.inputs, predictions, max_bytes))
