"""The scorer. Everything that `__all__` does not name is private."""

from scorer.comparison import compare
from scorer.evaluation import evaluate
from scorer.loading import load_gold
from scorer.problems import InputError
from scorer.spans.refine import refine_span

__all__ = ["InputError", "compare", "evaluate", "load_gold", "refine_span"]
