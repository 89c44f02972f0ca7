"""The recipes of the multi-label systems. Finished runs store them, so a new setting needs a default."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveInt

from baselines.labels.settings import Data, NetworkRecipe, Ngrams
from baselines.recipes.settings import Recipe, Runtime, Settings, Share


class CutTuning(Settings):
    """What is fitted on validation, after one cut for all labels."""

    # Whether to try giving a row its likeliest label where none passes the cut.
    at_least_one: bool = True
    # Whether to try a lower cut for rarer labels.
    logit_adjustment: bool = True
    # A label with this many validation rows gets a cut of its own.
    threshold_rows: PositiveInt = 30


class CutPrediction(Settings):
    # "raw" gives every label whose logit is above 0.
    decision: Literal["tuned", "raw"] = "tuned"
    text_column: str | None = None


class SparseLinear(Ngrams):
    # Weights nearer to 0 than this are dropped, so that a model of thousands of labels stays small.
    smallest_weight: NonNegativeFloat = 0.01
    # A label's own rows weigh (other rows / own rows) to this power.
    balance: Share = 0.5


class MultilabelLinearRecipe(Recipe):
    data: Data = Data()
    model: SparseLinear = SparseLinear()
    tuning: CutTuning = CutTuning()
    prediction: CutPrediction = CutPrediction()


class CutNetworkPrediction(CutPrediction, Runtime):
    pass


class BinaryLoss(Settings):
    # As `model.balance` of the linear system.
    balance: Share = 0.0


class MultilabelNetworkRecipe(NetworkRecipe):
    loss: BinaryLoss = BinaryLoss()
    tuning: CutTuning = CutTuning()
    prediction: CutNetworkPrediction = CutNetworkPrediction()
