"""A classifier as a transformers model. An export carries this file, so it imports nothing of the kit."""

from typing import Any

from torch import Tensor
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput

from .head import Head


class PooledClassifierConfig(PreTrainedConfig):
    """`encoder_settings` is the backbone's configuration, and `head_settings` says how the head is built."""

    model_type = "pooled-classifier"
    encoder_settings: dict[str, Any] | None = None
    head_settings: dict[str, Any] | None = None


class PooledForSequenceClassification(PreTrainedModel):
    config_class = PooledClassifierConfig

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.encoder = AutoModel.from_config(AutoConfig.for_model(**config.encoder_settings))
        self.head = Head(self.encoder.config.hidden_size, config.num_labels, **config.head_settings)
        self.post_init()

    def forward(self, input_ids: Tensor, attention_mask: Tensor, **unused: Any) -> SequenceClassifierOutput:
        states = self.encoder(input_ids=input_ids, attention_mask=attention_mask)[0]
        logits: Any = self.head(self.head.pool(states, attention_mask))
        return SequenceClassifierOutput(logits=logits)
