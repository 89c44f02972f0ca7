"""The keys of the tasks whose items are the rows of a table."""

from dataclasses import dataclass

from scorer.core.task import Task


@dataclass(frozen=True)
class TableTask(Task):
    # Empty means one of the usual names.
    text_column: str = ""
    label_column: str = ""
    prediction_column: str = ""


@dataclass(frozen=True)
class MultilabelTask(TableTask):
    metric: str = "micro_f1"
    # A row has each label whose probability is above this.
    threshold: float = 0.5
