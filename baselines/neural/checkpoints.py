"""A training's checkpoints. They leave out the frozen weights, which the backbone gives again."""

import hashlib
import json
import shutil
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file, save_file

from baselines.neural.job import Job
from baselines.progress import is_main_process
from baselines.runs.folder import Run
from scorer.reading.problems import InputError

_WEIGHTS, _FROZEN = "model.safetensors", "frozen_digest"
_SAMPLED_VALUES = 1000


def save_weights(job: Job, checkpoint: Path) -> None:
    frozen = {name for name, one in job.named_parameters(remove_duplicate=False) if not one.requires_grad}
    learnt = {name: value for name, value in job.state_dict().items() if name not in frozen}
    checkpoint.mkdir(parents=True, exist_ok=True)
    save_file(learnt, checkpoint / _WEIGHTS, {"format": "pt", _FROZEN: _frozen_digest(job)})


def load_weights(job: Job, checkpoint: Path) -> None:
    job.load_state_dict(load_file(checkpoint / _WEIGHTS), strict=False)


def last_checkpoint(folder: Path) -> tuple[str | None, int]:
    """The newest whole checkpoint and its step. The `Trainer` writes the state file last."""
    whole = {}
    for path in folder.glob("checkpoint-*/trainer_state.json"):
        try:
            whole[json.loads(path.read_text())["global_step"]] = str(path.parent)
        except ValueError:
            continue
    step = max(whole, default=0)
    return whole.get(step), step


def prepare_resuming(job: Job, run: Run, processes: int, *, scaled: bool) -> None:
    """Refuse a checkpoint that this job cannot go on from, and delete what would mislead the `Trainer`."""
    checkpoint, done = last_checkpoint(run.checkpoints)
    if checkpoint:
        _check_resumable(job, run, Path(checkpoint), processes)
    if not is_main_process():
        return
    # A kill during a save leaves an unfinished checkpoint, which could be kept in place of a whole one.
    for path in run.checkpoints.glob("checkpoint-*"):
        if int(path.name.removeprefix("checkpoint-")) > done:
            shutil.rmtree(path)
    if checkpoint and not scaled:
        # A run that began in fp16 has no gradient scaler to load this into.
        Path(checkpoint, "scaler.pt").unlink(missing_ok=True)


def _check_resumable(job: Job, run: Run, checkpoint: Path, processes: int) -> None:
    # Each process leaves its random state. With another number of them, the batches would be dealt anew.
    if (before := len([*checkpoint.glob("rng_state*")])) != processes:
        raise InputError(f"{run.folder}: resume it with as many processes as it began with: {before}")
    with safe_open(checkpoint / _WEIGHTS, "pt") as file:
        digest = file.metadata().get(_FROZEN)
    # A checkpoint without a digest holds every weight.
    if digest and digest != _frozen_digest(job):
        raise InputError(
            f"{run.folder}: the backbone's weights have changed since it began; "
            "put the earlier ones back to resume, or choose another folder"
        )


def _frozen_digest(job: Job) -> str:
    """Of a sample of each tensor, which is quick for a large model. The unused pooler may be random."""
    digest = hashlib.sha256()
    for name, parameter in job.named_parameters():
        if not parameter.requires_grad and "pooler" not in name.split("."):
            sample = parameter.flatten()[:: 1 + parameter.numel() // _SAMPLED_VALUES]
            digest.update(sample.float().cpu().numpy().tobytes())
    return digest.hexdigest()
