"""How the records kind's time and memory grow, and its speed beside CANTEMIST's scripts.

python -m benchmarks.records_speed [--cantemist FOLDER --official SRC --official_python PYTHON]

FOLDER holds norm/, norm-run-a.zip, test-coding.tsv, coding-run-first.tsv and the task files. SRC is the src
folder of cantemist-evaluation-library, and PYTHON has its pandas and trectools.
"""

import argparse
import contextlib
import random
import tempfile
import zipfile
from pathlib import Path
from statistics import median

from benchmarks.scorer_speed import SCORER, run
from scorer.output.tables import TextTable
from scorer.reading.files import write_file

_RECORDS_A_DOCUMENT = 10
_REPEATS = 5
_TASKS = {
    "linking": 'fields = ["offsets", "code"]\ncolumns = ["Id", "offsets", "code"]',
    "ranked codes": 'fields = ["code"]\ncolumns = ["Id", "offsets", "code"]\nmetric = "map"',
}


def write_synthetic(folder: Path, records: int, codes: int) -> None:
    """Gold and predictions of that many records each. A third of the predicted codes are drawn anew."""
    generator, gold, predicted = random.Random(0), [], []
    for number in range(records):
        start, code = generator.randrange(5000), generator.randrange(codes)
        mention = f"d{number // _RECORDS_A_DOCUMENT}\t{start} {start + generator.randint(3, 20)}"
        gold.append(f"{mention}\tC{code}\n")
        predicted.append(f"{mention}\tC{code if number % 3 else generator.randrange(codes)}\n")
    write_file(folder / "gold.tsv", "".join(gold))
    write_file(folder / "run.tsv", "".join(predicted))


def growth(folder: Path) -> TextTable:
    rows = []
    for records, codes in ((250_000, 100), (500_000, 100), (1_000_000, 100), (1_000_000, 100_000)):
        write_synthetic(folder, records, codes)
        for name, keys in _TASKS.items():
            write_file(folder / "task.toml", f'name = "speed"\nkind = "records"\n{keys}\n')
            files = ["--gold", folder / "gold.tsv", "--predictions", folder / "run.tsv"]
            runs = [run([*SCORER, "evaluate", "--task", folder / "task.toml", *files]) for _ in range(3)]
            seconds, megabytes = map(median, zip(*runs, strict=True))
            rows.append([name, f"{records:,}", f"{codes:,}", f"{seconds:.1f}", f"{megabytes:.0f}"])
    return TextTable(
        "Synthetic records", ["Task", "Records a side", "Codes", "Seconds", "MB"], sorted(rows), 1
    )


def beside_official(corpus: Path, official: Path, python: str, folder: Path) -> TextTable:
    with zipfile.ZipFile(corpus / "norm-run-a.zip") as archive:
        for name in archive.namelist():
            if name.endswith(".ann"):
                write_file(folder / "run" / Path(name).name, archive.read(name))
    subtasks = {
        "norm": (corpus / "norm", folder / "run"),
        "coding": (corpus / "test-coding.tsv", corpus / "coding-run-first.tsv"),
    }
    rows = []
    for name, (gold, predictions) in subtasks.items():
        ours = [
            *SCORER,
            "evaluate",
            "--task",
            corpus / f"{name}.toml",
            "--gold",
            gold,
            "--predictions",
            predictions,
        ]
        theirs = [python, official / "main.py", "-s", name, "-g", gold, "-p", predictions]
        theirs += ["-c", official.parent / "valid-codes.tsv"]
        # The script leaves files in its working directory.
        with contextlib.chdir(folder):
            times = [(run(theirs)[0], run(ours)[0]) for _ in range(_REPEATS)]
        slow, quick = map(median, zip(*times, strict=True))
        rows.append([name, f"{slow:.2f}", f"{quick:.2f}", f"{slow / quick:.1f}"])
    return TextTable("CANTEMIST's test set", ["Subtask", "Official, s", "The kit, s", "Ratio"], rows, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cantemist", type=Path)
    parser.add_argument("--official", type=Path)
    parser.add_argument("--official_python", default="python")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.cantemist and options.official:
            paths = options.cantemist.resolve(), options.official.resolve()
            print(beside_official(*paths, options.official_python, Path(scratch)).terminal())
        print(growth(Path(scratch)).terminal())


if __name__ == "__main__":
    main()
