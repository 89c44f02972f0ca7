"""The settings of the two span systems."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from baselines.recipes.settings import (
    BackboneRecipe,
    DropoutRate,
    Loss,
    Recipe,
    Runtime,
    Settings,
    Share,
    Training,
)
from baselines.runs.cross_fitting import CrossFit
from baselines.runs.folder import Run
from scorer.kinds.spans.task import SpanTask

WindowSize = Annotated[int, Field(ge=8)]


class Decoding(Settings):
    """From tag scores to spans. The tables are keyed by category."""

    viterbi: bool = True
    # Decodes each category apart, so that spans of different categories can overlap.
    overlaps: bool = False
    # Added to the log-probability of O: below zero, it trades precision for recall.
    outside_bias: float = 0.0
    # Marks a span again wherever its note repeats or abbreviates it.
    repeats: bool = False
    thresholds: dict[int, Share] = Field(default_factory=dict)
    min_length: dict[int, PositiveInt] = Field(default_factory=dict)
    max_length: dict[int, PositiveInt] = Field(default_factory=dict)

    def categories(self) -> dict[str, list[int]]:
        """The categories that each setting names."""
        return {name: list(getattr(self, name)) for name in ("thresholds", "min_length", "max_length")}


class SpanTuning(CrossFit):
    """The prediction settings that are tried on validation."""

    outside_bias: list[float] = Field(default_factory=list)
    # Each of these is tried with every bias.
    overlaps: list[bool] = Field(default_factory=list)
    repeats: list[bool] = Field(default_factory=list)
    # Tried for each category.
    thresholds: list[Share] = Field(default_factory=list)
    # The categories whose limit is sought near their 5th and 95th percentile in training.
    min_length: list[int] = Field(default_factory=list)
    max_length: list[int] = Field(default_factory=list)


class Folding(Settings):
    # Deals the folds. It is apart from `seed`, so that runs with different seeds hold out the same notes.
    split_seed: NonNegativeInt = 0


class SpanRecipe(Recipe):
    # The scorer's tokenizer on validation; by default the task's.
    tokenizer: Literal["punkt", "plain"] | None = None
    data: Folding = Folding()
    prediction: Decoding = Decoding()
    tuning: SpanTuning = SpanTuning()


class TokenSvm(Settings):
    # A higher C fits the training tokens more closely.
    c: PositiveFloat = 0.03


class LinearRecipe(SpanRecipe):
    model: TokenSvm = TokenSvm()
    # A second model moves the ends of spans. It takes three times the training.
    refiner: bool = False


class Preparation(Settings):
    normalise: bool = True
    filter_lines: bool = True
    compact: bool = True
    # Shows each line break to the model as a pilcrow. BERT's tokenizer would drop it.
    mark_lines: bool = False


class Windows(Settings):
    """Training windows. All window sizes count the tokenizer's special tokens."""

    size: WindowSize = 512
    # "tiled" cuts each note from a random offset, so that an epoch shows every token once.
    sampling: Literal["biased", "tiled"] = "biased"
    positive_bias: Share = 0.7


class TaggerArchitecture(Settings):
    # Keeps at most so many of the backbone's layers, from the bottom; 0 keeps all.
    layers: NonNegativeInt = 0
    # The widths of the window convolution head; none for a linear head.
    convolutions: list[PositiveInt] = Field(default_factory=list)
    dropout: DropoutRate = 0.1
    # By default the backbone's own. At zero a CPU can use its fused attention.
    attention_dropout: DropoutRate | None = None
    # The share of training tokens hidden behind the mask token.
    token_dropout: DropoutRate = 0.0


class TaggerLoss(Loss):
    # Gives each category its own choice of O, B or I, so that overlapping spans are learnt.
    per_category: bool = False
    soft_f1: NonNegativeFloat = 0.0
    r_drop: NonNegativeFloat = 0.0
    group_dro: Literal["off", "categories", "demographics"] = "off"
    group_dro_step: PositiveFloat = 0.01


class Tiling(Settings):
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


class TaggerPrediction(Decoding, Runtime):
    views: list[Tiling] = Field(default=[Tiling(size=512)], min_length=1)
    # The categories that the Specialist branch decides.
    routed: list[int] = Field(default_factory=list)
    # One tag for all the pieces of a word.
    whole_words: bool = False
    batch_tokens: PositiveInt = 1024

    def categories(self) -> dict[str, list[int]]:
        return super().categories() | {"routed": self.routed}

    @model_validator(mode="after")
    def _branches_have_weight(self) -> Self:
        if not any(view.anchor for view in self.views) or not any(view.specialist for view in self.views):
            raise ValueError("each branch needs a view with a weight above zero")
        return self


class TaggerTuning(SpanTuning):
    # Tried for each branch: lists with a weight for each view.
    anchor_weights: list[list[NonNegativeFloat]] = Field(default_factory=list)
    specialist_weights: list[list[NonNegativeFloat]] = Field(default_factory=list)
    # Choose the checkpoint with only the first so many views, to save time.
    checkpoint_views: PositiveInt | None = None


class TaggerRecipe(SpanRecipe, BackboneRecipe):
    checkpoint_settings: ClassVar[tuple[str, ...]] = (
        *(f"prediction.{name}" for name in (*Decoding.model_fields, "views", "routed", "whole_words")),
        "tuning.checkpoint_views",
    )

    preparation: Preparation = Preparation()
    windows: Windows = Windows()
    model: TaggerArchitecture = TaggerArchitecture()
    loss: TaggerLoss = TaggerLoss()
    training: Training = Training()
    prediction: TaggerPrediction = TaggerPrediction()
    tuning: TaggerTuning = TaggerTuning()

    @model_validator(mode="after")
    def _overlaps_are_learnt(self) -> Self:
        if (self.prediction.overlaps or any(self.tuning.overlaps)) and not self.loss.per_category:
            raise ValueError("overlapping spans need a model that is trained with loss.per_category = true")
        return self


SpanRun = Run[SpanRecipe, SpanTask]
LinearTaggerRun = Run[LinearRecipe, SpanTask]
TaggerRun = Run[TaggerRecipe, SpanTask]
