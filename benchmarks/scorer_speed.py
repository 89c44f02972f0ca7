"""The scorer's speed beside the official MedExACT script, and how it grows.

python benchmarks/scorer_speed.py CORPUS --official path/to/evaluate.py

CORPUS holds data/, raw_text/, stats.csv and predictions.json. Both programs run under this Python.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, cast

import numpy as np

from scorer import evaluate, load_gold
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.spans.annotations import read_corpus
from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.submission import span_records, span_submission
from scorer.kinds.spans.task import SpanTask
from scorer.kinds.table_task import TableTask
from scorer.output.tables import TextTable
from scorer.reading.files import write_file
from scorer.results.comparison import compare_counts
from scorer.tasks.task_files import load_task

SCORER = [sys.executable, "-m", "scorer"]


def run(command: list[Any]) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(map(str, command))}")
    return time.perf_counter() - began, usage.ru_maxrss / 1000


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def gold_options(corpus: Path) -> list[Any]:
    return [
        "--gold_dir",
        corpus / "data",
        "--raw_text_dir",
        corpus / "raw_text",
        "--stats_csv",
        corpus / "stats.csv",
    ]


def predicted_spans(corpus: Path) -> dict[str, list[tuple[int, int, int]]]:
    return {
        record["file_name"]: [
            (x["start_offset"], x["end_offset"], x["category"]) for x in record["predictions"]
        ]
        for record in json.loads((corpus / "predictions.json").read_text())
    }


def against_official(corpus: Path, official: Path, scratch: Path, repeats: int) -> TextTable:
    pack, predictions = scratch / "gold.pack", corpus / "predictions.json"
    run([*SCORER, "pack", *gold_options(corpus), "--output", pack])
    commands: dict[str, list[Any]] = {
        "Official script": [sys.executable, official, *gold_options(corpus)],
        "Whole process, raw gold": [*SCORER, "evaluate", *gold_options(corpus)],
        "Whole process, from a pack": [*SCORER, "evaluate", "--gold", pack],
    }
    runs: dict[str, list[tuple[float, float]]] = {case: [] for case in commands}
    finals = []
    for _ in range(repeats):
        for case, command in commands.items():
            runs[case].append(run([*command, "--predictions", predictions, "--output", scratch / "out.json"]))
            finals.append(json.loads((scratch / "out.json").read_text())["shared_task"]["final_score"])
    if max(finals) - min(finals) > 1e-12:
        sys.exit("The final scores differ")
    figures = {
        case: (median(x for x, _ in runs[case]), f"{max(x for _, x in runs[case]):.0f}") for case in runs
    }
    figures["One more submission, in process"] = (one_more(corpus, pack, scratch), "")
    rows = [
        [case, f"{taken:.3f}", f"{figures['Official script'][0] / taken:.1f}×", memory]
        for case, (taken, memory) in figures.items()
    ]
    return TextTable(f"Median of {repeats} runs", ["Case", "Seconds", "Faster by", "Peak MB"], rows)


def one_more(corpus: Path, pack: Path, scratch: Path) -> float:
    """Each timed file has other offsets than the last, so that no cache has seen it."""
    gold, spans = load_gold(pack), predicted_spans(corpus)
    evaluate(gold, corpus / "predictions.json")
    path, times = scratch / "next.json", []
    for shift in range(1, 8):
        moved = {name: [(a - shift, b - shift, c) for a, b, c in spans[name] if a >= shift] for name in spans}
        write_file(path, span_submission(span_records(moved)))
        times.append(seconds(lambda: evaluate(gold, path).to_dict()))
    return median(times)


def enlarge(corpus: Path, folder: Path, notes: int = 1, length: int = 1, spans: int = 1) -> Path:
    """A copy with more notes, with each note and its spans repeated, or with more spans a note."""
    source, predicted = (
        read_corpus(cast(SpanTask, load_task("medexact")), corpus / "data", corpus / "raw_text"),
        predicted_spans(corpus),
    )

    def grown(original: Any, size: int) -> list[tuple[int, int, int]]:
        moves = [part * size - step for part in range(length) for step in range(0, 7 * spans, 7)]
        return [
            (a + move, b + move, category)
            for move in moves
            for a, b, category, *_ in original
            if a + move >= 0
        ]

    submission = {}
    for copy in range(notes):
        for name, text in source.notes.items():
            new = f"{name}-{copy}"
            (record,) = span_records({new: grown(source.spans[name], len(text))})
            write_file(folder / "data" / f"{new}.json", json.dumps({"annotations": record["predictions"]}))
            write_file(folder / "raw_text" / f"{new}.txt", text * length)
            submission[new] = grown(predicted.get(name, []), len(text))
    write_file(folder / "predictions.json", span_submission(span_records(submission)))
    write_file(folder / "stats.csv", (corpus / "stats.csv").read_bytes())
    return folder


def growth(corpus: Path, scratch: Path) -> TextTable:
    folders = {"The corpus": corpus}
    folders |= {
        f"10× the {what}": enlarge(corpus, scratch / what, **{what: 10})
        for what in ("notes", "length", "spans")
    }
    figures = {
        case: run([*SCORER, "evaluate", *gold_options(folder), "--predictions", folder / "predictions.json"])
        for case, folder in folders.items()
    }
    base = figures["The corpus"]
    rows = [
        [case, f"{x:.2f} ({x / base[0]:.1f}×)", f"{y:.0f} ({y / base[1]:.1f}×)"]
        for case, (x, y) in figures.items()
    ]
    return TextTable("Whole process, raw gold", ["Case", "Seconds", "Peak MB"], rows)


def comparisons(corpus: Path, pack: Path) -> TextTable:
    random = np.random.default_rng(0)
    spans, notes = predicted_spans(corpus), load_gold(pack)
    assert isinstance(notes, SpanGold)
    labels = random.integers(82, size=18_634)
    rows = LabelGold(cast(TableTask, load_task("abjadmed")), [*map(str, range(len(labels)))], labels.tolist())

    def span_system() -> Any:
        return span_records({name: [x for x in spans[name] if random.random() < 0.9] for name in spans})

    def label_system() -> Any:
        return dict(enumerate(np.where(random.random(len(labels)) < 0.5, labels, random.permutation(labels))))

    results = []
    for case, gold, system in (
        ("The corpus", notes, span_system),
        ("18,634 rows, 82 classes", rows, label_system),
    ):
        counts = {str(number): evaluate(gold, system()).counts for number in range(20)}
        results.append([case, f"{seconds(partial(compare_counts, gold, counts)):.2f}"])
    return TextTable("Comparing 20 scored systems, 1,000 resamples", ["Gold", "Seconds"], results)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--official", type=Path, required=True, help="your copy of MedDec's evaluate.py")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--ratios-only", action="store_true", help="leave out growth and comparisons")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        print(
            against_official(options.corpus, options.official, scratch, options.repeats).markdown(),
            end="\n\n",
        )
        if not options.ratios_only:
            print(growth(options.corpus, scratch).markdown(), end="\n\n")
            print(comparisons(options.corpus, scratch / "gold.pack").markdown())


if __name__ == "__main__":
    main()
