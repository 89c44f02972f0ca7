"""The two files that a Kaggle competition starts from."""

from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.labels.submission import label_submission
from scorer.reading.files import StrPath, new_folder, write_file
from scorer.reading.tables import table_text


def export_kaggle(gold: LabelGold, output: StrPath) -> None:
    rows = zip(gold.ids, gold.labels, gold.usage, strict=True)
    # The task's first label throughout: the commonest one would tell something of the gold.
    sample = label_submission(gold.ids, [min(gold.task.labels)] * len(gold.ids))
    with new_folder(output) as scratch:
        write_file(scratch / "solution.csv", table_text(("Id", "Predicted", "Usage"), rows), private=True)
        write_file(scratch / "sample_submission.csv", sample)
