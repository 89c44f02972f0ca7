"""A tagger as a transformers model and pipeline. An export carries this code, and all that it calls."""

from types import SimpleNamespace
from typing import cast

from torch import Tensor
from transformers import Pipeline
from transformers.modeling_outputs import TokenClassifierOutput

from baselines.neural.portable import PortableConfig, PortableModel
from baselines.spans.decoding import Scored
from baselines.spans.inference import route, view_notes
from baselines.spans.network import TaggerNetwork, TagHead
from baselines.spans.windows import Reader
from scorer.kinds.spans.task import SpanTask


class TaggerForTokenClassification(PortableModel):
    def __init__(self, config: PortableConfig) -> None:
        super().__init__(config)
        self.head = TagHead(self.encoder.config.hidden_size, len(config.id2label or ()), self.settings.model)
        self.post_init()

    def forward(self, input_ids: Tensor, attention_mask: Tensor, **unused: object) -> TokenClassifierOutput:
        return TokenClassifierOutput(logits=self.network()(input_ids, attention_mask))

    def network(self) -> TaggerNetwork:
        return TaggerNetwork(self.encoder, self.head)


class SpanPipeline(Pipeline):
    """Gives each text's spans, most confident first, with the keys of transformers' own grouped entities."""

    model: TaggerForTokenClassification
    # transformers declares these as None, and means them to be set.
    _load_processor = _load_image_processor = _load_feature_extractor = False  # type: ignore[assignment]
    _load_tokenizer = True  # type: ignore[assignment]

    def _sanitize_parameters(self, **options: object) -> tuple[dict[str, object], ...]:
        if options:
            raise ValueError(
                f"this pipeline finds whole spans in whole texts; leave out {', '.join(options)}"
            )
        return {}, {}, {}

    def get_iterator(self, inputs: object, num_workers: int, batch_size: int, *options: object) -> object:
        """A text's windows are batched already, so texts go one at a time."""
        return super().get_iterator(inputs, num_workers, 1, *options)

    def preprocess(self, text: str) -> dict[str, str]:  # type: ignore[override]
        return {"text": text}

    def _forward(self, inputs: dict[str, str]) -> dict[str, Scored]:  # type: ignore[override]
        settings = self.model.settings
        reader = Reader(self.tokenizer, settings.preparation)
        (note,) = view_notes(self.model.network(), reader, [inputs["text"]], settings.prediction)
        return {"note": note}

    def postprocess(self, outputs: dict[str, Scored]) -> list[dict[str, object]]:  # type: ignore[override]
        settings = self.model.settings
        names = dict(settings.labels)
        task = cast("SpanTask", SimpleNamespace(**vars(settings.task), labels=names))
        return [
            {
                "entity_group": names[span.category],
                "score": span.confidence,
                "word": outputs["note"].text[span.start : span.end],
                "start": span.start,
                "end": span.end,
            }
            for span in route(outputs, settings.prediction, task)["note"]
        ]
