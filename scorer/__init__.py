"""The scorer. Everything that `__all__` does not name is private."""

from scorer.kinds.spans.medexact.refine import refine_span
from scorer.reading.problems import InputError
from scorer.results.comparison import compare
from scorer.tasks.aligning import align
from scorer.tasks.evaluation import evaluate
from scorer.tasks.loading import load_gold

__all__ = ["InputError", "align", "compare", "evaluate", "load_gold", "refine_span"]
