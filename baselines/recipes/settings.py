"""The settings that recipes share. Finished runs store them, so a new setting needs a default."""

from typing import Annotated, ClassVar, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

DropoutRate = Annotated[float, Field(ge=0, lt=1)]
Share = Annotated[float, Field(ge=0, le=1)]
PositiveShare = Annotated[float, Field(gt=0, le=1)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class PseudoLabels(Settings):
    # Unlabelled texts, in the form that `predict --input` takes.
    input: str | None = None
    # The share of them, most confident first, that is trained on.
    keep: PositiveShare = 0.5


class Recipe(Settings):
    # The `prediction` and `tuning` settings that the choice of a checkpoint depends on.
    checkpoint_settings: ClassVar[tuple[str, ...]] = ()

    system: str
    # A general recipe names none, and needs --task.
    task: str = ""
    description: str = ""
    seed: int = Field(default=42, ge=0, lt=2**32)
    train_fraction: PositiveShare = 1.0
    # With 1, the data's own validation split is held out.
    folds: int = Field(default=1, ge=1, le=100)
    # Whether one last model trains on every item, and is the one that predicts.
    refit: bool | None = None
    pseudo_labels: PseudoLabels = PseudoLabels()

    @property
    def refits(self) -> bool:
        return bool(self.refit)


class BackboneRecipe(Recipe):
    # A model on the Hub or in a folder, or an earlier run.
    backbone: str


class Training(Settings):
    epochs: PositiveInt = 3
    # Optimiser steps. Where given, they replace `epochs`.
    steps: PositiveInt | None = None
    # For each process.
    batch_size: PositiveInt = 16
    accumulation: PositiveInt = 1
    # Saves memory: only so many of a batch's rows are in the network at once. The loss is the whole batch's.
    micro_batch_size: PositiveInt | None = None
    learning_rate: PositiveFloat = 2e-5
    # Each encoder layer learns at this multiple of the rate of the one above it.
    layer_decay: PositiveShare = 1.0
    # For what lies outside the encoder; by default `learning_rate`.
    head_learning_rate: PositiveFloat | None = None
    weight_decay: NonNegativeFloat = 0.01
    warmup: float = Field(default=0.1, ge=0, lt=1)
    schedule: Literal["linear", "cosine", "constant_with_warmup"] = "linear"
    max_grad_norm: NonNegativeFloat = 1.0
    # Evenly spaced; by default one an epoch.
    validations: PositiveInt | None = None
    freeze_embeddings: bool = False
    # Mixed precision, on CUDA.
    precision: Literal["fp16", "bf16", "fp32"] = "fp16"
    # Mixed precision on a CPU. It is faster only where the CPU has bfloat16 instructions.
    cpu_precision: Literal["bf16", "fp32"] = "fp32"
    # The type in which the backbone is loaded and saved. Half-precision weights cannot themselves learn.
    weights: Literal["fp16", "bf16", "fp32"] = "fp32"
    # Saves memory by computing activations again for the backward pass.
    gradient_checkpointing: bool = False
    # Above 0, adapters of this rank learn in place of the backbone.
    lora_rank: NonNegativeInt = 0
    # By default twice the rank.
    lora_alpha: PositiveInt | None = None


class Runtime(Settings):
    """The `prediction` settings that every neural system has."""

    # Eight-bit linear layers, on a CPU only. With "auto", tuning turns them on if validation finds them safe.
    int8: bool | Literal["auto"] = False
    # The type in which the encoder predicts, by default `training.weights`. Most CPUs are slower in half.
    precision: Literal["fp32", "fp16", "bf16"] | None = None


class Loss(Settings):
    # `module:function` names a loss of the user's own.
    name: str = "cross_entropy"
    smoothing: float = Field(default=0.0, ge=0, lt=1)
    gamma: NonNegativeFloat = 2.0
    # The weighted loss gives a class the weight 1 / frequency ** weight_power.
    weight_power: NonNegativeFloat = 1.0
    # For a loss of the user's own.
    options: dict[str, float] = Field(default_factory=dict)

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in ("cross_entropy", "weighted", "focal") and ":" not in name:
            raise ValueError("use cross_entropy, weighted, focal or a module:function of your own")
        return name
