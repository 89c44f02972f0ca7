"""Metrics as records, from which boards, tables and charts are drawn."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from scorer.core.counts import Floats, precision_recall_f1, ratio


@dataclass(frozen=True)
class Metric:
    """Higher is better. Participants see the `public` metrics, and in the end the `published` ones."""

    name: str
    title: str
    public: bool = True
    low: float = 0.0
    high: float = 1.0
    published: bool = False


@dataclass(frozen=True)
class Scheme:
    """How a gold is scored, in records and words. It holds no answers."""

    item: str
    # What is resampled: "patient" where the gold names patients, and otherwise the item.
    unit: str
    # By name, in the order of a board's columns.
    metrics: dict[str, Metric]
    # The metric by which groups are compared. It is the score too, unless the worst group has a weight.
    headline: Metric
    score_is_headline: bool
    class_title: str
    explanation: str
    file_format: str
    # Whether the classes come from the gold, so that even their names are answers.
    secret_classes: bool

    @property
    def score_title(self) -> str:
        return self.headline.title if self.score_is_headline else "Final score"

    def shown(self, *, published: bool) -> dict[str, str]:
        """The titles, by name, of the metrics that participants may see before or after publication."""
        return {name: x.title for name, x in self.metrics.items() if x.public or (published and x.published)}

    def beside_score(self, *, published: bool) -> dict[str, str]:
        """The same, without the metric that is the score itself."""
        same = self.headline.name if self.score_is_headline else None
        return {name: title for name, title in self.shown(published=published).items() if name != same}


MICRO_F1 = Metric("micro_f1", "Micro-F1")
MACRO_F1 = Metric("macro_f1", "Macro-F1")
WEIGHTED_F1 = Metric("weighted_f1", "Weighted F1")
# Together, precision and recall give away how many answers the gold has, so they wait for publication.
PRECISION = Metric("precision", "Precision", public=False, published=True)
RECALL = Metric("recall", "Recall", public=False, published=True)
MACRO_PRECISION = Metric("macro_precision", "Macro precision", public=False, published=True)
MACRO_RECALL = Metric("macro_recall", "Macro recall", public=False, published=True)


def label_averages(tp: Floats, fp: Floats, fn: Floats, *, count_absent: bool) -> dict[str, Floats]:
    """Figures over labels, the last axis, as scikit-learn has them.

    A label in neither gold nor predictions counts as 0 in the macro averages, or is left out of them.
    """
    precision, recall, f1 = precision_recall_f1(tp, fp, fn)
    pooled = precision_recall_f1(tp.sum(axis=-1), fp.sum(axis=-1), fn.sum(axis=-1))
    averaged = ((tp + fp + fn > 0) | count_absent).sum(axis=-1)
    return {
        **dict(zip(("precision", "recall", "micro_f1"), pooled, strict=True)),
        "macro_precision": ratio(precision.sum(axis=-1), averaged),
        "macro_recall": ratio(recall.sum(axis=-1), averaged),
        "macro_f1": ratio(f1.sum(axis=-1), averaged),
        "weighted_f1": ratio((f1 * (tp + fn)).sum(axis=-1), (tp + fn).sum(axis=-1)),
    }


def hide_equal_averages(metrics: Iterable[Metric], headline: str, labels: int) -> list[Metric]:
    """Over one label the F1 averages are one number, so boards show only one of them."""
    metrics = list(metrics)
    equal = [metric for metric in metrics if labels == 1 and metric in (MICRO_F1, MACRO_F1, WEIGHTED_F1)]
    hidden = sorted(equal, key=lambda metric: metric.name != headline)[1:]
    return [replace(metric, public=False) if metric in hidden else metric for metric in metrics]
