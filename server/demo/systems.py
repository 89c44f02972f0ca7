"""The demo's packs and prediction files, made by the kit's own commands."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import click

from scorer.reading.problems import InputError
from server.demo.corpora import DemoCorpus
from server.web.serving import default_workers


@dataclass(frozen=True)
class DemoSystems:
    corpus: DemoCorpus
    pack: Path
    # By system name, the strongest first.
    files: dict[str, Path]

    def blend(self, share: float, seed: str) -> bytes:
        """The strongest system's answers for this share of the items, and a weaker one's for the rest."""
        generator = random.Random(seed)
        # Each file has one item a line, in the same order.
        lines = zip(
            *(path.read_bytes().splitlines(keepends=True) for path in self.files.values()), strict=True
        )
        return b"".join(each[0] if generator.random() < share else each[-1] for each in lines)


def build_systems(corpora: list[DemoCorpus], folder: Path) -> list[DemoSystems]:
    built, jobs = [], []
    for corpus in corpora:
        files = dict(corpus.ready)
        for number, (name, settings) in enumerate(corpus.variants.items()):
            run = str(folder / f"{corpus.name}-{number}")
            files[name] = Path(run + corpus.suffix)
            train = ["baselines", "train", corpus.recipe, *corpus.train_options, *settings, "--out", run]
            predict = ["baselines", "predict", run, *corpus.predict_options, "--output", str(files[name])]
            jobs.append((f"Trained {corpus.recipe} on {name}", [train, predict]))
        built.append(DemoSystems(corpus, folder / f"{corpus.name}.pack", files))
        pack = ["scorer", "pack", *corpus.gold_options, "--output", str(built[-1].pack)]
        jobs.append((f"Packed the gold of {corpus.name}", [pack]))
    with ThreadPoolExecutor(default_workers()) as pool:
        for done, message in enumerate(pool.map(lambda job: _run(job[0], job[1], folder), jobs), 1):
            click.echo(f"[{done}/{len(jobs)}] {message}", err=True)
    return built


def _run(message: str, commands: list[list[str]], folder: Path) -> str:
    # Several run at once, so each keeps to one thread.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    for command in commands:
        result = subprocess.run(
            [sys.executable, "-m", *command], capture_output=True, env=environment, cwd=folder, check=False
        )
        if result.returncode:
            raise InputError(f"`{' '.join(command[:3])}` failed:\n{result.stderr.decode(errors='replace')}")
    return message
