"""Loading a pretrained model, or saying why it cannot be done."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer, set_seed
from transformers.utils import logging

from scorer.reading.problems import InputError

# Its reports of unused and new weights are expected whenever a head is replaced.
logging.set_verbosity_error()
logging.disable_progress_bar()


def load_backbone(
    name: str, seed: int, attention_dropout: float | None = None, **config: Any
) -> tuple[Any, Any]:
    """The bare model in float32, and its tokenizer. Seeds torch, so that a head built next is repeatable."""
    set_seed(seed)
    name = str(Path(name).expanduser()) if name.startswith("~/") else name
    with _loading(name):
        settings = AutoConfig.from_pretrained(name)
        if attention_dropout is not None:
            config |= dict.fromkeys(("attention_dropout", "attention_probs_dropout_prob"), attention_dropout)
        # Architectures differ in their settings, and in what they call them.
        settings.update({key: value for key, value in config.items() if hasattr(settings, key)})
        tokenizer = AutoTokenizer.from_pretrained(name)
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise OSError("it has no tokenizer files")
        model = AutoModel.from_pretrained(name, config=settings, dtype=torch.float32)
    # Weights converted from TensorFlow can be transposed views, which safetensors refuses to save.
    for parameter in model.parameters():
        parameter.data = parameter.data.contiguous()
    return model, tokenizer


def longest_input(config: Any, tokenizer: Any) -> int:
    """In tokens, the special ones included."""
    positions = getattr(config, "max_position_embeddings", None) or tokenizer.model_max_length
    return int(min(positions, tokenizer.model_max_length))


def ready_to_predict(network: Any, int8: bool) -> None:
    """Move a network to its device. On a CPU, `int8` gives its encoder eight-bit linear layers."""
    network.to(device := best_device())
    if int8 and device.type == "cpu":
        # torch warns that this interface is deprecated; what replaces it is another package.
        with warnings.catch_warnings(action="ignore"):
            layers = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
            torch.ao.quantization.quantize_dynamic(network.encoder, layers, inplace=True)


def best_device() -> torch.device:
    """Under `torchrun`, each process has a GPU of its own."""
    return torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu")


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
