import shutil
import signal
import socket
import subprocess
import sys

import pytest

from baselines.runs.folder import Run
from baselines.tables.neural.jobs import FineTuning
from scorer import evaluate, load_gold
from tests.baselines.helpers import sets
from tests.baselines.labels.helpers import (
    predict,
    read_csv,
    refusal,
    succeed,
    synthetic_rows,
    train,
    write_table,
)

pytestmark = pytest.mark.usefixtures("no_plots")

# For a model that is tiny and not pretrained.
TINY = {"training__learning_rate": 0.01, "model__frozen_layers": 0, "model__layers": 0}


def scored(run, corpus, *options):
    table = corpus / "medical_tc_test.csv"
    predict(run, table, run / "out.csv", *options)
    return evaluate(load_gold(table, task="abstracts"), run / "out.csv").score


def test_a_tiny_model_learns_from_a_random_head(encoder, corpus, tmp_path):
    values = {"backbone": encoder, "task": "abstracts", "training__epochs": 8, "data__test": corpus}
    metrics = train("abjadmed-paper", corpus, tmp_path, **TINY, **values)
    assert scored(tmp_path, corpus) == metrics["test_score"] > 0.9
    assert scored(tmp_path, corpus, "--set=prediction.int8=true") > 0.9
    assert not [path for path in tmp_path.rglob("*") if path.suffix in (".bin", ".pt", ".pth", ".pkl")]


@pytest.mark.parametrize("recipe", ["labels-cpu", "abstracts-cpu", "abjadmed-cpu"])
def test_the_cpu_recipes_learn(recipe, encoder, corpus, tmp_path):
    train(recipe, corpus, tmp_path, backbone=encoder, task="abstracts", training__epochs=8, **TINY)
    assert scored(tmp_path, corpus) > 0.9


@pytest.mark.parametrize(
    ("recipe", "labels"), [("abstracts-paper", range(1, 6)), ("abjadmed-paper", range(82))]
)
def test_a_paper_recipe_needs_only_a_backbone_and_a_step_count(recipe, labels, encoder, corpus, tmp_path):
    train(recipe, corpus, tmp_path / "run", backbone=encoder, training__steps=2)
    odd = write_table(tmp_path / "odd.csv", enumerate(["", "heart", "liver " * 50_000]), ("Id", "text"))
    rows = predict(tmp_path / "run", odd, tmp_path / "out.csv", "--confidence")
    assert [row["Id"] for row in rows] == ["0", "1", "2"]
    assert all(int(row["Predicted"]) in labels and 0 < float(row["Confidence"]) <= 1 for row in rows)


def test_a_head_learns_on_a_decoder_that_stays_frozen(decoder, tmp_path):
    from safetensors.numpy import load_file

    # An untrained decoder's last state tells little but the last word.
    rows = [
        (f"{text} {['', 'tumour', 'liver'][label]}", label)
        for text, label in synthetic_rows(300, 0)
        if label < 3
    ]
    data = write_table(tmp_path / "rows.csv", rows)
    metrics = train(
        "abjadmed-decoder", data, tmp_path / "run", backbone=decoder, training__learning_rate=0.01
    )
    assert metrics["score"] > 0.9
    before, after = (
        load_file(folder / "model.safetensors") for folder in (decoder, tmp_path / "run/backbone")
    )
    assert all((before[name] == after[name]).all() for name in before)


def test_a_resumed_run_ends_as_an_unbroken_one(encoder, corpus, tmp_path, monkeypatch):
    values = {
        "backbone": encoder,
        "task": "abstracts",
        "training__epochs": 2,
        "training__validations": 1,
        **TINY,
    }
    train("abjadmed-cpu", corpus, tmp_path / "unbroken", **values)
    forward, calls = FineTuning.forward, iter(range(100))

    def interrupted(self, **inputs):
        if next(calls) == 3:
            signal.raise_signal(signal.SIGINT)
        return forward(self, **inputs)

    with monkeypatch.context() as patch:
        patch.setattr(FineTuning, "forward", interrupted)
        said = refusal(
            "train", "abjadmed-cpu", "--data", corpus, "--out", tmp_path / "broken", *sets(**values)
        )
    assert "Stopped at step 4" in said
    train("abjadmed-cpu", corpus, tmp_path / "broken", **values)
    for name in ("backbone/model.safetensors", "head.safetensors", "decision.json"):
        assert (tmp_path / "broken" / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"model__max_length": 513}, "at most 512 tokens"),
        ({"model__frozen_layers": 2}, "has 2 layers"),
        ({"model__layers": 3}, "has 2 layers"),
        ({"model__frozen": True}, "attention pooling is learnt"),
        ({"model__probe": 1}, "probe needs"),
        ({"model__poolling": ["mean"]}, "did you mean model.pooling"),
        ({"backbone": "./absent"}, "no such folder"),
        ({"data__test": "absent.csv"}, "cannot be read"),
    ],
)
def test_a_bad_setting_stops_before_anything_is_written(values, message, encoder, corpus, tmp_path):
    options = sets(**{"backbone": encoder, **values})
    assert message in refusal(
        "train", "abjadmed-paper", "--data", corpus, "--out", tmp_path / "run", *options
    )
    assert not (tmp_path / "run").exists()


def test_two_processes_write_one_run(encoder, corpus, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc_per_node=2",
        "--master_addr=127.0.0.1",
        f"--master_port={port}",
    ]
    options = sets(backbone=encoder, task="abstracts", training__epochs=16, training__batch_size=9, **TINY)
    command = [
        "-m",
        "baselines",
        "train",
        "abjadmed-cpu",
        "--data",
        corpus,
        "--out",
        tmp_path / "run",
        *options,
    ]
    done = subprocess.run([sys.executable, *launch, *command], capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Run saved to") == 1
    metrics = Run.open(tmp_path / "run").metrics
    assert (metrics["processes"], metrics["steps"]) == (2, 160)
    assert scored(tmp_path / "run", corpus) > 0.9


def test_weights_that_do_not_load_are_an_error(encoder, corpus, tmp_path):
    import torch

    weights = shutil.copytree(encoder, tmp_path / "wrapped") / "pytorch_model.bin"
    torch.save({f"module.{name}": value for name, value in torch.load(weights).items()}, weights)
    options = ["--data", corpus, "--out", tmp_path / "run", *sets(backbone=weights.parent)]
    assert "has others such as module." in refusal("train", "abstracts-paper", *options)
    assert not (tmp_path / "run").exists()


def trained_weights(backbone, corpus, out, **values):
    from safetensors.torch import load_file

    short = {"training__steps": 3, "training__learning_rate": 0.01, "model__padding": "batch"}
    train("abstracts-paper", corpus, out, backbone=backbone, **short, **values)
    return load_file(out / "backbone/model.safetensors")


def test_gradient_checkpointing_runs_layers_again_and_changes_no_weight(
    encoder, corpus, tmp_path, monkeypatch
):
    from transformers.models.bert.modeling_bert import BertIntermediate

    forward, calls = BertIntermediate.forward, []
    monkeypatch.setattr(
        BertIntermediate, "forward", lambda *given, **more: calls.append(1) or forward(*given, **more)
    )
    plain = trained_weights(encoder, corpus, tmp_path / "a", training__freeze_embeddings=True)
    once = len(calls)
    again = trained_weights(
        encoder,
        corpus,
        tmp_path / "b",
        training__freeze_embeddings=True,
        training__gradient_checkpointing=True,
    )
    assert len(calls) == 2 * once + 3 * 2
    assert all(plain[name].allclose(again[name]) for name in plain)


@pytest.mark.parametrize("checkpointing", [False, True])
def test_mixed_precision_on_a_cpu_computes_in_half_and_keeps_full_weights(
    checkpointing, encoder, corpus, tmp_path, monkeypatch
):
    import torch
    from transformers.models.bert.modeling_bert import BertIntermediate

    forward, types = BertIntermediate.forward, set()

    def watched(layer, states):
        types.add((layer.training, (result := forward(layer, states)).dtype))
        return result

    monkeypatch.setattr(BertIntermediate, "forward", watched)
    settings = {"training__gradient_checkpointing": checkpointing, "model__attention_dropout": 0.0}
    weights = trained_weights(encoder, corpus, tmp_path, training__cpu_precision="bf16", **settings)
    assert types == {(True, torch.bfloat16), (False, torch.float32)}
    assert {one.dtype for one in weights.values()} == {torch.float32}


@pytest.mark.parametrize("weights", ["fp32", "bf16"])
def test_lora_leaves_a_plain_model_with_changes_of_low_rank(weights, encoder, corpus, tmp_path):
    import torch

    before = torch.load(encoder / "pytorch_model.bin")
    after = trained_weights(encoder, corpus, tmp_path, training__lora_rank=2, training__weights=weights)
    assert after.keys() == before.keys()
    changed = {name for name in after if not after[name].equal(before[name].to(after[name].dtype))}
    assert changed and all(name.startswith("encoder.") and after[name].ndim == 2 for name in changed)
    name = "encoder.layer.0.output.dense.weight"
    assert after[name].dtype == {"fp32": torch.float32, "bf16": torch.bfloat16}[weights]
    assert torch.linalg.matrix_rank(after[name] - before[name], rtol=0.05) in (1, 2)
    assert scored(tmp_path, corpus, "--set=prediction.precision=bf16") > 0


def test_a_run_checks_int8_on_validation(encoder, corpus, tmp_path):
    options = sets(backbone=encoder, task="abstracts", prediction__int8="auto", folds=2, refit=True)
    said = succeed("train", "labels-cpu", "--data", corpus, "--out", tmp_path, *options)
    assert Run.open(tmp_path).recipe.prediction.int8 is ("predicts with it" in said)
    assert scored(tmp_path, corpus) > 0.5


def test_a_run_that_is_out_of_memory_fails_alone(encoder, corpus, tmp_path, monkeypatch):
    import torch

    forward = FineTuning.forward

    def greedy(self, **inputs):
        # No allocator can grant this, so nothing is really taken.
        torch.empty(2**60 if len(inputs["targets"]) > 8 else 0, dtype=torch.uint8)
        return forward(self, **inputs)

    monkeypatch.setattr(FineTuning, "forward", greedy)
    (tmp_path / "sweep.toml").write_text('recipes = ["abstracts-paper"]\ngrid.training.batch_size = [64, 4]')
    options = ["--data", corpus, "--out", tmp_path, *sets(backbone=encoder, training__steps=1)]
    assert "training.micro_batch_size" in refusal("sweep", tmp_path / "sweep.toml", *options)
    assert [row["seeds"] for row in read_csv(tmp_path / "results.csv")] == ["0", "1"]
