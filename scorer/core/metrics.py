"""Metrics as records, from which boards, tables and charts are drawn."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    """Higher is better. Participants see only the metrics that are `public`."""

    name: str
    title: str
    public: bool = True
    low: float = 0.0
    high: float = 1.0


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

    @property
    def score_title(self) -> str:
        return self.headline.title if self.score_is_headline else "Final score"


ACCURACY = Metric("accuracy", "Accuracy")
MACRO_F1 = Metric("macro_f1", "Macro-F1")
WEIGHTED_F1 = Metric("weighted_f1", "Weighted F1")
