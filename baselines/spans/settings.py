"""The settings of the two span systems."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from baselines.settings import DropoutRate, Loss, Recipe, Settings, Share, Training

WindowSize = Annotated[int, Field(ge=8)]


class Decoding(Settings):
    """From tag scores to spans. The tables are keyed by category."""

    viterbi: bool = True
    # Added to the log-probability of O: below zero, it trades precision for recall.
    outside_bias: float = 0.0
    thresholds: dict[int, Share] = Field(default_factory=dict)
    min_length: dict[int, PositiveInt] = Field(default_factory=dict)
    max_length: dict[int, PositiveInt] = Field(default_factory=dict)

    def categories(self) -> dict[str, list[int]]:
        """The categories that each setting names."""
        return {name: list(getattr(self, name)) for name in ("thresholds", "min_length", "max_length")}


class Tuning(Settings):
    """What is tried on validation. A prediction setting changes only for a better score."""

    outside_bias: list[float] = Field(default_factory=list)
    # Tried for each category.
    thresholds: list[Share] = Field(default_factory=list)
    # The categories whose limit is sought near their 5th and 95th percentile in training.
    min_length: list[int] = Field(default_factory=list)
    max_length: list[int] = Field(default_factory=list)


class SpanRecipe(Recipe):
    # The scorer's tokenizer on validation; by default the task's.
    tokenizer: Literal["punkt", "plain"] | None = None
    prediction: Decoding = Decoding()
    tuning: Tuning = Tuning()


class LinearRecipe(SpanRecipe):
    # The support vector machine's C.
    cost: PositiveFloat = 0.03


class Preparation(Settings):
    normalise: bool = True
    filter_lines: bool = True
    compact: bool = True


class Windows(Settings):
    """Training windows. All window sizes count the tokenizer's special tokens."""

    size: WindowSize = 512
    # "tiled" cuts each note from a random offset, so that an epoch shows every token once.
    sampling: Literal["biased", "tiled"] = "biased"
    positive_bias: Share = 0.7


class Network(Settings):
    # The widths of the window convolution head; none for a linear head.
    convolutions: list[PositiveInt] = Field(default_factory=list)
    dropout: DropoutRate = 0.1
    # By default the backbone's own. At zero a CPU can use its fused attention.
    attention_dropout: DropoutRate | None = None
    # The share of training tokens hidden behind the mask token.
    token_dropout: DropoutRate = 0.0


class TaggerLoss(Loss):
    soft_f1: NonNegativeFloat = 0.0
    r_drop: NonNegativeFloat = 0.0
    group_dro: Literal["off", "categories", "demographics"] = "off"
    group_dro_step: PositiveFloat = 0.01


class View(Settings):
    """One tiling of a note, and its weight in each branch."""

    size: WindowSize
    offset: NonNegativeInt = 0
    anchor: NonNegativeFloat = 1.0
    specialist: NonNegativeFloat = 1.0

    @model_validator(mode="after")
    def _offset_within_window(self) -> Self:
        if self.offset >= self.size:
            raise ValueError("offset must be less than size")
        return self


class Prediction(Decoding):
    views: list[View] = Field(default=[View(size=512)], min_length=1)
    # The categories that the Specialist branch decides.
    routed: list[int] = Field(default_factory=list)
    # One tag for all the pieces of a word.
    whole_words: bool = False
    batch_tokens: PositiveInt = 1024
    # Faster on a CPU, but a note's spans then depend a little on the notes batched with it.
    int8: bool = False

    def categories(self) -> dict[str, list[int]]:
        return super().categories() | {"routed": self.routed}

    @model_validator(mode="after")
    def _branches_have_weight(self) -> Self:
        if not any(view.anchor for view in self.views) or not any(view.specialist for view in self.views):
            raise ValueError("each branch needs a view with a weight above zero")
        return self


class TaggerTuning(Tuning):
    # Tried for each branch: lists with a weight for each view.
    anchor_weights: list[list[NonNegativeFloat]] = Field(default_factory=list)
    specialist_weights: list[list[NonNegativeFloat]] = Field(default_factory=list)
    # Choose the checkpoint with only the first so many views, to save time.
    checkpoint_views: PositiveInt | None = None


class TaggerRecipe(SpanRecipe):
    backbone: str
    preparation: Preparation = Preparation()
    windows: Windows = Windows()
    network: Network = Network()
    loss: TaggerLoss = TaggerLoss()
    training: Training = Training()
    prediction: Prediction = Prediction()
    tuning: TaggerTuning = TaggerTuning()
