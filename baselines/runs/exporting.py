"""Exporting a run for `transformers.pipeline`, and checking that the export answers as the run does."""

import gc
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from baselines.progress import say, tracked
from baselines.runs.folder import Run
from baselines.runs.system import Exported, System
from baselines.runs.text_hashes import was_held_out
from scorer.reading.files import new_folder
from scorer.reading.problems import InputError, plural

_MOST_TEXTS = 500
# A label or a span, as a pipeline gives it.
_Entry = Mapping[str, object]


def export(run: Run, output: Path, source: str | None) -> None:
    """`source` is the run's data, if that has moved. A refusal leaves no folder."""
    if len(run.parts()) > 1:
        raise InputError(
            f"{run.folder}: predicts with {len(run.parts())} models, and a pipeline holds one; "
            "train with --set refit=true"
        )
    system = System.of(run)
    with new_folder(output) as folder:
        exported = system.export(folder)
        texts = _held_out_texts(system, source)
        expected = _run_answers(system, texts)
        # A large model is in memory only once.
        gc.collect()
        found = _pipeline_answers(exported, folder, texts)
        if wrong := sum(ours != theirs for ours, theirs in zip(expected, found, strict=True)):
            raise InputError(
                f"{run.folder}: a pipeline would answer {wrong:,} of {plural(len(texts), 'held-out text')} "
                "otherwise than `predict` does, so nothing is exported; use baselines.load(RUN) in Python"
            )
    options = "".join(f", {name}={value}" for name, value in exported.options.items())
    say(f"The pipeline answers {plural(len(texts), 'held-out text')} as `predict` does")
    say(f'Load it with: transformers.pipeline("{exported.task}", FOLDER{options})')


def _held_out_texts(system: System, source: str | None) -> list[str]:
    """All of them or, of very many, an even sample."""
    run = system.run
    advice = "an export is checked on the run's held-out texts, so name its training data with --data"
    if not (where := source or run.source):
        raise InputError(f"{run.folder}: does not say where its data is; {advice}")
    try:
        dataset = System.of(_without_other_inputs(run)).read(where)
    except InputError as error:
        raise InputError([*error.problems, advice.capitalize()]) from None
    held = was_held_out(run, dataset.texts)
    items = dataset.validation if held is None else [item for item, out in enumerate(held) if out]
    if not items:
        raise InputError(f"{where}: has none of the texts that {run.folder} held out; {advice}")
    return [dataset.texts[item] for item in items[:: math.ceil(len(items) / _MOST_TEXTS)]]


def _without_other_inputs(run: Run) -> Run:
    """Test rows and unlabelled texts are never held out, so it does not matter if they have moved."""
    settings = run.recipe.model_dump(mode="json")
    del settings["pseudo_labels"]
    settings["data"].pop("test", None)
    return replace(run, recipe=type(run.recipe).model_validate(settings))


def _run_answers(system: System, texts: Sequence[str]) -> list[object]:
    """One text at a time, as a pipeline takes them, since rounding depends on the batch."""
    answer = system.load()
    return [answer([text], False)[0] for text in tracked(texts, "Predicting")]


def _pipeline_answers(exported: Exported, folder: Path, texts: Sequence[str]) -> list[object]:
    """From the files, loaded just as a user will load them."""
    import transformers

    load: Callable[..., Callable[[list[str]], list[_Entry | list[_Entry]]]] = transformers.pipeline
    pipeline = load(exported.task, str(folder), **exported.options)
    outputs = (pipeline([text])[0] for text in tracked(texts, "Checking the export"))
    return [exported.as_answer(output if isinstance(output, list) else [output]) for output in outputs]
