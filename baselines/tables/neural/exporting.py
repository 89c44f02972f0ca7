"""A trained classifier as a folder that `transformers.pipeline("text-classification")` loads."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import nn
from transformers import MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING, AutoModelForSequenceClassification

from baselines.neural.portable import save_portable
from baselines.runs.system import Exported
from baselines.tables.neural.network import Classifier
from baselines.tables.neural.portable import PooledForSequenceClassification
from baselines.tables.neural.tokenizer import cleaning_tokenizer
from baselines.tables.rules.cuts import Cuts
from baselines.tables.rules.rule import Decision
from baselines.tables.settings import NetworkRun

_SAMPLES = ["The patient was given aspirin for chest pain, and was sent home on day 3.", "No."]
# Small enough that tanh is a straight line for any logit times this.
_SMALL = 1e-4


def write_pipeline(
    run: NetworkRun, model: Classifier, folder: Path, decision: Decision, *, one_label: bool
) -> Exported:
    """The run's tuning is built into the model's last layer, and its cleaning into the tokenizer."""
    scale, shift = decision.scale_and_shift()
    model.eval().requires_grad_(False)
    model.head.output.weight *= scale
    model.head.output.bias.mul_(scale).add_(torch.tensor(shift))
    names = dict(enumerate(run.task.labels.values()))
    settings = {
        "id2label": names,
        "label2id": {names[index]: index for index in names},
        "problem_type": "single_label_classification" if one_label else "multi_label_classification",
    }
    tokenizer = cleaning_tokenizer(model.tokenizer, run.recipe.data)
    tokenizer.model_max_length, tokenizer.padding_side = run.recipe.model.max_length, "right"
    tokenizer.save_pretrained(folder)
    options: dict[str, object] = {"truncation": True} | ({} if one_label else {"top_k": None})
    at_least_one = isinstance(decision, Cuts) and decision.at_least_one
    if not at_least_one and (stock := _stock_model(model, settings)):
        stock.save_pretrained(folder)
    else:
        head = {
            "pooling": model.settings.pooling,
            "style": model.settings.head,
            "rates": model.settings.dropout,
        }
        own = {"head": head, "at_least_one": at_least_one, "empty_text_token": model.empty_text_token}
        auto_class = AutoModelForSequenceClassification.__name__
        save_portable(
            PooledForSequenceClassification, auto_class, model, settings | {"run_settings": own}, folder
        )
        options["trust_remote_code"] = True
    written = {name: run.task.written(label) for label, name in run.task.labels.items()}

    def as_answer(scores: Sequence[Mapping[str, object]]) -> object:
        if one_label:
            return written[str(scores[0]["label"])]
        chosen = {one["label"] for one in scores if cast(float, one["score"]) > 0.5}
        return [written[name] for name in written if name in chosen]

    return Exported("text-classification", options, as_answer)


def _stock_model(model: Classifier, settings: dict[str, Any]) -> Any:
    """The architecture's own classifier, if it can be given weights with which it computes the same."""
    config = deepcopy(model.encoder.config)
    plain = model.settings.head == "linear" and model.settings.pooling in (["first"], ["last"])
    # In half precision, the small weights that `_fill` needs would be rounded too coarsely.
    if (
        not plain
        or model.encoder.dtype != torch.float32
        or type(config) not in MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING
    ):
        return None
    config.update(settings)
    stock = AutoModelForSequenceClassification.from_config(config, dtype=torch.float32)
    stock.eval().requires_grad_(False).base_model.load_state_dict(model.encoder.state_dict(), strict=False)
    inside = {layer for name, layer in stock.base_model.named_modules() if "pooler" not in name}
    layers = [layer for layer in stock.modules() if isinstance(layer, nn.Linear) and layer not in inside]
    rows = [model.pad([row]) for row in model.encode(_SAMPLES)]
    for gain in (1.0, 0.5):
        if _fill(layers, model.head.output, gain) and all(
            np.allclose(stock(**row).logits, model(**row), rtol=1e-4, atol=1e-3) for row in rows
        ):
            return stock
    return None


def _fill(layers: list[nn.Linear], linear: nn.Linear, gain: float) -> bool:
    """Make a stock head compute one linear layer.

    Most have a hidden layer with an activation f. For small z, f(z) - f(-z) is z if f is ReLU or GELU, and
    2z if it is tanh. So the hidden layer gives each logit and its negative, and the last subtracts them.
    """
    classes = linear.out_features
    if len(layers) != 2 or layers[0].out_features < 2 * classes:
        return False
    hidden, last = layers
    if hidden.bias is None or last.bias is None:
        return False
    signs = torch.cat([torch.eye(classes), -torch.eye(classes)])
    signs = nn.functional.pad(signs, (0, 0, 0, hidden.out_features - 2 * classes))
    hidden.load_state_dict({"weight": _SMALL * signs @ linear.weight, "bias": torch.zeros(len(signs))})
    last.load_state_dict({"weight": gain / _SMALL * signs.T, "bias": linear.bias})
    return True
