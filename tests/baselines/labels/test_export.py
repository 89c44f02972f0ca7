import numpy as np
import pytest
import transformers

import baselines
from baselines.runs.folder import Run
from baselines.tables.system import TableSystem
from tests.baselines.labels.helpers import WORDS, refusal, succeed, synthetic_rows, train

pytestmark = pytest.mark.usefixtures("no_plots")
TEXTS = [text for text, _ in synthetic_rows(10, 3)] + ["liver " * 900]


@pytest.fixture
def distilled(encoder, tmp_path):
    """DistilBERT's stock head has a ReLU where BERT's has a tanh."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    sizes = {"dim": 16, "hidden_dim": 32, "n_layers": 1, "n_heads": 2}
    config = transformers.DistilBertConfig(vocab_size=len(tokenizer) + len(WORDS), **sizes)
    transformers.DistilBertModel(config).save_pretrained(tmp_path / "distilled")
    tokenizer.save_pretrained(tmp_path / "distilled")
    return tmp_path / "distilled"


@pytest.mark.parametrize(
    ("recipe", "backbone", "own_code"),
    [
        ("abstracts-paper", "encoder", False),
        ("abstracts-paper", "distilled", False),
        ("abjadmed-paper", "encoder", True),
    ],
)
def test_the_pipeline_gives_the_runs_tuned_labels(
    recipe, backbone, own_code, corpus, tmp_path, request, monkeypatch
):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    values = {"training__steps": 12, "training__learning_rate": 0.01, "model__max_length": 16}
    values |= {"backbone": request.getfixturevalue(backbone), "task": "abstracts"}
    train(recipe, corpus, tmp_path / "run", tuning__thresholds=True, **values)
    said = succeed("export", tmp_path / "run", "--output", tmp_path / "model")
    assert ("trust_remote_code" in said) == own_code
    pipeline = transformers.pipeline(
        "text-classification", str(tmp_path / "model"), truncation=True, trust_remote_code=own_code
    )
    predictor, answers = baselines.load(tmp_path / "run"), pipeline(TEXTS)
    assert [one["label"] for one in answers] == [predictor.labels[one] for one in predictor.predict(TEXTS)]
    adjusted = np.array([[*row.values()] for row in predictor.predict(TEXTS, probabilities=True)])
    adjusted /= TableSystem.of(Run.open(tmp_path / "run")).decision().thresholds
    assert [one["score"] for one in answers] == pytest.approx(adjusted.max(1) / adjusted.sum(1), abs=1e-3)
    assert "already exists" in refusal("export", tmp_path / "run", "--output", tmp_path / "model")


def test_a_run_that_cannot_be_a_pipeline_says_why_and_writes_nothing(quick_run, corpus, tmp_path):
    assert "is no transformer" in refusal("export", quick_run, "--output", tmp_path / "model")
    train("abstracts-quick", corpus, tmp_path / "folds", folds=2)
    assert "refit=true" in refusal("export", tmp_path / "folds", "--output", tmp_path / "model")
    assert not (tmp_path / "model").exists()
