"""Loading a pretrained model, or saying why it cannot be done."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import (
    AutoConfig,
    AutoModel,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    set_seed,
)
from transformers.utils import logging

from baselines.progress import say
from baselines.recipes.settings import BackboneRecipe, Training
from baselines.runs.folder import MANIFEST, Run, reading
from baselines.runs.text_hashes import continued_run
from scorer.reading.problems import InputError

HEAD = "head.safetensors"
DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}

# Its reports of unused and new weights are expected whenever a head is replaced.
logging.set_verbosity_error()
logging.disable_progress_bar()


def load_backbone(
    name: str,
    seed: int,
    attention_dropout: float | None = None,
    dtype: torch.dtype = torch.float32,
    layers: int | None = None,
    **config: Any,
) -> tuple[Any, Any]:
    """The bare model, or at most its lowest `layers`, and its tokenizer.

    Seeds torch, so that a head built next is repeatable.
    """
    set_seed(seed)
    name = _located(name)
    with _loading(name):
        settings = AutoConfig.from_pretrained(name)
        config["use_cache"] = False
        if attention_dropout is not None:
            config |= dict.fromkeys(("attention_dropout", "attention_probs_dropout_prob"), attention_dropout)
        if layers and layers < settings.num_hidden_layers:
            config["num_hidden_layers"] = layers
            if kinds := getattr(settings, "layer_types", None):
                config["layer_types"] = kinds[:layers]
        # Architectures differ in their settings, and in what they call them.
        settings.update({key: value for key, value in config.items() if hasattr(settings, key)})
        tokenizer = AutoTokenizer.from_pretrained(name)
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise OSError("it has no tokenizer files")
        model, report = AutoModel.from_pretrained(
            name, config=settings, dtype=dtype, output_loading_info=True
        )
    _check_loaded(name, report)
    # Weights converted from TensorFlow can be transposed views, which safetensors refuses to save.
    for parameter in model.parameters():
        parameter.data = parameter.data.contiguous()
    return model, tokenizer


def loading_dtype(settings: Training) -> torch.dtype:
    return DTYPES[settings.weights]


def continue_head(head: torch.nn.Module, run: Run[BackboneRecipe]) -> bool:
    """Where the backbone is an earlier run, start from that run's head, or say why not. True if it does."""
    if not (earlier := continued_run(run)):
        return False
    folder = Path(_located(run.recipe.backbone)).resolve()
    # A tagger keeps its head with its encoder, and a classifier beside it.
    stored = folder / HEAD if (folder / HEAD).is_file() else folder.parent / HEAD
    with reading(stored):
        weights = load_file(stored)
    shapes = [{name: value.shape for name, value in one.items()} for one in (weights, head.state_dict())]
    if (earlier.task.kind, earlier.task.labels) != (run.task.kind, run.task.labels):
        say(f"The head starts anew, because {earlier.folder} has other labels")
    elif shapes[0] != shapes[1]:
        say(f"The head starts anew, because that of {earlier.folder} is built differently")
    else:
        head.load_state_dict(weights)
        say(f"Continuing {earlier.folder}, with its head")
        return True
    return False


def longest_input(encoder: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    """In tokens, the special ones included."""
    # A model without a limit gives no number, or -1.
    positions = getattr(encoder.config, "max_position_embeddings", None) or -1
    table = getattr(getattr(encoder, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        # RoBERTa and its kin number their positions from the one after the padding token's id.
        positions -= padding + 1
    return int(min(positions if positions > 0 else math.inf, tokenizer.model_max_length))


def is_causal(encoder: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> bool:
    """Whether a token sees nothing to its right. This is tried, since no setting says so in every model."""
    ordinary = sorted(set(range(len(tokenizer))) - set(tokenizer.all_special_ids))
    first, second, third = (ordinary[len(ordinary) * quarter // 4] for quarter in (1, 2, 3))
    rows = torch.tensor([[first, second, second], [first, third, third]], device=encoder.device)
    with torch.no_grad():
        states = encoder(input_ids=rows, attention_mask=torch.ones_like(rows))[0]
    return torch.allclose(states[0, 0], states[1, 0], rtol=1e-5, atol=1e-6)


def best_device() -> torch.device:
    """Under `torchrun`, each process has a GPU of its own."""
    if torch.cuda.is_available():
        return torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def _located(name: str) -> str:
    """A run's folder, or a fold's, stands for the encoder in it."""
    path = Path(name).expanduser() if name.startswith("~/") else Path(name)
    if (path / "fold-1").is_dir() and (path / MANIFEST).is_file():
        raise InputError(f"{name}: has a model for each fold; name one of them, such as {path / 'fold-1'}")
    for folder in (path, path / "model", path / "backbone"):
        if (folder / "config.json").is_file():
            return str(folder)
    return str(path) if name.startswith("~/") else name


def _check_loaded(name: str, report: dict[str, Any]) -> None:
    """transformers fills in what a file lacks with random weights. Only the pooler, unused here, may be."""
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key.split(".")):
        unused = sorted(report["unexpected_keys"])
        found = f", and has others such as {unused[0]}" if unused else ""
        raise InputError(
            f"{name}: lacks {len(missing):,} of the model's weights, such as {missing[0]}{found}; they would "
            "be random. Save the unwrapped model (model.module, after DataParallel) with save_pretrained"
        )


@contextmanager
def _loading(name: str) -> Iterator[None]:
    advice = "set backbone to a Hugging Face model id or to a folder written by save_pretrained"
    if name.startswith((".", "/")) and not Path(name).is_dir():
        raise InputError(f"{name}: no such folder; {advice}")
    try:
        yield
    except Exception as error:  # The hub client, tokenizers, safetensors and torch each raise their own.
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"{name}: the model cannot be loaded ({reason}); {advice}") from None
