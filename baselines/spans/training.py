"""The tagger's examples and composite loss, as a job for the engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from baselines.job import Job
from baselines.losses import find_loss
from baselines.spans.data import SpanData, report
from baselines.spans.inference import route, view_notes
from baselines.spans.network import TaggerNetwork
from baselines.spans.objective import GroupDRO, r_drop, soft_f1
from baselines.spans.settings import TaggerRecipe
from baselines.spans.tags import encode
from baselines.spans.windows import Reader, Window, biased_batches, tiled_batches
from scorer.core.counts import Mask
from scorer.kinds.spans.demographics import read_groups
from scorer.reading.problems import InputError


class TaggerJob(Job):
    counts: Tensor

    def __init__(self, network: TaggerNetwork, reader: Reader, data: SpanData, recipe: TaggerRecipe) -> None:
        super().__init__()
        self.network, self.reader, self.data, self.recipe = network, reader, data, recipe
        self.task = data.validation.task
        self.token_loss = find_loss(recipe.loss, network.tags)
        self.notes = [reader.read(text, data.spans[name]) for name, text in data.notes.items()]
        self.tags = [
            encode(note.starts, note.ends, spans, self.task.positions)
            for note, spans in zip(self.notes, data.spans.values(), strict=True)
        ]
        counts = np.bincount(np.concatenate(self.tags), minlength=network.tags)
        if not counts[1:].any():
            raise InputError("no training span holds a token; check the offsets of the gold")
        self.register_buffer("counts", torch.from_numpy(counts))
        by_patient = recipe.loss.group_dro == "demographics"
        self.groups = _demographics(data) if by_patient else None
        groups = len(self.task.labels) + 1 if self.groups is None else self.groups.shape[1]
        self.dro = None if recipe.loss.group_dro == "off" else GroupDRO(groups, recipe.loss.group_dro_step)

    @property
    def encoder(self) -> Any:
        return self.network.encoder

    def batches(self, size: int, rng: np.random.Generator) -> list[list[Window]]:
        windows = self.recipe.windows
        lengths, room = [len(note) for note in self.notes], self.reader.room(windows.size)
        if windows.sampling == "tiled":
            return tiled_batches(lengths, room, size, rng)
        anchors = [np.flatnonzero(tags % 2) for tags in self.tags]
        return biased_batches(lengths, anchors, windows.positive_bias, room, size, rng)

    def collate(self, batch: Sequence[Window]) -> dict[str, Tensor]:
        tags = np.concatenate([self.tags[note][first:last] for note, first, last in batch])
        if self.groups is None:
            members = np.eye(len(self.task.labels) + 1, dtype=bool)[(tags + 1) // 2]
        else:
            members = self.groups[[window.note for window in batch]].repeat([w.length for w in batch], axis=0)
        targets = {"tags": torch.from_numpy(tags), "members": torch.from_numpy(members)}
        return self.reader.inputs(self.notes, batch) | targets

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, content: Tensor, tags: Tensor, members: Tensor
    ) -> Tensor:
        settings = self.recipe.loss
        # R-Drop's two passes are one batch, in which every row draws its own dropout.
        repeats = (2 if settings.r_drop else 1, 1)
        content = content.repeat(repeats)
        logits = self.network(
            self._masked(input_ids.repeat(repeats), content), attention_mask.repeat(repeats)
        )
        passes = logits[content].float().chunk(repeats[0])
        losses = torch.stack([self.token_loss(one, tags, self.counts, settings) for one in passes]).mean(
            dim=0
        )
        loss = self.dro(losses, members) if self.dro else losses.mean()
        if settings.soft_f1:
            loss = loss + settings.soft_f1 * torch.stack([soft_f1(one, tags) for one in passes]).mean()
        if settings.r_drop:
            loss = loss + settings.r_drop * r_drop(*passes)
        return loss

    def _masked(self, input_ids: Tensor, content: Tensor) -> Tensor:
        if not (rate := self.recipe.network.token_dropout):
            return input_ids
        hidden = content & (torch.rand(content.shape, device=content.device) < rate)
        return input_ids.masked_fill(hidden, self.reader.tokenizer.mask_token_id)

    def validate(self) -> float:
        settings = self.recipe.prediction
        if count := self.recipe.tuning.checkpoint_views:
            views = [
                view.model_copy(update={"anchor": 1, "specialist": 1}) for view in settings.views[:count]
            ]
            settings = settings.model_copy(update={"views": views})
        viewed = view_notes(self.network, self.reader, self.data.validation_notes, settings)
        return report(self.data.validation, route(viewed, settings, self.task)).score


def _demographics(data: SpanData) -> Mask:
    """Training notes by subgroups."""
    if data.stats_csv is None:
        raise InputError('loss.group_dro = "demographics" needs a stats.csv in the --data folder')
    groups, _ = read_groups(data.stats_csv, list(data.notes))
    return np.stack([members for named in groups.values() for members in named.values()], axis=1)
