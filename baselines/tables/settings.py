"""The recipes of the systems that read tables. Finished runs store them, so a new setting needs a default."""

from typing import ClassVar, Literal, Self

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
from scorer.kinds.table_task import TableTask


class Data(Settings):
    # By default the task's own, or one of the usual names.
    text_column: str | None = None
    label_column: str | None = None
    # A table to validate on, in place of a share of the training rows. With true, it is the val or dev table
    # of the --data folder, if there is one.
    validation: bool | str = True
    validation_share: float = Field(default=0.1, gt=0, le=0.5)
    # All are stratified. "grouped" keeps equal texts on one side; "patients" keeps a patient's rows on one
    # side where the table names patients, and is "grouped" otherwise. Folds treat "grouped" as "patients".
    split: Literal["grouped", "patients", "plain"] = "patients"
    # Apart from `seed`, so that runs with different seeds can be compared and blended.
    split_seed: NonNegativeInt = 0
    normalise_arabic: bool = False
    # Lines of nothing but dashes or the like, which cost a token a character.
    drop_rules: bool = False
    # Labelled rows to score once, after everything is chosen.
    test: str | None = None


class Tuning(CrossFit):
    """For one label a row: what is fitted on validation, in this order."""

    temperature: bool = True
    logit_adjustment: bool = False
    # Logit adjustment searches from here up to 2. Below 0 it favours the frequent labels.
    lowest_tau: float = Field(default=0.0, ge=-2, le=0)
    thresholds: bool = False
    # Only a class with this many validation rows gets a threshold of its own.
    threshold_rows: NonNegativeInt = 0
    # Every class weighs the same in the tuned score: for training data more skewed than the test data.
    balanced: bool = False
    # For the `abstaining` figures only: a submission labels every row.
    abstain_below: Share = 0.7


class CutTuning(CrossFit):
    """For several labels a row: what is fitted on validation, after one cut for all labels."""

    # Whether to try giving a row its likeliest label where none passes the cut.
    at_least_one: bool = True
    # Whether to try a lower cut for rarer labels.
    logit_adjustment: bool = True
    # A label with this many validation rows gets a cut of its own.
    threshold_rows: PositiveInt = 30


class Rerank(Settings):
    candidates: int = Field(default=15, ge=2)
    # By default `rerank.jsonl` in the run folder.
    cache: str | None = None
    workers: int = Field(default=4, ge=1, le=64)
    retries: int = Field(default=5, ge=0, le=10)
    timeout: PositiveFloat = 120
    max_characters: PositiveInt = 4000
    max_tokens: PositiveInt = 32


class Prediction(Settings):
    # "raw" gives the label with the largest logit or, of several labels, each whose logit is above 0.
    decision: Literal["tuned", "raw"] = "tuned"
    text_column: str | None = None


class OneLabelPrediction(Prediction):
    rerank: Rerank = Rerank()


class TableRecipe(Recipe):
    data: Data = Data()
    prediction: Prediction = Prediction()


class Ngrams(Settings):
    ngrams: Literal["words", "characters"] = "words"
    shortest: PositiveInt = 1
    longest: PositiveInt = 1
    min_rows: PositiveInt = 1
    max_features: PositiveInt = 200_000
    # Whether the n-grams of a text's first sentence, such as an abstract's title, also count apart.
    title: bool = False
    c: PositiveFloat = 1.0
    # An SVM stops after about this many rows, but no fewer than four passes. By default it converges.
    visits: PositiveInt | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError("shortest must not be above longest")
        return self


class Linear(Ngrams):
    learner: Literal["logistic", "svm", "neighbours"] = "logistic"
    # For the learner of that name: how many of each label's rows a text is compared with.
    neighbours: PositiveInt = 3
    # Keep only this many n-grams: those that tell the labels apart best, by chi-squared.
    best_features: PositiveInt | None = None
    # The logistic learner gives a class the weight 1 / frequency ** weight_power.
    weight_power: NonNegativeFloat = 1.0


class SparseLinear(Ngrams):
    # Weights nearer to 0 than this are dropped, so that a model of thousands of labels stays small.
    smallest_weight: NonNegativeFloat = 0.01
    # A label's own rows weigh (other rows / own rows) to this power.
    balance: Share = 0.5


class NgramRecipe(TableRecipe):
    model: Ngrams


class LinearClassifierRecipe(NgramRecipe):
    model: Linear = Linear()
    tuning: Tuning = Tuning()
    prediction: OneLabelPrediction = OneLabelPrediction()

    @property
    def refits(self) -> bool:
        return self.folds == 1 if self.refit is None else self.refit


class MultilabelLinearRecipe(NgramRecipe):
    model: SparseLinear = SparseLinear()
    tuning: CutTuning = CutTuning()


class Network(Settings):
    max_length: int = Field(default=256, ge=4)
    # "batch" pads to a batch's longest row; "bucketed" also batches rows of like length.
    padding: Literal["fixed", "batch", "bucketed"] = "batch"
    # Concatenated. "last" suits a causal decoder.
    pooling: list[Literal["first", "last", "mean", "attention"]] = Field(default=["mean"], min_length=1)
    # "dense" puts a dense layer, LayerNorm and GELU before the linear one. "normed" puts LayerNorm, a dense
    # layer, GELU and a dropout of 0.1 there, and starts both layers from orthogonal weights.
    head: Literal["linear", "dense", "normed"] = "linear"
    # Several rates make multi-sample dropout.
    dropout: list[DropoutRate] = Field(default=[0.1], min_length=1)
    # By default the backbone's own.
    attention_dropout: DropoutRate | None = None
    # This many of the lowest layers do not learn, nor do the embeddings under them.
    frozen_layers: NonNegativeInt = 0
    # Where above 0, only the embeddings of tokens in the training rows learn, at this rate.
    token_learning_rate: NonNegativeFloat = 0.0
    # Keep only this many of the backbone's lowest layers; 0 keeps all.
    layers: NonNegativeInt = 0
    # The share of a training row's tokens, after its first, that is hidden at each step.
    token_dropout: DropoutRate = 0.0
    # Only the head learns, on features that are computed once.
    frozen: bool = False
    # Start a linear head from a logistic regression on the pretrained features, with this C; 0 for none.
    probe: NonNegativeFloat = 0.0

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if self.probe and self.head != "linear":
            raise ValueError('probe needs head = "linear"; set probe = 0 to do without')
        if self.frozen and "attention" in self.pooling:
            raise ValueError("attention pooling is learnt, so it cannot be used with frozen = true")
        return self


class ClassLoss(Loss):
    # The focal loss's alpha: weigh each class by its inverse frequency, scaled to a mean of 1.
    alpha: bool = False


class BinaryLoss(Settings):
    # As `model.balance` of the linear system.
    balance: Share = 0.0


class NetworkPrediction(Prediction, Runtime):
    pass


class ClassifierPrediction(OneLabelPrediction, NetworkPrediction):
    pass


class NetworkRecipe(TableRecipe, BackboneRecipe):
    checkpoint_settings: ClassVar[tuple[str, ...]] = ("tuning.balanced", "tuning.at_least_one")

    model: Network = Network()
    training: Training = Training()
    prediction: NetworkPrediction = NetworkPrediction()

    @model_validator(mode="after")
    def _trainable(self) -> Self:
        if self.training.lora_rank and self.model.frozen:
            raise ValueError("training.lora_rank adapts the backbone; set model.frozen = false")
        if self.training.weights != "fp32" and not (self.training.lora_rank or self.model.frozen):
            raise ValueError(
                "half-precision training.weights cannot learn; set training.lora_rank or model.frozen"
            )
        return self


class ClassifierRecipe(NetworkRecipe):
    loss: ClassLoss = ClassLoss()
    tuning: Tuning = Tuning()
    prediction: ClassifierPrediction = ClassifierPrediction()


class MultilabelNetworkRecipe(NetworkRecipe):
    loss: BinaryLoss = BinaryLoss()
    tuning: CutTuning = CutTuning()


TableRun = Run[TableRecipe, TableTask]
NetworkRun = Run[NetworkRecipe, TableTask]
