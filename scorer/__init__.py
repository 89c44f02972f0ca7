"""The scorer. Everything that `__all__` does not name is private."""

from scorer.evaluation import evaluate
from scorer.kinds.spans.refine import refine_span
from scorer.loading import load_gold
from scorer.reading.problems import InputError
from scorer.stats.comparison import compare

__all__ = ["InputError", "compare", "evaluate", "load_gold", "refine_span"]
