"""The tagger's examples and composite loss, as a job for the engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from baselines.neural.batching import in_micro_batches
from baselines.neural.job import Job
from baselines.neural.losses import find_loss
from baselines.progress import say
from baselines.runs.system import Fold
from baselines.spans.answers import report
from baselines.spans.data import SpanData
from baselines.spans.inference import route, view_notes
from baselines.spans.network import TaggerNetwork
from baselines.spans.objective import GroupDRO, r_drop, soft_f1
from baselines.spans.settings import TaggerRecipe, TaggerRun
from baselines.spans.tags import Tagset
from baselines.spans.windows import Reader, Window, biased_batches, tiled_batches
from scorer.core.counts import Mask
from scorer.kinds.spans.markup import count_conflicts
from scorer.reading.problems import InputError, plural


def check_training(run: TaggerRun, data: SpanData, reader: Reader) -> None:
    loss = run.recipe.loss
    tagset = Tagset.of(run.task, loss.per_category)
    find_loss(loss, tagset.columns.shape[1])
    if loss.group_dro == "demographics":
        _demographics(data)
    spans = [data.targets[item] for item in data.usable]
    notes = map(reader.read, (data.texts[item] for item in data.usable), spans)
    if not any(
        tagset.encode(note.starts, note.ends, own).any() for note, own in zip(notes, spans, strict=True)
    ):
        raise InputError("no training span holds a token; check the offsets of the gold")
    if not loss.per_category and (conflicts := sum(map(count_conflicts, spans))):
        say(
            f"The gold has {plural(conflicts, 'overlap')} between categories, where the first span gets the "
            "tokens. To learn both, set loss.per_category=true and prediction.overlaps=true."
        )


class TaggerJob(Job):
    counts: Tensor

    def __init__(
        self, network: TaggerNetwork, reader: Reader, data: SpanData, fold: Fold, recipe: TaggerRecipe
    ) -> None:
        super().__init__()
        self.network, self.reader, self.data, self.fold, self.recipe = network, reader, data, fold, recipe
        self.task = data.labelled.task
        self.tagset = Tagset.of(self.task, recipe.loss.per_category)
        classes = self.tagset.columns.shape[1]
        self.token_loss = find_loss(recipe.loss, classes)
        self.notes = [reader.read(data.texts[item], data.targets[item]) for item in fold.train]
        self.tags = [
            self.tagset.encode(note.starts, note.ends, data.targets[item])
            for note, item in zip(self.notes, fold.train, strict=True)
        ]
        counts = np.bincount(np.concatenate(self.tags).ravel(), minlength=classes)
        self.register_buffer("counts", torch.from_numpy(counts))
        by_patient = recipe.loss.group_dro == "demographics"
        self.groups = _demographics(data)[list(fold.train)] if by_patient else None
        groups = len(self.tagset.categories) + 1 if self.groups is None else self.groups.shape[1]
        self.dro = None if recipe.loss.group_dro == "off" else GroupDRO(groups, recipe.loss.group_dro_step)

    @property
    def encoder(self) -> Any:
        return self.network.encoder

    def batches(self, size: int, rng: np.random.Generator) -> list[list[Window]]:
        windows = self.recipe.windows
        lengths, room = [len(note) for note in self.notes], self.reader.room(windows.size)
        if windows.sampling == "tiled":
            return tiled_batches(lengths, room, size, rng)
        anchors = [np.flatnonzero((tags % 2).any(axis=1)) for tags in self.tags]
        return biased_batches(lengths, anchors, windows.positive_bias, room, size, rng)

    def collate(self, batch: Sequence[Window]) -> dict[str, Tensor]:
        tags = np.concatenate([self.tags[note][first:last] for note, first, last in batch])
        if self.groups is None:
            inside = ((tags[..., None] - 1) // 2 == np.arange(len(self.tagset.layers[0]))).reshape(
                len(tags), -1
            )
            members = np.column_stack([~tags.any(axis=1), inside])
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
        inputs = self._masked(input_ids.repeat(repeats), content), attention_mask.repeat(repeats)
        logits = in_micro_batches(self.network, self.recipe.training.micro_batch_size, *inputs)
        columns = torch.from_numpy(self.tagset.columns).to(logits.device)
        passes = logits[content].float()[:, columns].chunk(repeats[0])
        losses = torch.stack([self._token_losses(one, tags) for one in passes]).mean(dim=0)
        loss = self.dro(losses, members) if self.dro else losses.mean()
        if settings.soft_f1:
            loss = loss + settings.soft_f1 * torch.stack([soft_f1(one, tags) for one in passes]).mean()
        if settings.r_drop:
            loss = loss + settings.r_drop * r_drop(*passes)
        return loss

    def _token_losses(self, logits: Tensor, tags: Tensor) -> Tensor:
        """Summed over each token's layers."""
        losses = self.token_loss(logits.flatten(end_dim=1), tags.flatten(), self.counts, self.recipe.loss)
        return losses.view(tags.shape).sum(dim=1)

    def _masked(self, input_ids: Tensor, content: Tensor) -> Tensor:
        if not (rate := self.recipe.model.token_dropout):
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
        gold = self.data.labelled.gold(self.fold.held_out)
        viewed = view_notes(self.network, self.reader, list(gold.inputs.notes.values()), settings)
        return report(gold, route(dict(zip(gold.ids, viewed, strict=True)), settings, self.task)).score


def _demographics(data: SpanData) -> Mask:
    """Notes by subgroups."""
    if not (groups := data.labelled.cohort().groups):
        raise InputError(
            'loss.group_dro = "demographics" needs a stats.csv of subgroups in the --data folder'
        )
    return np.stack([members for named in groups.values() for members in named.values()], axis=1)
