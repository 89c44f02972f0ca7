"""The neural classifier: any Hugging Face model, pooled, under a small head."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from baselines.neural.batching import by_length, padded
from baselines.progress import tracked
from baselines.tables.neural.head import Head
from baselines.tables.settings import NetworkRecipe
from scorer.core.counts import Floats

Tokens = Sequence[list[int]]
# A CPU is fastest while a batch's activations fit its cache.
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16384, "mps": 8192}
_TOKENISED_AT_ONCE = 256


class Classifier(nn.Module):
    def __init__(self, encoder: Any, tokenizer: Any, classes: int, recipe: NetworkRecipe) -> None:
        super().__init__()
        settings, self.micro_batch_size = recipe.model, recipe.training.micro_batch_size
        self.encoder, self.tokenizer, self.settings = encoder, tokenizer, settings
        self.head = Head(
            encoder.config.hidden_size, classes, settings.pooling, settings.head, settings.dropout
        )

    def features(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        states = self.encoder(input_ids=input_ids, attention_mask=attention_mask)[0].float()
        return self.head.pool(states, attention_mask)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.head(self.features(input_ids, attention_mask))

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        rows = []
        # The tokenizer's own record of a text is tens of times the size of its ids.
        for start in range(0, len(texts), _TOKENISED_AT_ONCE):
            chunk = list(texts[start : start + _TOKENISED_AT_ONCE])
            rows += self.tokenizer(chunk, truncation=True, max_length=self.settings.max_length)["input_ids"]
        return [row or [self.empty_text_token] for row in rows]

    @property
    def empty_text_token(self) -> int:
        """A decoder's tokenizer adds no special token, so an empty text would have nothing to pool."""
        return self.tokenizer.eos_token_id or 0

    def pad(self, rows: Tokens, length: int = 0) -> dict[str, Tensor]:
        return padded(rows, self.tokenizer, length)

    def logits(self, texts: Sequence[str], other_heads: Sequence[Head] = ()) -> Floats:
        def averaged(**inputs: Tensor) -> Tensor:
            features = self.features(**inputs)
            return torch.stack([head(features) for head in (self.head, *other_heads)]).mean(dim=0)

        return self.apply_to(self.encode(texts), averaged, "Predicting").double().numpy()

    def apply_to(self, rows: Tokens, function: Callable[..., Tensor], title: str) -> Tensor:
        """The function's output for each row, computed without gradients in batches of like length."""
        self.eval()
        device = self.head.output.weight.device
        tokens = _BATCH_TOKENS[device.type]
        if self.micro_batch_size:
            tokens = min(tokens, self.micro_batch_size * self.settings.max_length)
        batches = by_length(range(len(rows)), lambda row: len(rows[row]), tokens)
        outputs = torch.empty(0)
        with torch.no_grad():
            for batch in tracked(batches, title):
                inputs = self.pad([rows[row] for row in batch])
                found = function(**{name: value.to(device) for name, value in inputs.items()})
                # Small results, kept one by one, would pin the memory of the freed activations between them.
                if not len(outputs):
                    outputs = torch.empty(len(rows), found.shape[1])
                outputs[batch] = found.float().cpu()
        return outputs
