"""A tagger as a model for `transformers.pipeline("token-classification")`."""

from pathlib import Path
from typing import Any

import torch
from tokenizers import normalizers
from transformers import AutoModelForTokenClassification, PreTrainedTokenizerFast

from baselines.progress import say
from baselines.spans.network import MODEL, TaggerNetwork, open_network
from baselines.spans.preparation import LINE_MARK
from baselines.spans.settings import TaggerRun
from baselines.spans.tags import OUTSIDE, Tagset
from scorer.reading.problems import InputError


def write_pipeline(run: TaggerRun, folder: Path) -> None:
    recipe, (part,) = run.recipe, run.parts()
    if recipe.model.convolutions or recipe.prediction.overlaps:
        cause = "overlapping spans" if recipe.prediction.overlaps else "the head of model.convolutions"
        raise InputError(f"{run.folder}: a pipeline cannot give {cause}; use baselines.load")
    network, tokenizer = open_network(part)
    model = _stock_model(part, network)
    model.classifier.bias.data[OUTSIDE] += recipe.prediction.outside_bias
    model.save_pretrained(folder)
    if recipe.preparation.mark_lines:
        tokenizer = _marking_lines(tokenizer)
    tokenizer.model_max_length = recipe.prediction.views[0].size
    tokenizer.save_pretrained(folder)
    say(
        'Call the pipeline with aggregation_strategy="first" and stride=16, or it reads only the first '
        f"{tokenizer.model_max_length} tokens. It lacks Viterbi, the views and the filters, so its spans "
        "differ a little from those of `baselines predict`."
    )


def _stock_model(part: TaggerRun, network: TaggerNetwork) -> Any:
    task = part.task
    names = [task.labels[category] if task.typed else "Span" for category in Tagset.of(task).categories]
    tags = ["O", *(f"{kind}-{name}" for name in names for kind in "BI")]
    refusal = InputError(
        f"{part.folder}: transformers has no tagger of one linear layer for the architecture "
        f"{network.encoder.config.model_type}; use baselines.load"
    )
    try:
        model, report = AutoModelForTokenClassification.from_pretrained(
            part.folder / MODEL,
            dtype=torch.float32,
            id2label=dict(enumerate(tags)),
            label2id={tag: index for index, tag in enumerate(tags)},
            output_loading_info=True,
        )
    except ValueError:
        raise refusal from None
    if set(report["missing_keys"]) != {"classifier.weight", "classifier.bias"}:
        raise refusal
    model.classifier.load_state_dict(network.head.classifier.state_dict())
    return model


def _marking_lines(tokenizer: Any) -> Any:
    """Of the general class, since a model's own rebuilds its normalizer when it is loaded."""
    backend = tokenizer.backend_tokenizer
    steps = [normalizers.Replace("\n", LINE_MARK), backend.normalizer]
    backend.normalizer = normalizers.Sequence([step for step in steps if step])
    return PreTrainedTokenizerFast(tokenizer_object=backend, **tokenizer.special_tokens_map)
