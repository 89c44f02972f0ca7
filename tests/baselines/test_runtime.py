import pytest
import torch

from baselines.neural.backbone import load_backbone
from baselines.neural.inference import Int8Linear, int8_is_safe, ready_to_predict
from baselines.recipes.settings import Runtime
from scorer import InputError


@pytest.fixture
def model(tiny_tagger):
    encoder, tokenizer = load_backbone(str(tiny_tagger.with_name("encoder")), 0)
    return torch.nn.ModuleDict({"encoder": encoder}).eval(), tokenizer


@pytest.mark.parametrize("settings", [{"int8": True}, {"precision": "bf16"}, {"precision": "fp16"}])
def test_less_precision_changes_the_states_a_little(model, settings):
    network, tokenizer = model
    inputs = tokenizer(["started on aspirin", "ok"], padding=True, return_tensors="pt")
    exact = network.encoder(**inputs)[0]
    ready_to_predict(network, Runtime(**settings), tokenizer)
    assert 0 < (network.encoder(**inputs.to(network.encoder.device))[0].cpu() - exact).abs().max() < 0.05


def test_one_tokens_huge_activations_do_not_spoil_the_others():
    torch.manual_seed(0)
    layer, states = torch.nn.Linear(64, 8, bias=False), torch.randn(2, 5, 64)
    states[0, 0] *= 10_000
    states[0, 1] = 0
    assert (Int8Linear(layer)(states) - layer(states))[:, 1:].abs().max() < 0.05


def test_a_sensitive_layer_stays_in_float(model):
    network, tokenizer = model
    block = network.encoder.encoder.layer[0]
    # A huge activation that the next layer ignores leaves int8 no steps for those that matter.
    block.intermediate.dense.bias.data[0], block.output.dense.weight.data[:, 0] = 1000, 0
    ready_to_predict(network, Runtime(int8=True), tokenizer)
    assert (type(block.attention.self.query), type(block.output.dense)) == (Int8Linear, torch.nn.Linear)


def test_auto_is_decided_on_validation_only(model):
    assert int8_is_safe(0.7, 0.696)
    assert not int8_is_safe(0.7, 0.694)
    with pytest.raises(InputError, match="baselines tune"):
        ready_to_predict(model[0], Runtime(int8="auto"), model[1])
