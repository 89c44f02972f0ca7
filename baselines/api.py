"""Trained runs from Python."""

from collections.abc import Iterable
from typing import Any

from baselines.recipes.systems import require
from scorer.reading.files import StrPath
from scorer.reading.problems import InputError


class Predictor:
    """A trained run with its models in memory. Get one from `load`. `labels` maps label ids to names."""

    def __init__(self, run: StrPath) -> None:
        require("baselines")
        from baselines.runs.folder import Run
        from baselines.runs.system import System

        opened = Run.open(run)
        self.labels: dict[int, str] = dict(opened.task.labels)
        self._answer = System.of(opened).load()

    def predict(self, texts: Iterable[str], *, probabilities: bool = False) -> list[Any]:
        """For each text, what `baselines predict` would write: a label id, a list of ids, or a list of spans.

        With `probabilities`, a classifier gives a dictionary from every label id to its probability, with the
        run's tuning in it, and a tagger gives each span with its confidence. Where labels' names look like
        numbers, the names stand in place of the ids.
        """
        if isinstance(texts, str):
            raise InputError("predict takes a list of texts; for one text, write predict([text])")
        listed = list(texts)
        for index, text in enumerate(listed):
            if not isinstance(text, str):
                raise InputError(f"text {index} is of type {type(text).__name__}; every text must be a str")
        return list(self._answer(listed, probabilities)) if listed else []


def load(run: StrPath) -> Predictor:
    """Open the folder that `baselines train` or `baselines tune` wrote."""
    return Predictor(run)
