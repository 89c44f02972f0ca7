"""What a neural system hands to the training engine."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from baselines.recipes.settings import Training


def layer_of(name: str) -> int | None:
    """The layer of an encoder's parameter: -1 for the embeddings, and None above the top layer."""
    match = re.search(r"\.(\d+)\.", name)
    return int(match[1]) if match else -1 if "embed" in name else None


class Job(torch.nn.Module, ABC):
    """A model with its examples and loss. Only buffers and the parameters that learn are checkpointed."""

    # The `Trainer` reads this when a checkpoint lacks some weights, as ours lack the frozen ones.
    _keys_to_ignore_on_save = None

    @property
    @abstractmethod
    def encoder(self) -> Any:
        """The pretrained part. All other parameters are the head's."""

    @abstractmethod
    def batches(self, size: int, rng: np.random.Generator) -> Sequence[Any]:
        """One epoch's batches, such as lists of row numbers. All epochs are drawn before training starts."""

    @abstractmethod
    def collate(self, batch: Any) -> dict[str, torch.Tensor]:
        """The arguments of `forward` for one of those batches. Nothing here may be random."""

    @abstractmethod
    def forward(self, *args: Any, **inputs: Any) -> torch.Tensor:
        """The batch's mean loss."""

    @abstractmethod
    def validate(self) -> float:
        """The scorer's score on the validation split. Called in eval mode, without gradients."""

    def parameter_groups(self, settings: Training) -> list[dict[str, Any]]:
        """The optimiser's groups: layer-wise rates, and no weight decay for biases and norms."""
        depths = self._depths()
        groups = defaultdict(list)
        for parameter in self.parameters():
            if parameter.requires_grad:
                rate = settings.head_learning_rate or settings.learning_rate
                if parameter in depths:
                    rate = settings.learning_rate * settings.layer_decay ** depths[parameter]
                groups[rate, settings.weight_decay if parameter.ndim > 1 else 0.0].append(parameter)
        return [{"params": groups[key], "lr": key[0], "weight_decay": key[1]} for key in sorted(groups)[::-1]]

    def _depths(self) -> dict[torch.Tensor, int]:
        """How far below the top layer each of the encoder's parameters lies."""
        layers = {parameter: layer_of(name) for name, parameter in self.encoder.named_parameters()}
        top = max((layer or 0 for layer in layers.values()), default=0)
        return {parameter: 0 if layer is None else top - layer for parameter, layer in layers.items()}
