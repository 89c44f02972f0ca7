import signal
import subprocess
import sys

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, BertConfig, ModernBertConfig

from baselines.neural import engine
from baselines.neural.backbone import load_backbone
from baselines.neural.cpu_bfloat16 import fast_step
from baselines.neural.engine import fit
from baselines.neural.job import Job
from baselines.recipes.settings import Recipe, Training
from baselines.runs.folder import Run
from baselines.spans.training import TaggerJob
from scorer import InputError
from scorer.tasks.task_files import load_task
from tests.baselines.helpers import notes_of, read_json, score_of, sets
from tests.baselines.tiny import write_tiny_encoder


class Line(Job):
    """One weight, whose loss always has a gradient of 1, with validation scores set in advance."""

    def __init__(self, scores, encoder=None):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))
        self.body = encoder or torch.nn.Identity()
        self.scores, self.validated, self.slope = iter(scores), [], 1.0

    @property
    def encoder(self):
        return self.body

    def batches(self, size, rng):
        return [0] * 4

    def collate(self, batch):
        return {"slope": torch.tensor(self.slope)}

    def forward(self, slope):
        return slope * self.weight

    def validate(self):
        self.validated.append(self.weight.item())
        return next(self.scores)


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path, "line", Recipe(system="tagger", task="medexact"), load_task("medexact"))


def test_the_best_checkpoint_is_kept_and_not_the_last(run):
    job = Line([0.2, 0.9, 0.4, 0.3])
    figures = fit(job, Training(epochs=4), run)
    assert (figures["steps"], figures["best_step"]) == (16, 8)
    assert job.weight.item() == job.validated[1] != job.validated[3]


def test_accumulation_averages_the_gradients(run):
    fit(Line([0]), Training(steps=1, accumulation=4), run)
    assert read_json(run.checkpoints / "checkpoint-1/trainer_state.json")["log_history"][0]["grad_norm"] == 1


def test_a_loss_that_is_not_finite_stops_training(run):
    job = Line([])
    job.slope = float("nan")
    with pytest.raises(InputError, match="not finite at step 1"):
        fit(job, Training(), run)


@pytest.mark.parametrize("family", [BertConfig, ModernBertConfig])
def test_a_backbone_keeps_its_lowest_layers_and_saves_as_it_is(family, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(write_tiny_encoder(tmp_path / "words", []))
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "pad_token_id": 0}
    whole = AutoModel.from_config(family(num_hidden_layers=4, **sizes))
    for part in (whole, tokenizer):
        part.save_pretrained(tmp_path / "whole")
    load_backbone(str(tmp_path / "whole"), 0, layers=2)[0].save_pretrained(tmp_path / "cut")
    kept, weights = AutoModel.from_pretrained(tmp_path / "cut").state_dict(), whole.state_dict()
    assert kept.keys() == {name for name in weights if not {"2", "3"} & {*name.split(".")}}
    assert all(kept[name].equal(weights[name]) for name in kept)


def test_each_layer_learns_more_slowly_than_the_one_above(tmp_path):
    encoder, _ = load_backbone(str(write_tiny_encoder(tmp_path, [], layers=2)), 0)
    job = Line([], encoder)
    groups = job.parameter_groups(Training(learning_rate=1, layer_decay=0.5, head_learning_rate=3))
    settings = {one: (group["lr"], group["weight_decay"]) for group in groups for one in group["params"]}
    bottom, top = (layer.output.dense for layer in encoder.encoder.layer)
    chosen = job.weight, top.weight, top.bias, bottom.weight, encoder.embeddings.word_embeddings.weight
    assert [settings[one] for one in chosen] == [(3, 0), (1, 0.01), (1, 0), (0.5, 0.01), (0.25, 0.01)]


def test_ctrl_c_and_resume_give_the_weights_of_an_unbroken_run(
    baselines, meddec, tiny_tagger, tmp_path, monkeypatch
):
    settings = sets(training__accumulation=2, loss__r_drop=0.5, loss__group_dro="demographics")
    command = ["train", tiny_tagger, "--data", meddec, *settings, "--out"]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    baselines(*command, whole)
    forward, calls = TaggerJob.forward, []

    def interrupted(self, **inputs):
        calls.append(1)
        # Before the first validation, at one, and after it.
        if len(calls) in (3, 8, 13):
            signal.raise_signal(signal.SIGINT)
        return forward(self, **inputs)

    monkeypatch.setattr(TaggerJob, "forward", interrupted)
    for step in (2, 4, 7):
        assert f"Stopped at step {step} of 12" in baselines(*command, broken, status=1)
    options = [*notes_of(meddec, "val"), "--output", tmp_path / "val.json"]
    assert "has not finished" in baselines("predict", broken, *options, status=1)
    assert "differs in its recipe" in baselines(*command, broken, *sets(seed=1), status=1)
    # As a kill in the middle of a save would leave it.
    (broken / "checkpoints/checkpoint-8").mkdir()
    (broken / "checkpoints/checkpoint-8/trainer_state.json").write_text('{"glo')
    assert "Resuming at step 7 of 12" in baselines(*command, broken)
    assert len(calls) == 24
    for part in ("model/model.safetensors", "model/head.safetensors", "curves.json"):
        assert (broken / part).read_bytes() == (whole / part).read_bytes()


def test_a_kill_between_validations_loses_only_the_steps_since_the_last_timed_checkpoint(
    baselines, meddec, tiny_tagger, tmp_path, monkeypatch
):
    command = ["train", tiny_tagger, "--data", meddec, *sets(training__cpu_precision="bf16"), "--out"]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    baselines(*command, whole)
    forward, calls = TaggerJob.forward, []

    def killed(self, **inputs):
        calls.append(1)
        if len(calls) in (3, 9):
            raise SystemExit(9)
        return forward(self, **inputs)

    monkeypatch.setattr(TaggerJob, "forward", killed)
    monkeypatch.setattr(engine, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    baselines(*command, broken, status=9)
    # As a kill in the middle of a save would leave it.
    (broken / "checkpoints/checkpoint-11").mkdir()
    assert "Resuming at step 2 of 12" in baselines(*command, broken, status=9)
    assert "Resuming at step 7 of 12" in baselines(*command, broken)
    for part in ("model/model.safetensors", "model/head.safetensors", "curves.json"):
        assert (broken / part).read_bytes() == (whole / part).read_bytes()


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_the_fast_step_drops_values_independently_at_the_rate(rate):
    torch.manual_seed(0)
    with fast_step():
        dropped = (torch.nn.functional.dropout(torch.ones(400_001), rate)[1:] == 0).view(-1, 4).double()
    assert dropped.mean(dim=0).tolist() == pytest.approx([rate] * 4, abs=0.005)
    assert torch.corrcoef(dropped.T).triu(1).abs().max() < 0.015


def test_two_processes_write_one_run(baselines, meddec, tiny_tagger, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    command = ["-m", "baselines", "train", tiny_tagger, "--data", meddec, "--out", tmp_path / "run"]
    arguments = [*launcher, "--nproc-per-node", "2", *command, *sets(training__steps=200)]
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Run saved") == 1
    metrics = read_json(tmp_path / "run/metrics.json")
    scores = dict(read_json(tmp_path / "run/curves.json")["eval_score"])
    assert (metrics["processes"], metrics["best_step"]) == (2, max(scores, key=scores.get))
    baselines("predict", tmp_path / "run", *notes_of(meddec, "val"), "--output", tmp_path / "val.json")
    assert score_of(meddec, "val", tmp_path / "val.json") == metrics["score"] > 0.2
