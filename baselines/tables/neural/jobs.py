"""What the classifier hands to the training engine: the whole network, or a head on frozen features."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from baselines.neural.batching import in_micro_batches
from baselines.neural.job import Job, layer_of
from baselines.recipes.settings import Training
from baselines.tables.neural.features import compute_features
from baselines.tables.neural.network import Classifier
from baselines.tables.neural.objective import Objective

# Rows are sorted by length within this many batches, so that batches still differ between epochs.
_BUCKET_BATCHES = 50


class ClassifierJob(Job):
    def __init__(self, model: Classifier, objective: Objective, cache: dict[str, Tensor]) -> None:
        """`cache` keeps the pretrained features of each text, which are the same in every fold."""
        super().__init__()
        self.recipe = objective.run.recipe
        self.objective, self._cache = objective, cache
        self.targets = torch.tensor(objective.train_rows.classes)

    def batches(self, size: int, rng: np.random.Generator) -> Sequence[list[int]]:
        return _pieces(rng.permutation(len(self.targets)).tolist(), size)

    def score(self, logits: Tensor) -> float:
        return self.objective.score(logits.double().cpu().numpy())

    def pretrained_features(self, model: Classifier, texts: Sequence[str]) -> Tensor:
        if new := list(dict.fromkeys(text for text in texts if text not in self._cache)):
            features = compute_features(model, new, self.objective.run)
            self._cache.update(zip(new, features, strict=True))
        return torch.stack([self._cache[text] for text in texts])

    def start_from_probe(self, model: Classifier) -> None:
        """A random head sends noise into a pretrained encoder; a short run never recovers from it."""
        features = self.pretrained_features(model, self.objective.train_rows.texts)
        centre = features.mean(dim=0)
        scale = (features - centre).norm(dim=1).mean().clamp(min=1e-6)
        weights, bias = self.objective.probe(((features - centre) / scale).numpy())
        model.head.output.load_state_dict(
            {"weight": weights / scale, "bias": bias - weights @ centre / scale}
        )

    def training_seen_tokens(self) -> AbstractContextManager[None]:
        return nullcontext()


class FineTuning(ClassifierJob):
    def __init__(self, model: Classifier, objective: Objective, cache: dict[str, Tensor]) -> None:
        super().__init__(model, objective, cache)
        recipe = self.recipe
        self.model, self.rows = model, model.encode(objective.train_rows.texts)
        for name, parameter in model.encoder.named_parameters() if recipe.model.frozen_layers else ():
            layer = layer_of(name)
            parameter.requires_grad_(layer is None or layer >= recipe.model.frozen_layers)

    @property
    def encoder(self) -> Any:
        return self.model.encoder

    def batches(self, size: int, rng: np.random.Generator) -> Sequence[list[int]]:
        if self.recipe.model.padding != "bucketed":
            return super().batches(size, rng)
        buckets = super().batches(size * _BUCKET_BATCHES, rng)
        batches = _pieces([row for rows in buckets for row in sorted(rows, key=self._length)], size)
        return [batches[index] for index in rng.permutation(len(batches))]

    def _length(self, row: int) -> int:
        return len(self.rows[row])

    def collate(self, batch: list[int]) -> dict[str, Tensor]:
        length = self.recipe.model.max_length if self.recipe.model.padding == "fixed" else 0
        return self.model.pad([self.rows[row] for row in batch], length) | {"targets": self.targets[batch]}

    def forward(self, input_ids: Tensor, attention_mask: Tensor, targets: Tensor) -> Tensor:
        if rate := self.recipe.model.token_dropout:
            shown = torch.rand(input_ids.shape, device=input_ids.device) >= rate
            shown[:, 0] = True
            attention_mask = attention_mask * shown
        logits = in_micro_batches(
            self.model, self.recipe.training.micro_batch_size, input_ids, attention_mask
        )
        return self.objective(logits, targets)

    def validate(self) -> float:
        rows = self.model.encode(self.objective.held_out.texts)
        return self.score(self.model.apply_to(rows, self.model, "Validating"))

    @contextmanager
    def training_seen_tokens(self) -> Iterator[None]:
        """Within this, `token_learning_rate` applies, unless the embeddings are frozen."""
        table, settings = self.encoder.get_input_embeddings(), self.recipe.model
        if (
            not settings.token_learning_rate
            or settings.frozen_layers
            or self.recipe.training.freeze_embeddings
            or self.recipe.training.lora_rank
        ):
            yield
            return
        seen = SeenTokens(table, torch.tensor(sorted({token for row in self.rows for token in row})))
        self.encoder.set_input_embeddings(seen)
        yield
        self.encoder.set_input_embeddings(seen.merged())

    def parameter_groups(self, settings: Training) -> list[dict[str, Any]]:
        groups = super().parameter_groups(settings)
        table = self.encoder.get_input_embeddings()
        if not isinstance(table, SeenTokens):
            return groups
        others = [
            group | {"params": [p for p in group["params"] if p is not table.change]} for group in groups
        ]
        own = {"params": [table.change], "lr": self.recipe.model.token_learning_rate, "weight_decay": 0.0}
        return [*(group for group in others if group["params"]), own]


class SeenTokens(nn.Module):
    """An embedding table of which a few rows learn, so that the optimiser need not visit all the others."""

    tokens: Tensor
    slots: Tensor

    def __init__(self, table: nn.Embedding, tokens: Tensor) -> None:
        super().__init__()
        self.table = table.requires_grad_(False)
        # Slot 0 is for all other tokens, and stays zero.
        slots = torch.zeros(table.num_embeddings, dtype=torch.long)
        slots[tokens] = torch.arange(1, len(tokens) + 1)
        self.register_buffer("tokens", tokens.to(table.weight.device), persistent=False)
        self.register_buffer("slots", slots.to(table.weight.device), persistent=False)
        self.change = nn.Parameter(table.weight.new_zeros(len(tokens) + 1, table.embedding_dim))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.table(tokens) + nn.functional.embedding(self.slots[tokens], self.change, padding_idx=0)

    def merged(self) -> nn.Embedding:
        self.table.weight.data[self.tokens] += self.change.data[1:]
        return self.table


class HeadTraining(ClassifierJob):
    """The backbone is no part of this module, so it is neither run at each step nor checkpointed."""

    def __init__(self, model: Classifier, objective: Objective, cache: dict[str, Tensor]) -> None:
        super().__init__(model, objective, cache)
        self.head, self._model = model.head, [model]
        self.features = self.pretrained_features(model, objective.train_rows.texts)

    @property
    def encoder(self) -> Any:
        return self._model[0].encoder

    def collate(self, batch: list[int]) -> dict[str, Tensor]:
        return {"features": self.features[batch], "targets": self.targets[batch]}

    def forward(self, features: Tensor, targets: Tensor) -> Tensor:
        return self.objective(self.head(features), targets)

    def validate(self) -> float:
        return self.score(self.held_out_logits())

    @torch.no_grad()
    def held_out_logits(self) -> Tensor:
        features = self.pretrained_features(self._model[0], self.objective.held_out.texts)
        return self.head.eval()(features.to(self.head.output.weight.device)).cpu()


def _pieces(rows: list[int], size: int) -> list[list[int]]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
