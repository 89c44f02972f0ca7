"""The tagger's network: any Hugging Face encoder, under a linear or a window convolution head."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from baselines.run import reading
from baselines.spans.settings import Network

HEAD = "head.safetensors"


class Head(nn.Module):
    def __init__(self, width: int, tags: int, settings: Network) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            nn.Conv1d(width, width, kernel, padding="same") for kernel in settings.convolutions
        )
        self.dropout = nn.Dropout(settings.dropout)
        self.classifier = nn.Linear(width, tags)
        nn.init.normal_(self.classifier.weight, std=0.02)
        nn.init.zeros_(self.classifier.bias)

    def forward(self, states: Tensor, attention_mask: Tensor) -> Tensor:
        if self.convolutions:
            # Padding is zeroed, so that a window's tags do not depend on its batch.
            channels = (states * attention_mask[..., None]).transpose(1, 2)
            around = torch.stack([nn.functional.gelu(layer(channels)) for layer in self.convolutions])
            states = states + around.mean(dim=0).transpose(1, 2)
        return self.classifier(self.dropout(states))


class TaggerNetwork(nn.Module):
    def __init__(self, encoder: Any, tags: int, settings: Network) -> None:
        super().__init__()
        self.encoder, self.tags = encoder, tags
        self.head = Head(encoder.config.hidden_size, tags, settings)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.head(self.encoder(input_ids=input_ids, attention_mask=attention_mask)[0], attention_mask)


def save_network(network: TaggerNetwork, tokenizer: Any, folder: Path) -> None:
    """The folder is also an ordinary Hugging Face model, so it can be another run's backbone."""
    network.encoder.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    save_file(network.head.state_dict(), folder / HEAD)


def load_network(folder: Path, tags: int, settings: Network) -> tuple[TaggerNetwork, Any]:
    with reading(folder):
        # This comes first: given no such folder, transformers would ask the Hub for a model of that name.
        head = load_file(folder / HEAD)
        encoder = AutoModel.from_pretrained(folder, dtype=torch.float32, use_safetensors=True)
        network = TaggerNetwork(encoder, tags, settings)
        network.head.load_state_dict(head)
        tokenizer = AutoTokenizer.from_pretrained(folder)
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise OSError("no tokenizer files")
        return network.eval(), tokenizer
