"""The classifier's pooling and head."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


class Head(nn.Module):
    def __init__(
        self, width: int, classes: int, pooling: Sequence[str], style: str, rates: Sequence[float]
    ) -> None:
        super().__init__()
        self.pooling, self.rates = pooling, rates
        if "attention" in pooling:
            self.attention = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1, False))
        pooled = width * len(pooling)
        self.dense = nn.Sequential()
        if style == "dense":
            self.dense.extend([nn.Linear(pooled, width), nn.LayerNorm(width), nn.GELU()])
        elif style == "normed":
            self.dense.extend([nn.LayerNorm(pooled), nn.Linear(pooled, width), nn.GELU(), nn.Dropout(0.1)])
        self.output = nn.Linear(pooled if style == "linear" else width, classes)
        for layer in (*self.dense, self.output) if style == "normed" else ():
            if isinstance(layer, nn.Linear):
                nn.init.orthogonal_(layer.weight)
                nn.init.zeros_(layer.bias)

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        return torch.cat([self._pool(kind, states, mask) for kind in self.pooling], dim=-1)

    def _pool(self, kind: str, states: Tensor, mask: Tensor) -> Tensor:
        if kind == "first":
            return states[:, 0]
        if kind == "last":
            return states[torch.arange(len(states)), mask.cumsum(dim=1).argmax(dim=1)]
        scores = self.attention(states)[..., 0] if kind == "attention" else torch.zeros_like(states[..., 0])
        weights = scores.masked_fill(mask == 0, -torch.inf).softmax(dim=1)
        return (weights[..., None] * states).sum(dim=1)

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.dense(features)
        rates = self.rates if self.training else [0.0]
        return torch.stack([self.output(functional.dropout(hidden, rate)) for rate in rates]).mean(dim=0)
