"""Resuming under other settings, and the settings that save memory."""

import signal

import pytest
import torch
from safetensors.torch import load_file

from baselines.neural.batching import in_micro_batches
from baselines.recipes.reading import load_recipe, parse_overrides
from baselines.runs.resuming import recipe_conflict
from baselines.spans.network import TaggerNetwork
from baselines.spans.training import TaggerJob
from baselines.tables.neural.network import Classifier
from tests.baselines.helpers import read_json, sets
from tests.baselines.labels.helpers import WORDS, synthetic_rows, write_table
from tests.baselines.tiny import write_tiny_model

NO_DROPOUT = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr("baselines.neural.engine.save_curves", lambda run, history: None)


def interrupt(monkeypatch, at):
    forward, calls = TaggerJob.forward, []

    def interrupted(self, **inputs):
        calls.append(1)
        if len(calls) == at:
            signal.raise_signal(signal.SIGINT)
        return forward(self, **inputs)

    monkeypatch.setattr(TaggerJob, "forward", interrupted)


@pytest.mark.parametrize("network", [TaggerNetwork, Classifier])
def test_out_of_memory_is_resumed_in_smaller_batches_with_the_same_steps(
    network, baselines, meddec, tiny_tagger, tmp_path, monkeypatch
):
    backbone = write_tiny_model(tmp_path / "backbone", WORDS, "roberta", **NO_DROPOUT)
    if network is TaggerNetwork:
        command = [tiny_tagger, "--data", meddec, *sets(model__dropout=0, model__token_dropout=0)]
    else:
        rows = write_table(tmp_path / "rows.csv", synthetic_rows(30, 0))
        command = ["abstracts-paper", "--data", rows, *sets(model__dropout="[0]", model__padding="batch")]
    settings = sets(backbone=backbone, training__steps=6, training__validations=1, training__batch_size=6)
    command = [
        "train",
        *command,
        *settings,
        *sets(training__learning_rate=1e-3, prediction__int8=False),
        "--out",
    ]
    baselines(*command, tmp_path / "whole")
    forward, large = network.forward, []

    def greedy(self, input_ids, attention_mask):
        if self.training and len(input_ids) > 2:
            large.append(1)
            if len(large) > 3:
                raise torch.OutOfMemoryError("CUDA out of memory")
        return forward(self, input_ids, attention_mask)

    monkeypatch.setattr(network, "forward", greedy)
    monkeypatch.setattr("baselines.neural.engine.SECONDS_BETWEEN_CHECKPOINTS", 0)
    command.append(tmp_path / "broken")
    assert "training.micro_batch_size=2" in baselines(*command, status=1)
    said = baselines(*command, *sets(training__batch_size=2), status=1)
    assert "training.batch_size was 6, not 2; to save memory, set training.micro_batch_size" in said
    smaller = sets(training__batch_size=2, training__accumulation=3)
    assert "Resuming at step 3 of 6" in baselines(*command, *smaller)
    assert read_json(tmp_path / "broken/run.json")["recipe"]["training"]["micro_batch_size"] == 2
    whole, broken = (
        load_file(next(tmp_path.glob(f"{run}/**/head.safetensors"))) for run in ("whole", "broken")
    )
    torch.testing.assert_close(broken, whole, atol=1e-5, rtol=0)
    for same in (smaller, sets(training__micro_batch_size=2), []):
        assert "already trained" in baselines(*command, *same)


def test_micro_batches_keep_no_activations_and_give_the_whole_batchs_gradient():
    network = torch.nn.Sequential(torch.nn.Linear(4, 500), torch.nn.Tanh(), torch.nn.Linear(500, 1))
    rows, kept, gradients = torch.arange(28.0).view(7, 4).sin(), {None: [], 2: []}, {}
    for size, sizes in kept.items():

        def keep(tensor, sizes=sizes):
            sizes.append(tensor.numel())
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            loss = in_micro_batches(network, size, rows).var()
        gradients[size] = torch.autograd.grad(loss, network[0].weight)
    torch.testing.assert_close(gradients[2], gradients[None])
    assert max(kept[2]) < 500 <= max(kept[None])


def test_micro_batches_also_bound_a_frozen_backbones_passes(baselines, tmp_path, monkeypatch):
    features, sizes = Classifier.features, []

    def noting(self, input_ids, attention_mask):
        sizes.append(input_ids.numel())
        return features(self, input_ids, attention_mask)

    monkeypatch.setattr(Classifier, "features", noting)
    rows = write_table(tmp_path / "rows.csv", synthetic_rows(30, 0))
    settings = sets(backbone=write_tiny_model(tmp_path / "gpt2", WORDS, "gpt2"), task="abstracts")
    settings += sets(training__steps=1, training__micro_batch_size=2, model__max_length=8)
    baselines("train", "abjadmed-decoder", "--data", rows, "--out", tmp_path / "run", *settings)
    assert max(sizes) == 2 * 8


def test_lora_checkpoints_hold_only_what_learns_and_resume_to_the_same_bytes(
    baselines, meddec, tiny_tagger, tmp_path, monkeypatch
):
    backbone = write_tiny_model(tmp_path / "backbone", WORDS, "roberta")
    settings = sets(backbone=backbone, training__lora_rank=2, training__weights="bf16", training__steps=4)
    command = ["train", tiny_tagger, "--data", meddec, *settings, *sets(prediction__int8=False), "--out"]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    baselines(*command, whole)
    interrupt(monkeypatch, at=2)
    baselines(*command, broken, status=1)
    saved = load_file(broken / "checkpoints/checkpoint-2/model.safetensors")
    assert {name for name in saved if "lora_" not in name} == {
        "counts",
        "network.head.classifier.weight",
        "network.head.classifier.bias",
    }
    write_tiny_model(backbone, WORDS, "roberta", initializer_range=0.5)
    assert "the backbone's weights have changed" in baselines(*command, broken, status=1)
    write_tiny_model(backbone, WORDS, "roberta")
    # As a run in fp16 on a GPU would leave it.
    torch.save({"scale": 1024.0}, broken / "checkpoints/checkpoint-2/scaler.pt")
    free = sets(training__gradient_checkpointing=True, training__precision="bf16", tuning__outside_bias="[1]")
    assert "Resuming at step 2 of 4" in baselines(*command, broken, *free)
    for part in ("model/model.safetensors", "model/head.safetensors"):
        assert (broken / part).read_bytes() == (whole / part).read_bytes()


@pytest.mark.parametrize(
    ("recipe", "change", "resumes", "is_the_finished_run"),
    [
        ("medexact-paper", "training.gradient_checkpointing=true", True, True),
        ("medexact-paper", "prediction.batch_tokens=512", True, True),
        ("medexact-paper", "prediction.precision=fp32", True, True),
        ("medexact-paper", "prediction.precision=bf16", True, False),
        ("medexact-paper", "prediction.int8=true", True, False),
        ("medexact-paper", "tuning.outside_bias=[1]", True, False),
        ("medexact-paper", "prediction.min_length.6=4", False, False),
        ("medexact-paper", "tuning.checkpoint_views=1", False, False),
        ("medexact-paper", "training.lora_rank=8", False, False),
        ("abjadmed-paper", "tuning.thresholds=true", True, False),
        ("abjadmed-paper", "tuning.balanced=true", False, False),
        ("abjadmed-paper", "training.accumulation=4", False, False),
    ],
)
def test_a_setting_that_shapes_the_weights_or_picks_the_checkpoint_is_named(
    recipe, change, resumes, is_the_finished_run
):
    stored, asked = (
        load_recipe(recipe).model_dump(mode="json"),
        load_recipe(recipe, parse_overrides([change])),
    )
    for finished, accepted in ((False, resumes), (True, is_the_finished_run)):
        conflict = recipe_conflict(stored, asked, finished)
        assert [f"({change.partition('=')[0]} was " in one for one in conflict] == (
            [] if accepted else [True]
        )
