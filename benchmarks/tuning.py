"""Whether the default tuning helps on the test split, and whether the printed score foretells the test's.

Each seed draws other validation items. The test splits are the corpora's own.

python benchmarks/tuning.py DATA
"""

import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from baselines.runs import actions, training
from baselines.runs.folder import Run
from baselines.runs.system import Request
from scorer import evaluate, load_gold
from scorer.cli import main as scorer
from scorer.core.gold import AnyGold
from scorer.kinds.labels.rows import read_examples
from scorer.kinds.table_task import TableTask
from scorer.output.tables import TextTable
from scorer.reading.tables import table_text
from scorer.tasks.task_files import load_task

# As the official test split of the abstracts was drawn.
_PLAIN = {"data.split": "plain"}


@dataclass(frozen=True)
class Case:
    recipe: str
    task: str
    data: Path
    tests: Sequence[tuple[Request, AnyGold]]
    settings: Mapping[str, object] = field(default_factory=dict)


def table_case(
    task: str, train: Path, test: Path, settings: Mapping[str, object], gold: Path | None = None
) -> Case:
    return Case("quick", task, train, [(Request(str(test)), load_gold(gold or test, task=task))], settings)


def span_case(recipe: str, task: str, *folders: Path) -> Case:
    """It trains on the first folder, and is tested on each."""
    tests = []
    for folder in folders:
        split, stats = folder / "splits/test.txt", folder / "stats.csv"
        own = str(split) if split.exists() else None
        gold = load_gold(
            folder / "data",
            task=task,
            raw_text_dir=folder / "raw_text",
            split_file=own,
            stats_csv=stats if stats.exists() else None,
        )
        tests.append((Request(str(folder / "raw_text"), split_file=own), gold))
    return Case(recipe, task, folders[0], tests)


def diseases(corpus: Path, scratch: Path) -> Case:
    splits = {"--input": "train", "--val": "develop", "--test": "test"}
    files = [part for flag, name in splits.items() for part in (flag, f"{corpus}/NCBI{name}set_corpus.txt")]
    scorer(["convert", *files, "--untyped", "--output", str(scratch / "diseases")], standalone_mode=False)
    return span_case("quick", str(scratch / "diseases/task.toml"), scratch / "diseases")


def label_sets(corpus: Path, scratch: Path) -> Case:
    """Each abstract once, with all its labels. A seeded fifth of them is the test split."""
    task, labels = load_task("abstracts"), defaultdict(set)
    assert isinstance(task, TableTask)
    for split in ("train", "test"):
        rows = read_examples(corpus / f"medical_tc_{split}.csv", task, labelled=True)
        for text, label in zip(rows.texts, rows.labels, strict=True):
            labels[text].add(label)
    texts = random.Random(0).sample(sorted(labels), len(labels))
    for name, own in (("test", texts[: len(texts) // 5]), ("train", texts[len(texts) // 5 :])):
        cells = ([row, text, ";".join(map(str, sorted(labels[text])))] for row, text in enumerate(own))
        (scratch / f"{name}.csv").write_text(table_text(["Id", "text", "labels"], cells), encoding="utf-8")
    names = "\n".join(f'{label} = "{name}"' for label, name in task.labels.items())
    (scratch / "task.toml").write_text(f'name = "sets"\nkind = "multilabel"\n[labels]\n{names}\n')
    return table_case(str(scratch / "task.toml"), scratch / "train.csv", scratch / "test.csv", {})


def cases(data: Path, scratch: Path) -> dict[str, Callable[[], Case]]:
    arabic, small, whole = data / "arabic-intents", data / "abstracts", data / "medical-abstracts"
    questions = str(arabic / "task.toml"), arabic / "train.csv", arabic / "test.csv"
    abstracts = "abstracts", whole / "medical_tc_train.csv", whole / "medical_tc_test.csv"
    return {
        "abstracts": lambda: table_case("abstracts", small / "train.csv", small / "test.csv", _PLAIN),
        "medical-abstracts": lambda: table_case(*abstracts, _PLAIN),
        "medical-abstracts-sets": lambda: label_sets(whole, scratch),
        "arabic-intents": lambda: table_case(*questions, {}, arabic / "solution.csv"),
        "arabic-intents-folds": lambda: table_case(*questions, {"folds": 5}, arabic / "solution.csv"),
        "ncbi-disease": lambda: diseases(data / "ncbi-disease", scratch),
        "exam-cases": lambda: span_case("quick", str(data / "exam-cases/task.toml"), data / "exam-cases"),
        "case-reports": lambda: span_case(
            "medexact-quick", "medexact", data / "case-reports", data / "case-reports-2"
        ),
    }


def resplit(corpus: Path, folder: Path, seed: int) -> Path:
    """The corpus of notes with its training and validation notes dealt anew."""
    (folder / "splits").mkdir(parents=True)
    for name in ("data", "raw_text", "stats.csv"):
        if (corpus / name).exists():
            (folder / name).symlink_to((corpus / name).resolve())
    train, val = ((corpus / f"splits/{split}.txt").read_text().split() for split in ("train", "val"))
    names = random.Random(seed).sample(train + val, len(train + val))
    (folder / "splits/val.txt").write_text("\n".join(names[: len(val)]))
    (folder / "splits/train.txt").write_text("\n".join(names[len(val) :]))
    return folder


def trial(case: Case, seed: int, folder: Path) -> list[float]:
    """The printed and the test score, tuned and then untuned, and the test score with every step kept."""
    spans = case.data.is_dir()
    source = str(resplit(case.data, folder / "data", seed) if spans else case.data)
    planned = actions.plan_run(
        case.recipe, folder / "run", case.task, case.settings, {"data.split_seed": seed}
    )
    training.train(planned, source)
    tuned = Run.open(planned.folder)

    def retuned(name: str, tuning: Mapping[str, object]) -> Run:
        training.tune_again(tuned, tuned.retuned({"tuning": tuning}, folder / name), source)
        return Run.open(folder / name)

    untuned = retuned("untuned", {}) if spans else tuned.overridden(["prediction.decision=raw"])
    forced = retuned("forced", {"keep_all": True})

    def tested(run: Run) -> float:
        scores = []
        for request, gold in case.tests:
            (folder / "submission").write_text(actions.predict(run, request), encoding="utf-8")
            scores.append(evaluate(gold, folder / "submission").score)
        return float(np.mean(scores))

    return [
        tuned.metrics["score"],
        tested(tuned),
        untuned.metrics["score" if spans else "raw_score"],
        tested(untuned),
        tested(forced),
    ]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--only", multiple=True, help="A row of the table; by default all.")
@click.option("--seeds", default=5)
def main(data: Path, only: tuple[str, ...], seeds: int) -> None:
    rows = []
    with TemporaryDirectory() as scratch:
        for name, make in cases(data, Path(scratch)).items():
            if only and name not in only:
                continue
            case = make()
            trials = [trial(case, seed, Path(scratch, f"{name}-{seed}")) for seed in range(seeds)]
            printed, test, printed_untuned, untuned, forced = np.array(trials).T
            gap = printed - test
            figures = [
                f"{untuned.mean():.4f}",
                f"{np.mean(test - untuned):+.4f}",
                f"{np.mean(forced - untuned):+.4f}",
                f"{gap.mean():+.4f} ± {gap.std(ddof=1) / np.sqrt(seeds):.4f}",
                f"{np.mean(gap - (printed_untuned - untuned)):+.4f}",
            ]
            rows.append([name, *figures])
            click.echo(" | ".join(rows[-1]), err=True)
    header = [
        "Corpus",
        "Test, untuned",
        "Gain by default",
        "Gain with every step",
        "Printed less test",
        "Of that, due to tuning",
    ]
    click.echo(TextTable(f"Means over {seeds} seeds, with a standard error", header, rows).markdown())


if __name__ == "__main__":
    main()
