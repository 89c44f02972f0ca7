"""A run from its data to its metrics, whatever the system: folds, pseudo-labels, the refit and tuning."""

import gc
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from statistics import mean
from typing import Any

import numpy as np

from baselines.progress import is_main_process, say
from baselines.runs.cross_fitting import group_numbers
from baselines.runs.folder import AlreadyTrainedError, Run, digest_of
from baselines.runs.folds import plan_folds
from baselines.runs.system import Dataset, Fold, Metrics, System
from baselines.runs.text_hashes import inherited_hashes, keep_record, text_hashes
from scorer.reading.problems import InputError

# Only CUDA's error has a class of its own. The CPU's and Apple's are plain RuntimeErrors.
_EXHAUSTED = re.compile("out of memory|can't allocate memory|not enough memory")


def train(run: Run, source: str) -> None:
    """Train, resume, or find that there is nothing left to do."""
    started = time.monotonic()
    try:
        with _memory_advice():
            run = run.resumed()
            metrics = _train(run, source)
    except AlreadyTrainedError:
        say(f"{run.folder} is already trained, with this recipe and data")
        return
    if metrics is not None:
        run.finish({**metrics, "seconds": round(time.monotonic() - started, 1)})


def tune_again(trained: Run, run: Run, source: str | None) -> None:
    """Make `run` from the models and held-out outputs of `trained`, whose recipe differs only in tuning."""
    system = System.of(run)

    @cache
    def dataset() -> Dataset:
        if not (where := source or trained.source):
            raise InputError(f"{trained.folder}: does not say where its data is; give --data")
        found = system.read(where)
        if digest_of(found.identity) != trained.data_digest:
            raise InputError(f"{where}: not the data that {trained.folder} trained on; name that with --data")
        return found

    if run.folder.resolve().is_relative_to(trained.folder.resolve()):
        raise InputError(f"{run.folder}: choose an --out outside the run, which stays as it is")
    trained.held_out()
    try:
        run.claim(trained.data_digest, source or trained.source)
    except AlreadyTrainedError:
        say(f"{run.folder} is already tuned, with these settings")
        return
    if is_main_process():
        run.copy_models(trained)
        run.finish(trained.metrics | system.tune(dataset))


@contextmanager
def _memory_advice() -> Iterator[None]:
    # An earlier run's network stays on the device until its reference cycles are collected.
    gc.collect()
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not _EXHAUSTED.search(str(error)):
            raise
        raise InputError(
            "out of memory. For a neural recipe, repeat the command with --set "
            "training.gradient_checkpointing=true or training.micro_batch_size=2, or for a tagger a lower "
            "prediction.batch_tokens: it resumes, and takes the same steps. A new run can save more with "
            "training.lora_rank=8 and training.weights=bf16 or, for any recipe, a lower train_fraction"
        ) from None


def _train(run: Run, source: str) -> Metrics | None:
    system, recipe = System.of(run), run.recipe
    if recipe.pseudo_labels.input:
        system.pseudo_labeller()  # A system that has none refuses now, before anything is written.
    dataset = system.read(source)
    system.check(dataset)
    inherited = inherited_hashes(run)
    folds = plan_folds(dataset, recipe.folds, np.isin(text_hashes(dataset.texts), inherited).tolist())
    run.claim(digest_of(dataset.identity), source)
    if is_main_process():
        keep_record(run, dataset, folds, inherited)
    elif run.system.extra != "neural":
        return None
    each = []
    for number, fold in enumerate(folds, 1):
        if len(folds) > 1:
            say(f"Fold {number} of {len(folds)}")
        each.append(_fit(system, run.fold(number), dataset, fold, number))
    figures = {key: _average([one[key] for one in each]) for key in each[0]}
    if recipe.refits:
        say(f"Training again on all {len(dataset.usable):,} items")
        stop_at = figures["best_step"] / figures["steps"] if "best_step" in figures else 1.0
        figures |= _fit(system, run, dataset, Fold(dataset.usable, [], stop_at), 0)
    return system.tune(lambda: dataset) | figures if is_main_process() else None


def _fit(system: System, part: Run, dataset: Dataset, fold: Fold, number: int) -> dict[str, float]:
    """One model's figures. Its own teacher labels the extra text, so held-out answers never reach it."""
    run, name = system.run, f"model-{number}"
    if run.recipe.pseudo_labels.input and not (run.checkpoints / f"{name}.json").is_file():
        teacher = replace(run, folder=run.checkpoints / f"teacher-{number}")
        _fit_once(system, teacher, dataset, fold, f"teacher-{number}", 0)
        larger = system.pseudo_labeller()(teacher, dataset)
        added = range(len(dataset.texts), len(larger.texts))
        say(f"Training again with {len(added):,} model-labelled items")
        dataset, fold = larger, replace(fold, train=[*fold.train, *added])
    return _fit_once(system, part, dataset, fold, name, number)


def _fit_once(
    system: System, part: Run, dataset: Dataset, fold: Fold, name: str, number: int
) -> dict[str, float]:
    """The figures are written last, so a resumed run skips the models that have them."""
    run = system.run
    done = f"{run.checkpoints.name}/{name}.json"
    if not (run.folder / done).is_file() and (fitted := system.fit(part, dataset, fold)):
        if number:
            groups = group_numbers(dataset.groups)[list(fold.held_out)]
            run.keep_held_out(number, fitted.outputs | {"groups": groups})
        run.write_json(done, fitted.figures)
        if part.folder != run.folder:
            shutil.rmtree(part.checkpoints, ignore_errors=True)
    _wait_for_everyone()
    figures = run.read_json(done)
    _wait_for_everyone()
    return figures


def _wait_for_everyone() -> None:
    distributed: Any = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        distributed.barrier()


def _average(values: list[Any]) -> Any:
    if all(type(value) is int for value in values):
        return round(mean(values))
    return mean(values) if all(isinstance(value, int | float) for value in values) else values[0]
