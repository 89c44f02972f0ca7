"""The training engine that every neural system shares."""

import json
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import torch
from accelerate.utils import broadcast_object_list
from torch.utils.data import DataLoader
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from baselines.neural.adapters import adapted
from baselines.neural.backbone import best_device
from baselines.neural.checkpoints import last_checkpoint, load_weights, prepare_resuming, save_weights
from baselines.neural.cpu_bfloat16 import fast_step
from baselines.neural.curves import save_curves
from baselines.neural.job import Job
from baselines.progress import is_main_process, progress, say
from baselines.recipes.settings import Training
from baselines.runs.folder import SECONDS_BETWEEN_CHECKPOINTS, Run
from scorer.reading.problems import InputError

_CURVE_POINTS = 100
_FP16_OVERFLOWS = 50
_SECONDS_BETWEEN_PLOTS = 30


def fit(job: Job, settings: Training, run: Run, stop_at: float | None = None) -> dict[str, Any] | None:
    """Train, from the run's last checkpoint if it has one, and leave the best weights in `job`.

    With `stop_at`, nothing is validated: the weights are those after that share of the steps.
    Returns figures for the run's metrics; None in all but the first process of a `torchrun`.
    """
    if settings.freeze_embeddings:
        job.encoder.get_input_embeddings().requires_grad_(False)
    if settings.gradient_checkpointing:
        if not job.encoder.supports_gradient_checkpointing:
            raise InputError("training.gradient_checkpointing: this backbone does not support it")
        # transformers renamed this within version 5.
        enable = getattr(job.encoder, "activation_checkpointing_enable", None)
        (enable or job.encoder.gradient_checkpointing_enable)({"use_reentrant": False})
    with adapted(job.encoder, settings):
        if any(one.requires_grad and one.dtype != torch.float32 for one in job.parameters()):
            raise InputError("training.weights: half-precision weights cannot learn; set training.lora_rank")
        return _fit(job, settings, run, stop_at)


def _fit(job: Job, settings: Training, run: Run, stop_at: float | None) -> dict[str, Any] | None:
    batches, planned, epochs = _plan(job, settings, run.recipe.seed)
    steps = planned if stop_at is None else max(1, round(stop_at * planned))
    validations = settings.validations or epochs
    validate_at = {math.ceil(planned * (number + 1) / validations) for number in range(validations)}
    pace = Schedule(validate_at if stop_at is None else set(), steps)
    engine = Engine(job, batches, settings, _arguments(settings, run, planned))
    engine.accelerator.wait_for_everyone()
    checkpoint, done = last_checkpoint(run.checkpoints)
    prepare_resuming(job, run, engine.args.world_size, scaled=engine.args.fp16)
    engine.accelerator.wait_for_everyone()
    say(f"Resuming at step {done:,} of {steps:,}" if done else f"Training for {steps:,} steps")
    if done < steps:
        with _deferred_interrupt() as interrupted, progress("Training", steps, done) as advance:
            engine.add_callback(_Pace(engine, run, pace, interrupted, advance))
            engine.train(resume_from_checkpoint=checkpoint)
        engine.accelerator.wait_for_everyone()
    if not is_main_process():
        return None
    checkpoint, done = last_checkpoint(run.checkpoints)
    if done < steps:
        say(f"Stopped at step {done:,} of {steps:,}. Repeat the command to resume.")
        raise click.Abort
    state = json.loads(Path(str(checkpoint), "trainer_state.json").read_text())
    best = state["best_global_step"] if pace.validate_at else steps
    load_weights(job, run.checkpoints / f"checkpoint-{best}")
    job.eval()
    return {"steps": planned, "best_step": best, "processes": engine.args.world_size}


class Schedule(NamedTuple):
    """The steps after which the model is validated, and the last step."""

    validate_at: set[int]
    last: int


class Engine(Trainer):
    """To the `Trainer`, all of training is one pass over ready-made batches, so resuming is exact."""

    loss_is_scaled_for_ga = False
    overflows = 0

    def __init__(self, job: Job, batches: list[Any], settings: Training, args: TrainingArguments) -> None:
        super().__init__(job, args, train_dataset=batches)
        self.job, self.batches, self.settings = job, batches, settings
        self.remove_callback(PrinterCallback)

    def get_train_dataloader(self) -> DataLoader[Any]:
        batches: Any = self.batches
        return self.accelerator.prepare(DataLoader(batches, collate_fn=lambda one: self.job.collate(one[0])))

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        self.optimizer = torch.optim.AdamW(self.job.parameter_groups(self.settings), fused=True)
        return self.optimizer

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        if self.args.should_save:
            save_weights(self.job, Path(str(output_dir)))

    def training_step(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        with fast_step() if self.args.use_cpu and self.args.bf16 else nullcontext():
            return super().training_step(*args, **kwargs)

    def compute_loss(self, model: Any, inputs: Any, *args: Any, **kwargs: Any) -> torch.Tensor:
        loss = model(**inputs)
        self.overflows = 0 if loss.isfinite() else self.overflows + 1
        # Under fp16 the scaler skips a step that overflows, and would go on skipping to the end.
        if self.overflows > (_FP16_OVERFLOWS if self.args.fp16 else 0):
            mend = "start a new run with a lower training.learning_rate"
            if self.args.fp16:
                mend = "resume with training.precision set to bf16 or fp32"
            raise InputError(f"the loss is not finite at step {self.state.global_step + 1}; {mend}")
        return loss

    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        self.job.eval()
        with torch.no_grad():
            # One process scores for all, so that all agree on the best checkpoint.
            (score,) = broadcast_object_list([float(self.job.validate()) if is_main_process() else None])
        say(f"Step {self.state.global_step:,} of {self.state.max_steps:,}: validation score {score:.4f}")
        self.log({"eval_score": score})
        self.control.should_evaluate = False
        return {"eval_score": score}


class _Pace(TrainerCallback):
    """Decides after each step whether to validate, save or stop."""

    def __init__(
        self,
        engine: Engine,
        run: Run,
        pace: Schedule,
        interrupted: threading.Event,
        advance: Callable[[], None],
    ) -> None:
        self.accelerator = engine.accelerator
        self.drawn = self.saved = time.monotonic()
        self.run, self.pace, self.interrupted, self.advance = run, pace, interrupted, advance

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.advance()
        # Every process must stop or save at the same step, whichever of them heard the signal or the clock.
        own = [self.interrupted.is_set(), time.monotonic() - self.saved >= SECONDS_BETWEEN_CHECKPOINTS]
        stop, overdue = map(bool, self.accelerator.reduce(torch.tensor(own, device=args.device).int()))
        stop |= state.global_step >= self.pace.last
        control.should_evaluate = state.global_step in self.pace.validate_at
        # A timed checkpoint adds no point to the curves, which would then depend on the machine's speed.
        control.should_log |= control.should_evaluate or stop
        control.should_save = control.should_evaluate or stop or overdue
        control.should_training_stop |= stop

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.saved = time.monotonic()
        due = control.should_training_stop or time.monotonic() - self.drawn > _SECONDS_BETWEEN_PLOTS
        if due and is_main_process():
            save_curves(self.run, state.log_history)
            self.drawn = time.monotonic()


def _plan(job: Job, settings: Training, seed: int) -> tuple[list[Any], int, int]:
    """Every batch of the run in order, and how many optimiser steps and epochs they make."""
    per_step = settings.accumulation * int(os.environ.get("WORLD_SIZE", "1"))
    batches: list[Any] = []
    epochs = 0
    while len(batches) < settings.steps * per_step if settings.steps else epochs < settings.epochs:
        batches += job.batches(settings.batch_size, np.random.default_rng([seed, epochs]))
        epochs += 1
    steps = settings.steps or math.ceil(len(batches) / per_step)
    # The last step is filled up from the start.
    return [batches[index % len(batches)] for index in range(steps * per_step)], steps, epochs


def _arguments(settings: Training, run: Run, steps: int) -> TrainingArguments:
    device = best_device().type
    precision = {"cuda": settings.precision, "cpu": settings.cpu_precision}.get(device)
    arguments = TrainingArguments(
        output_dir=str(run.checkpoints.resolve()),
        max_steps=steps,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=settings.accumulation,
        learning_rate=settings.learning_rate,
        lr_scheduler_type=settings.schedule,
        warmup_steps=round(settings.warmup * steps),
        max_grad_norm=settings.max_grad_norm,
        seed=run.recipe.seed,
        use_cpu=device == "cpu",
        fp16=precision == "fp16",
        bf16=precision == "bf16",
        logging_steps=max(1, steps // _CURVE_POINTS),
        save_steps=steps,
        save_total_limit=2,
        metric_for_best_model="score",
        greater_is_better=True,
        disable_tqdm=True,
        report_to="none",
    )
    # Several GPUs are for torchrun: DataParallel would cut the ready-made batches apart.
    arguments._n_gpu = min(arguments.n_gpu, 1)
    return arguments


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM lets the step finish and be saved. A second takes effect at once."""
    interrupted = threading.Event()
    previous = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def defer(number: int, frame: object) -> None:
        interrupted.set()
        signal.signal(number, previous[signal.Signals(number)])

    for number in previous:
        signal.signal(number, defer)
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
