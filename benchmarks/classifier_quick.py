"""Time a quick recipe on a synthetic corpus of AbjadMed's size: 28,000 Arabic texts of about 50 words.

python benchmarks/classifier_quick.py $DATA/arabic-intents

A text is one real question, which gives the label, among words of the others. A tenth of the words get a
random letter, so that the vocabulary is as large as that of text which people typed.
"""

import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import click

from scorer.kinds.labels.rows import read_examples
from scorer.kinds.table_task import TableTask
from scorer.reading.tables import table_text
from scorer.tasks.task_files import load_task

_WORDS, _MISSPELT = 50, 0.1
_LETTERS = "ابتثجحخدذرزسشصضطظعغفقكلمنهوي"


def synthetic_table(corpus: Path, rows: int) -> str:
    real = read_examples(
        corpus / "train.csv", cast(TableTask, load_task(corpus / "task.toml")), labelled=True
    )
    generator, pool = random.Random(0), " ".join(real.texts).split()

    def spelt(word: str) -> str:
        place = generator.randrange(len(word))
        typo = generator.random() < _MISSPELT
        return word[:place] + generator.choice(_LETTERS) + word[place:] if typo else word

    def row(place: int) -> tuple[str, int]:
        words = real.texts[place].split()
        words += generator.choices(pool, k=max(0, _WORDS - len(words)))
        return " ".join(map(spelt, words)), real.labels[place]

    return table_text(["text", "label"], map(row, generator.choices(range(len(real.texts)), k=rows)))


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--recipe", default="abjadmed-quick")
@click.option("--rows", default=28_000)
@click.option("--code", default=".", help="The checkout to time, such as an earlier release's.")
def main(corpus: Path, recipe: str, rows: int, code: str) -> None:
    with TemporaryDirectory() as scratch:
        table = Path(scratch, "train.csv")
        table.write_text(synthetic_table(corpus, rows), encoding="utf-8")
        options = [
            "--task",
            str(corpus.resolve() / "task.toml"),
            "--data",
            str(table),
            "--out",
            f"{scratch}/run",
        ]
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "baselines", "train", recipe, *options], check=True, cwd=code)
        seconds, used = time.perf_counter() - started, os.times()
    click.echo(f"{seconds:.1f} s, and {used.children_user + used.children_system:.1f} s of CPU time")


if __name__ == "__main__":
    main()
