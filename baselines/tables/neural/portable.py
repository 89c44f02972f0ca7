"""A classifier as a transformers model. An export carries this code."""

from torch import Tensor
from transformers.modeling_outputs import SequenceClassifierOutput

from baselines.neural.portable import PortableConfig, PortableModel
from baselines.tables.neural.head import Head

# The logit whose score is just above 0.5.
_JUST_CHOSEN = 1e-4


class PooledForSequenceClassification(PortableModel):
    def __init__(self, config: PortableConfig) -> None:
        super().__init__(config)
        labels = len(config.id2label or ())
        self.head = Head(self.encoder.config.hidden_size, labels, **vars(self.settings.head))
        self.post_init()

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, **unused: object
    ) -> SequenceClassifierOutput:
        if not input_ids.shape[1]:
            input_ids = input_ids.new_full((len(input_ids), 1), self.settings.empty_text_token).long()
            attention_mask = input_ids.new_ones(input_ids.shape)
        states = self.encoder(input_ids=input_ids, attention_mask=attention_mask)[0].float()
        logits = self.head(self.head.pool(states, attention_mask))
        if self.settings.at_least_one:
            best, label = logits.max(dim=1, keepdim=True)
            logits = logits.scatter(1, label, best.clamp(min=_JUST_CHOSEN))
        return SequenceClassifierOutput(logits=logits)
