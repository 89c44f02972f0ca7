"""Label submissions' scores with intervals, their calibration, and what abstaining does to them.

python benchmarks/classifier_results.py --task abstracts --gold test.csv --train train.csv run.csv
"""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from baselines.tables.rules.one_label import abstaining
from baselines.tables.splitting import same_text
from scorer import evaluate, load_gold
from scorer.core.counts import Mask
from scorer.core.gold import IGNORED
from scorer.kinds.labels.calibration import expected_calibration_error
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.labels.kind import LabelKind
from scorer.kinds.labels.rows import read_examples
from scorer.output.tables import TextTable
from scorer.stats.intervals import uncertainty


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--task", required=True)
@click.option("--gold", "gold_file", required=True, help="A table with the texts too.")
@click.option("--train", help="The training table, to score the texts that are not in it apart.")
@click.option("--below", default=0.7, help="Abstain below this confidence.")
def main(files: tuple[Path, ...], task: str, gold_file: str, train: str | None, below: float) -> None:
    gold = load_gold(gold_file, task=task)
    assert isinstance(gold, LabelGold)
    unseen = _unseen(gold, gold_file, train) if train else gold.scored
    rows = []
    for file in files:
        report = evaluate(gold, file)
        if (confidence := report.predictions.confidence) is None:
            raise click.ClickException(f"{file}: no Confidence column; predict with --confidence")
        correct = report.predictions.classes == gold.classes
        kept = abstaining(report, below)
        figures = [
            expected_calibration_error(confidence[gold.scored], correct[gold.scored]),
            *(kept.get(key, float("nan")) for key in ("coverage", "accuracy", "macro_f1")),
        ]
        scores = [
            _with_interval(gold, file, metric, chosen)
            for metric, chosen in (
                (gold.headline, gold.scored),
                ("accuracy", gold.scored),
                (gold.headline, unseen),
            )
        ]
        rows.append([file.stem, *scores, *(f"{one:.3f}" for one in figures)])
    header = ["File", "Score", "Accuracy", f"Score on {unseen.sum():,} unseen texts", "ECE"]
    header += ["Coverage", "Accuracy kept", "Macro-F1 kept"]
    click.echo(TextTable(f"On every row, then abstaining below {below}", header, rows).markdown())


def _unseen(gold: LabelGold, gold_file: str, train: str) -> Mask:
    known = set(map(same_text, read_examples(train, gold.task, labelled=False).texts))
    return np.array(
        [same_text(text) not in known for text in LabelKind().read_texts(gold, gold_file, None) or ()]
    )


def _with_interval(gold: LabelGold, file: Path, metric: str, rows: Mask) -> str:
    usage = np.where(rows, gold.usage, IGNORED).tolist()
    ranked = LabelGold(replace(gold.task, metric=metric), gold.ids, gold.labels, gold.patients, usage)
    report = evaluate(ranked, file)
    return f"{report.score:.4f} {uncertainty(ranked, report.counts).interval}"


if __name__ == "__main__":
    main()
