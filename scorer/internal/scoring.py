"""Tasks, gold, counts and scores, whatever the kind."""

from scorer.core.counts import Counts, Floats, Ints, Mask, ratio
from scorer.core.gold import IGNORED, PRIVATE, Cohort, Gold, Groups
from scorer.core.metrics import Scheme
from scorer.core.scores import ClassScores, GroupScores, Scores, items_by_label, score_rows
from scorer.core.task import TASK_NAME, TOKENIZERS, Task
from scorer.evaluation import Report, evaluate, read_predictions
from scorer.loading import DEFAULT_TASK
from scorer.packs import PACK_FORMAT, pack_bytes, read_pack
from scorer.task_files import BUILT_IN, load_task, stored_task

__all__ = [
    "BUILT_IN",
    "DEFAULT_TASK",
    "IGNORED",
    "PACK_FORMAT",
    "PRIVATE",
    "TASK_NAME",
    "TOKENIZERS",
    "ClassScores",
    "Cohort",
    "Counts",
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
    "stored_task",
]
