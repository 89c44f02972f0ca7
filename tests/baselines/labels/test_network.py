import math
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
import torch

from baselines.runs.actions import plan_run
from baselines.runs.folds import plan_folds
from baselines.runs.system import System
from baselines.tables.neural.head import Head
from baselines.tables.neural.jobs import FineTuning
from baselines.tables.neural.systems import new_model
from tests.baselines.labels.helpers import synthetic_rows, write_table

STATES = torch.tensor([[[1.0, 0.0], [3.0, 2.0], [99.0, 99.0]]])
MASK = torch.tensor([[1, 1, 0]])


def job(recipe, backbone, data, **overrides):
    run = plan_run(recipe, Path("unused"), "abstracts", {"backbone": str(backbone), **overrides})
    dataset, model = System.of(run).read(str(data)), new_model(run.recipe, 5)
    (fold,) = plan_folds(dataset, 1, [False] * len(dataset.texts))
    objective = System.of(run).objective(run, dataset.rows.take(fold.train), dataset.rows.take(fold.held_out))
    return FineTuning(model, objective, {})


def test_pooling_leaves_out_padding():
    head = Head(2, 3, ["first", "last", "mean"], "linear", [0.1])
    assert head.pool(STATES, MASK).tolist() == [[1, 0, 3, 2, 2, 1]]


def test_attention_pooling_weighs_tokens_by_their_scores():
    head = Head(2, 3, ["attention"], "linear", [0.1])
    scorer = {"0.weight": torch.eye(2), "0.bias": torch.zeros(2), "2.weight": torch.tensor([[0.0, 1.0]])}
    head.attention.load_state_dict(scorer)
    second = 1 / (1 + math.exp(-math.tanh(2)))
    assert head.pool(STATES, MASK)[0].tolist() == pytest.approx([1 + 2 * second, 2 * second])


def test_multi_sample_dropout_averages_independent_masks():
    rates = [0.1, 0.15, 0.2, 0.25, 0.3]
    head = Head(1, 1, ["mean"], "linear", rates)
    head.output.load_state_dict({"weight": torch.ones(1, 1), "bias": torch.zeros(1)})
    torch.manual_seed(0)
    variance = head(torch.ones(100_000, 1)).var().item()
    assert variance == pytest.approx(sum(rate / (1 - rate) for rate in rates) / 25, rel=0.03)
    assert head.eval()(torch.ones(9, 1)).eq(1).all()


@pytest.mark.parametrize(("backbone", "pooling"), [("encoder", ["mean", "attention"]), ("decoder", ["last"])])
def test_a_row_gets_the_same_logits_in_any_batch(backbone, pooling, corpus, request):
    model = job("abjadmed-paper", request.getfixturevalue(backbone), corpus, model={"pooling": pooling}).model
    texts = ["heart", "", "the study of liver " * 12_500, "nerve of the cortex"]
    alone = np.concatenate([model.logits([text]) for text in texts])
    assert np.allclose(model.logits(texts), alone, atol=1e-5)


def test_the_abjadmed_paper_decays_the_rate_layer_by_layer(encoder, corpus):
    paper = job("abjadmed-paper", encoder, corpus)
    groups = paper.parameter_groups(paper.recipe.training)
    rates = {parameter: group["lr"] for group in groups for parameter in group["params"]}
    layers = [layer.output.dense for layer in paper.encoder.encoder.layer]
    upwards = [paper.encoder.get_input_embeddings(), *layers, paper.model.head.output]
    assert [rates[part.weight] / 2e-5 for part in upwards] == pytest.approx([0.95**2, 0.95, 1, 1])
    assert [type(part).__name__ for part in paper.model.head.dense] == ["Linear", "LayerNorm", "GELU"]


def test_focal_alpha_is_inverse_frequency_with_a_mean_of_one(encoder, tmp_path):
    rows = [(f"row {row}", 1 if row < 30 else 2) for row in range(40)]
    data = write_table(tmp_path / "rows.csv", rows)
    focal = job("abstracts-paper", encoder, data, loss={"name": "focal", "alpha": True})
    losses = [focal.objective(torch.zeros(1, 5), torch.tensor([target])).item() for target in (0, 1)]
    assert losses == pytest.approx([alpha * 0.8**2 * math.log(5) for alpha in (0.5, 1.5)])


def test_each_way_of_padding_covers_every_row_once(encoder, corpus):
    cells = {}
    for padding in ("fixed", "batch", "bucketed"):
        padded = job("abstracts-paper", encoder, corpus, model={"padding": padding})
        batches = padded.batches(16, np.random.default_rng(0))
        assert sorted(chain(*batches)) == list(range(180))
        cells[padding] = sum(padded.collate(batch)["input_ids"].numel() for batch in batches)
    assert cells["bucketed"] < cells["batch"] < cells["fixed"] == 180 * 256


def test_frozen_layers_take_the_embeddings_with_them(encoder, corpus):
    frozen = job("abstracts-paper", encoder, corpus, model={"frozen_layers": 1})
    learning = {name for name, parameter in frozen.encoder.named_parameters() if parameter.requires_grad}
    assert "encoder.layer.1.output.dense.weight" in learning
    assert not any(name.startswith(("embeddings", "encoder.layer.0")) for name in learning)


def test_the_probe_alone_classifies(encoder, corpus):
    probed = job("abstracts-paper", encoder, corpus, model={"probe": 10, "pooling": ["mean"]})
    probed.start_from_probe(probed.model)
    assert probed.validate() > 0.8


def test_only_seen_tokens_learn_and_merging_them_changes_no_logit(encoder, tmp_path):
    rows = [row for row in synthetic_rows(50, 0) if row[1] != 4]
    data = write_table(tmp_path / "rows.csv", rows)
    tuning = job("abjadmed-paper", encoder, data, model={"token_learning_rate": 0.1})
    before = tuning.encoder.get_input_embeddings().weight.clone()
    with tuning.training_seen_tokens():
        tuning(**tuning.collate(list(range(len(tuning.rows))))).backward()
        torch.optim.SGD(tuning.parameters(), lr=0.1).step()
        unmerged = tuning.model.logits(["liver heart"])
    assert np.allclose(tuning.model.logits(["liver heart"]), unmerged, atol=1e-6)
    moved = (tuning.encoder.get_input_embeddings().weight != before).any(dim=1)
    assert moved[tuning.model.tokenizer.convert_tokens_to_ids(["liver", "heart"])].tolist() == [True, False]


def test_the_notebooks_head_normalises_first_and_starts_orthogonal():
    head = Head(8, 3, ["mean", "attention"], "normed", [0.1])
    assert [type(part).__name__ for part in head.dense] == ["LayerNorm", "Linear", "GELU", "Dropout"]
    for layer in (head.dense[1], head.output):
        assert torch.allclose(layer.weight @ layer.weight.T, torch.eye(layer.out_features), atol=1e-5)
