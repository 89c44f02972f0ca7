"""The time and memory that `medexact-quick` takes to train on a corpus of MedDec's size.

The corpus is synthetic: each of its notes joins random notes of DATA, with their spans.

python benchmarks/tagger_quick.py DATA
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import click

from scorer.kinds.spans.annotations import read_corpus
from scorer.kinds.spans.span import SPAN_KEYS
from scorer.kinds.spans.task import SpanTask
from scorer.tasks.task_files import load_task

_NOTES = {"train": 350, "val": 53}
_CHARACTERS = 12_000


def write_corpus(data: Path, folder: Path) -> None:
    rng = random.Random(0)
    for part in ("data", "raw_text", "splits"):
        (folder / part).mkdir()
    for split, count in _NOTES.items():
        source = read_corpus(
            cast(SpanTask, load_task("medexact")),
            data / "data",
            data / "raw_text",
            data / f"splits/{split}.txt",
        )
        names = [f"{split}-{number}" for number in range(count)]
        (folder / f"splits/{split}.txt").write_text("\n".join(names))
        for name in names:
            text, spans = "", []
            while len(text) < _CHARACTERS:
                piece = rng.choice(list(source.notes))
                spans += [
                    (len(text) + start, len(text) + end, label)
                    for start, end, label, _ in source.spans[piece]
                ]
                text += source.notes[piece] + "\n"
            kept = [(start, end, f"Category {label}") for start, end, label in spans if end <= _CHARACTERS]
            annotations = [dict(zip(SPAN_KEYS, span, strict=True)) for span in kept]
            (folder / f"raw_text/{name}.txt").write_text(text[:_CHARACTERS], encoding="utf-8")
            (folder / f"data/{name}.json").write_text(json.dumps({"annotations": annotations}))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--against", type=click.Path(exists=True), help="Another checkout, to time beside this one.")
def main(data: Path, against: str | None) -> None:
    with TemporaryDirectory() as scratch:
        write_corpus(data, Path(scratch))
        for number, checkout in enumerate(filter(None, [Path(__file__).parents[1], against])):
            command = [
                "-m",
                "baselines",
                "train",
                "medexact-quick",
                "--data",
                scratch,
                "--out",
                f"{scratch}/{number}",
            ]
            started = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen([sys.executable, *command], cwd=checkout).pid, 0)
            if status:
                raise click.ClickException(f"{checkout}: training failed")
            click.echo(
                f"{checkout}: {time.perf_counter() - started:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} "
                f"CPU-seconds, {usage.ru_maxrss / 1024:,.0f} MB at the peak (as Linux counts it)"
            )


if __name__ == "__main__":
    main()
