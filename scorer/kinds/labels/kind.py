"""The `labels` kind, as the rest of the kit sees it."""

from scorer.core.gold import Cohort
from scorer.core.kind import GoldOptions, Json, Kind, one_of
from scorer.core.task import Task
from scorer.kinds import tabular
from scorer.kinds.labels import page, summary
from scorer.kinds.labels.gold import METRICS, LabelGold
from scorer.kinds.labels.submission import LabelInputs, label_submission
from scorer.reading.files import Source, StrPath
from scorer.reading.tables import table_text


def _read_gold(task: Task, path: StrPath, source: Source | None, options: GoldOptions) -> LabelGold:
    return LabelGold.read(task, source or Source.read(path), options.group_column)


def _unpack(task: Task, stored: Json, cohort: Cohort) -> LabelGold:
    return LabelGold(task, stored["ids"], stored["labels"], **vars(cohort))


def _kaggle_files(gold: LabelGold) -> tuple[str, str]:
    solution = table_text(("Id", "Predicted", "Usage"), zip(gold.ids, gold.labels, gold.usage, strict=True))
    # The task's first label throughout: the commonest one would tell something of the gold.
    return solution, label_submission(gold.ids, [min(gold.task.labels)] * len(gold.ids))


LABELS = Kind(
    name="labels",
    noun="label",
    item=LabelGold.item,
    keys={"metric": one_of(metric.name for metric in METRICS), **tabular.COLUMN_KEYS},
    options=["group_column"],
    read_gold=_read_gold,
    read_inputs=lambda task, path, _split: LabelInputs(task, tabular.input_ids(task, path)),
    pack=lambda gold: {"labels": gold.labels},
    unpack=_unpack,
    report_fields=summary.report_fields,
    report_sections=summary.report_sections,
    report_page=page.report_page,
    read_texts=tabular.read_texts,
    read_other_split=tabular.read_other_split,
    kaggle_files=_kaggle_files,
)
