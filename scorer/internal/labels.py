"""What a system for a label or multi-label task needs of its kind."""

from scorer.kinds.cohorts import CohortColumns
from scorer.kinds.labels.calibration import expected_calibration_error, reliability
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.labels.rows import (
    Examples,
    id_columns,
    label_columns,
    read_examples,
    read_ids,
    read_labels,
    text_columns,
)
from scorer.kinds.labels.submission import LabelInputs, LabelPredictions, label_submission
from scorer.kinds.multilabel.gold import MultilabelGold
from scorer.kinds.multilabel.submission import (
    MultilabelInputs,
    MultilabelPredictions,
    cells_of,
    multilabel_submission,
)
from scorer.kinds.multilabel.tables import LabelSetReader

__all__ = [
    "CohortColumns",
    "Examples",
    "LabelGold",
    "LabelInputs",
    "LabelPredictions",
    "LabelSetReader",
    "MultilabelGold",
    "MultilabelInputs",
    "MultilabelPredictions",
    "cells_of",
    "expected_calibration_error",
    "id_columns",
    "label_columns",
    "label_submission",
    "multilabel_submission",
    "read_examples",
    "read_ids",
    "read_labels",
    "reliability",
    "text_columns",
]
