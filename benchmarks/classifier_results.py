"""Label submissions' scores with intervals, their calibration, and what abstaining does to them.

python benchmarks/classifier_results.py --task abstracts --gold test.csv submissions/abstracts/*.csv
"""

from pathlib import Path

import click

from baselines.labels.assessment import abstaining
from scorer import evaluate, load_gold
from scorer.kinds.labels.calibration import expected_calibration_error
from scorer.kinds.labels.gold import LabelGold
from scorer.output.tables import TextTable
from scorer.stats.intervals import uncertainty

_HEADER = ("File", "Score", "95% interval", "Accuracy", "ECE", "Coverage", "Accuracy kept", "Macro-F1 kept")


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--task", required=True)
@click.option("--gold", "gold_file", required=True)
@click.option("--below", default=0.7, help="Abstain below this confidence.")
def main(files: tuple[Path, ...], task: str, gold_file: str, below: float) -> None:
    gold = load_gold(gold_file, task=task)
    assert isinstance(gold, LabelGold)
    rows = []
    for file in files:
        report = evaluate(gold, file)
        if (confidence := report.predictions.confidence) is None:
            raise click.ClickException(f"{file}: no Confidence column; predict with --confidence")
        correct = report.predictions.classes == gold.classes
        kept = abstaining(report, below)
        figures = [
            report.scores.metrics["accuracy"],
            expected_calibration_error(confidence[gold.scored], correct[gold.scored]),
            *(kept.get(key, float("nan")) for key in ("coverage", "accuracy", "macro_f1")),
        ]
        interval = uncertainty(gold, report.counts).interval
        rows.append([file.stem, f"{report.score:.4f}", str(interval), *(f"{one:.3f}" for one in figures)])
    click.echo(TextTable(f"On every row, then abstaining below {below}", _HEADER, rows).markdown())


if __name__ == "__main__":
    main()
