"""Low-rank adaptation (LoRA) of an encoder, through peft."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

from baselines.recipes.settings import Training
from scorer.cli.shared import require_extra


@contextmanager
def adapted(encoder: Any, settings: Training) -> Iterator[None]:
    """Within this, adapters learn in place of the encoder. Merged at the end, they leave a plain model."""
    if not settings.lora_rank:
        yield
        return
    require_extra("neural", "peft")
    from peft import LoraConfig, get_peft_model

    layers = [
        name
        for name, layer in encoder.named_modules()
        if isinstance(layer, torch.nn.Linear | Conv1D) and layer.weight.requires_grad
    ]
    alpha = settings.lora_alpha or 2 * settings.lora_rank
    config = LoraConfig(r=settings.lora_rank, lora_alpha=alpha, target_modules=layers)
    # peft warns when it transposes for GPT-2's layers, which is what they need.
    with warnings.catch_warnings(action="ignore"):
        wrapped: Any = get_peft_model(encoder, config)
    yield
    wrapped.merge_and_unload()
