"""The tagger's network: any Hugging Face encoder, under a linear or a window convolution head."""

from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from baselines.neural.backbone import HEAD, continue_head, load_backbone, loading_dtype, longest_input
from baselines.runs.folder import reading
from baselines.spans.settings import TaggerArchitecture, TaggerRecipe, TaggerRun
from baselines.spans.tags import Tagset
from scorer.reading.problems import InputError

MODEL = "model"


class TagHead(nn.Module):
    def __init__(self, width: int, tags: int, settings: TaggerArchitecture) -> None:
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
    def __init__(self, encoder: Any, head: TagHead) -> None:
        super().__init__()
        self.encoder, self.head, self.tags = encoder, head, head.classifier.out_features

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        states = self.encoder(input_ids=input_ids, attention_mask=attention_mask)[0]
        return self.head(states.float(), attention_mask)


def new_network(run: TaggerRun, continued: bool = False) -> tuple[TaggerNetwork, Any]:
    """With its tokenizer. If `continued`, a backbone that is an earlier run gives its head too."""
    recipe = run.recipe
    dropout, dtype = recipe.model.attention_dropout, loading_dtype(recipe.training)
    encoder, tokenizer = load_backbone(recipe.backbone, recipe.seed, dropout, dtype, recipe.model.layers)
    _check_fit(recipe, encoder, tokenizer)
    network = TaggerNetwork(
        encoder, TagHead(encoder.config.hidden_size, Tagset.of(run.task).size, recipe.model)
    )
    if continued:
        continue_head(network.head, run)
    return network, tokenizer


def save_network(network: TaggerNetwork, tokenizer: Any, part: TaggerRun) -> None:
    """The folder is also an ordinary Hugging Face model, so it can be another run's backbone."""
    network.encoder.save_pretrained(part.folder / MODEL)
    tokenizer.save_pretrained(part.folder / MODEL)
    save_file(network.head.state_dict(), part.folder / MODEL / HEAD)


def open_network(part: TaggerRun) -> tuple[TaggerNetwork, Any]:
    tags = Tagset.of(part.task).size
    with reading(part.folder / MODEL) as folder:
        # This comes first: given no such folder, transformers would ask the Hub for a model of that name.
        head = load_file(folder / HEAD)
        encoder = AutoModel.from_pretrained(folder, dtype="auto", use_safetensors=True)
        network = TaggerNetwork(encoder, TagHead(encoder.config.hidden_size, tags, part.recipe.model))
        network.head.load_state_dict(head)
        tokenizer = AutoTokenizer.from_pretrained(folder)
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise OSError("no tokenizer files")
    _check_fit(part.recipe, encoder, tokenizer)
    return network.eval(), tokenizer


def _check_fit(recipe: TaggerRecipe, encoder: Any, tokenizer: Any) -> None:
    if encoder.config.is_encoder_decoder or not tokenizer.is_fast:
        raise InputError(
            f"{recipe.backbone}: tagging needs an encoder whose tokenizer gives offsets, like BERT"
        )
    if recipe.model.token_dropout and tokenizer.mask_token_id is None:
        raise InputError(f"{recipe.backbone}: has no mask token; set model.token_dropout=0")
    longest = longest_input(encoder, tokenizer)
    sizes = {
        "windows.size": recipe.windows.size,
        "prediction.views": max(v.size for v in recipe.prediction.views),
    }
    if too_long := [setting for setting, size in sizes.items() if size > longest]:
        raise InputError(
            f"{recipe.backbone}: reads at most {longest} tokens; shorten {' and '.join(too_long)}"
        )
