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


def build_systems(corpora: list[DemoCorpus], folder: Path) -> dict[str, dict[str, DemoSystems]]:
    """By task, then by phase."""
    built, jobs = {}, []
    for corpus in corpora:
        phases = built[corpus.name] = {
            phase: DemoSystems(split, folder / f"{corpus.name}-{phase}.pack", dict(split.ready))
            for phase, split in (("practice", corpus.practice), ("test", corpus))
            if split
        }
        for number, (name, settings) in enumerate(corpus.variants.items()):
            run = str(folder / f"{corpus.name}-{number}")
            commands = [["baselines", "train", corpus.recipe, *corpus.train_options, *settings, "--out", run]]
            for phase, each in phases.items():
                file = each.files[name] = Path(f"{run}-{phase}{corpus.suffix}")
                commands.append(
                    ["baselines", "predict", run, *each.corpus.predict_options, "--output", str(file)]
                )
            jobs.append((f"Trained {corpus.recipe} on {name}", commands))
        packs = [["scorer", "pack", *x.corpus.gold_options, "--output", str(x.pack)] for x in phases.values()]
        jobs.append((f"Packed the gold of {corpus.name}", packs))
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
