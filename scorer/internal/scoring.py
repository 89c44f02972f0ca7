"""Tasks, gold, counts and scores, whatever the kind."""

from scorer.core.counts import Counts, Floats, Ints, Mask, ratio
from scorer.core.gold import IGNORED, PRIVATE, AnyGold, Cohort, Gold, Groups
from scorer.core.metrics import Scheme
from scorer.core.scores import ClassScores, GroupScores, Scores, items_by_label, score_rows
from scorer.core.task import TASK_NAME, TOKENIZERS, Task
from scorer.evaluation import Report, evaluate, read_predictions
from scorer.loading import DEFAULT_TASK
from scorer.packs import pack_bytes, read_pack
from scorer.screening import Finding, screen
from scorer.task_files import BUILT_IN, load_task, stored_task

__all__ = [
    "BUILT_IN",
    "DEFAULT_TASK",
    "IGNORED",
    "PRIVATE",
    "TASK_NAME",
    "TOKENIZERS",
    "AnyGold",
    "ClassScores",
    "Cohort",
    "Counts",
    "Finding",
    "Floats",
    "Gold",
    "GroupScores",
    "Groups",
    "Ints",
    "Mask",
    "Report",
    "Scheme",
    "Scores",
    "Task",
    "evaluate",
    "items_by_label",
    "load_task",
    "pack_bytes",
    "ratio",
    "read_pack",
    "read_predictions",
    "score_rows",
    "screen",
    "stored_task",
]
