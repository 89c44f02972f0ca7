"""Backbones that are not BERT: their limits, their direction and their precision."""

import pytest
import torch

from baselines import load
from baselines.neural.backbone import is_causal, load_backbone, longest_input
from baselines.neural.inference import ready_to_predict
from baselines.recipes.settings import Runtime
from baselines.spans.network import TaggerNetwork
from baselines.tables.neural.network import Classifier
from tests.baselines.helpers import sets
from tests.baselines.labels.helpers import WORDS, synthetic_rows, write_table
from tests.baselines.tiny import write_tiny_model


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr("baselines.neural.engine.save_curves", lambda run, history: None)


@pytest.fixture
def rows(tmp_path):
    return write_table(tmp_path / "rows.csv", synthetic_rows(30, 0))


@pytest.mark.parametrize(("family", "limit"), [("roberta", 32), ("mpnet", 32), ("bert", 34), ("gpt2", 34)])
def test_the_longest_input_is_the_longest_that_runs(family, limit, tmp_path):
    folder = write_tiny_model(tmp_path, WORDS, family, max_position_embeddings=34)
    encoder, tokenizer = load_backbone(str(folder), 0)
    assert longest_input(encoder, tokenizer) == limit
    encoder(torch.full((1, limit), 9))
    with pytest.raises((IndexError, RuntimeError)):
        encoder(torch.full((1, limit + 1), 9))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    ("family", "settings", "causal"),
    [
        ("gpt2", {}, True),
        ("llama", {}, True),
        ("roberta", {"is_decoder": True}, True),
        ("roberta", {}, False),
        ("modernbert", {}, False),
    ],
)
def test_which_backbones_are_causal(family, settings, causal, dtype, tmp_path):
    folder = write_tiny_model(tmp_path, WORDS, family, **settings)
    assert is_causal(*load_backbone(str(folder), 0, dtype=dtype)) is causal


def test_a_decoder_is_refused_with_first_token_pooling(baselines, rows, tmp_path):
    settings = sets(backbone=write_tiny_model(tmp_path / "gpt2", WORDS, "gpt2"))
    said = baselines(
        "train", "abstracts-paper", "--data", rows, "--out", tmp_path / "run", *settings, status=1
    )
    assert 'model.pooling=["last"]' in said
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("network", [TaggerNetwork, Classifier])
def test_a_decoder_in_bf16_stays_so_from_training_to_prediction(
    network, baselines, meddec, tiny_tagger, rows, tmp_path, monkeypatch
):
    forward, types = torch.nn.Embedding.forward, set()

    def noting(self, ids):
        types.add(self.weight.dtype)
        return forward(self, ids)

    monkeypatch.setattr(torch.nn.Embedding, "forward", noting)
    command = ["abstracts-paper", "--data", rows, *sets(model__pooling='["last"]')]
    if network is TaggerNetwork:
        command = [tiny_tagger, "--data", meddec, *sets(model__token_dropout=0, prediction__int8=False)]
    settings = sets(training__lora_rank=2, training__weights="bf16", training__steps=1)
    settings += sets(backbone=write_tiny_model(tmp_path / "gpt2", WORDS, "gpt2"))
    said = baselines("train", *command, *settings, "--out", tmp_path / "run")
    assert ("its tokens see nothing to their right" in said) == (network is TaggerNetwork)
    load(tmp_path / "run").predict(["liver"])
    assert types == {torch.bfloat16}


def test_half_precision_at_prediction_is_the_same_as_at_loading(tmp_path):
    folder = str(write_tiny_model(tmp_path, WORDS, "llama", initializer_range=0.3))
    (cast, tokenizer), (loaded, _) = load_backbone(folder, 0), load_backbone(folder, 0, dtype=torch.bfloat16)
    ready_to_predict(torch.nn.ModuleDict({"encoder": cast}), Runtime(precision="bf16"), tokenizer)
    ids = torch.arange(250)[None]
    assert cast.cpu()(ids)[0].equal(loaded(ids)[0])
