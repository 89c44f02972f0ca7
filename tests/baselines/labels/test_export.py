import random
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from scipy.special import softmax

import baselines
from baselines.runs.folder import Run
from baselines.tables.neural.tokenizer import cleaning_normalizer, cleaning_tokenizer
from baselines.tables.settings import Data
from baselines.tables.system import TableSystem
from baselines.tables.text import clean
from tests.baselines.labels.helpers import WORDS, refusal, succeed, synthetic_rows, train, write_table
from tests.baselines.tiny import write_tiny_model

pytestmark = pytest.mark.usefixtures("no_plots")
PIECES = [
    *" \n\r\t\x0b\x0c\x1c\x1f\x85\xa0\u2028\u200b\u3000",
    "  ",
    "---",
    "=-",
    "\u2014",
    "liver",
    "e\u0301",
]
PIECES += [
    *"\u0623\u0649\u0629\u0640\u064e\u0663\ufefb\ufe70\ufb01",
    "\u0627\u0654",
    "|||EMAIL_ADDRESS|||",
    "</s>",
]
TEXTS = [text for text, _ in synthetic_rows(10, 3)] + ["liver " * 900]


def untidy_texts(count):
    generator = random.Random(0)
    return ["".join(generator.choices(PIECES, k=generator.randint(0, 12))) for _ in range(count)]


@pytest.fixture(autouse=True)
def own_code_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))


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
def test_the_pipeline_gives_the_runs_tuned_labels(recipe, backbone, own_code, corpus, tmp_path, request):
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
    system = TableSystem.of(Run.open(tmp_path / "run"))
    adjusted = softmax(system.decision().adjusted_logits(system.logits(TEXTS)), axis=1)
    assert [one["score"] for one in answers] == pytest.approx(adjusted.max(axis=1), abs=1e-3)
    assert "already exists" in refusal("export", tmp_path / "run", "--output", tmp_path / "model")


def test_a_run_that_cannot_be_a_pipeline_says_why_and_writes_nothing(quick_run, corpus, tmp_path):
    assert "is no transformer" in refusal("export", quick_run, "--output", tmp_path / "model")
    train("abstracts-quick", corpus, tmp_path / "folds", folds=2)
    assert "refit=true" in refusal("export", tmp_path / "folds", "--output", tmp_path / "model")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("drop_rules", [False, True])
@pytest.mark.parametrize("arabic", [False, True])
def test_the_exported_tokenizer_cleans_as_the_kit_does(drop_rules, arabic, tmp_path):
    settings, texts = Data(drop_rules=drop_rules, normalise_arabic=arabic), untidy_texts(3000)
    cleaned = [clean(text, settings) for text in texts]
    assert [*map(cleaning_normalizer(settings).normalize_str, texts)] == cleaned
    own = transformers.AutoTokenizer.from_pretrained(write_tiny_model(tmp_path, WORDS, "modernbert"))
    cleaning_tokenizer(own, settings).save_pretrained(tmp_path)
    exported = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert exported(texts)["input_ids"] == own(cleaned)["input_ids"]


@pytest.mark.parametrize(
    ("family", "settings", "own_code"),
    [
        ("roberta", {"data__normalise_arabic": True, "data__drop_rules": True}, False),
        ("modernbert", {"folds": 2, "refit": True}, True),
        ("gpt2", {"model__pooling": '["last"]', "training__lora_rank": 2, "training__weights": "bf16"}, True),
    ],
)
def test_the_pipeline_reads_untidy_texts_as_the_run_does(family, settings, own_code, corpus, tmp_path):
    backbone = write_tiny_model(tmp_path / "backbone", TEXTS, family, initializer_range=0.3)
    values = {"training__steps": 2, "model__max_length": 32, "tuning__temperature": False, **settings}
    train("abstracts-paper", corpus, tmp_path / "run", backbone=backbone, **values)
    succeed("export", tmp_path / "run", "--output", tmp_path / "model")
    pipeline = transformers.pipeline(
        "text-classification", str(tmp_path / "model"), truncation=True, trust_remote_code=own_code
    )
    assert pipeline.model.dtype == (torch.bfloat16 if family == "gpt2" else torch.float32)
    system, texts = TableSystem.of(Run.open(tmp_path / "run")), ["", *untidy_texts(20)]
    models = list(system.load_models())
    for text, answer in zip(texts, pipeline(texts), strict=True):
        ((_, logits),) = system.pieces([text], models)
        scores = softmax(system.decision().adjusted_logits(logits))[0]
        assert answer["label"] == system.run.task.labels[scores.argmax() + 1]
        assert answer["score"] == pytest.approx(scores.max(), abs=1e-4)


def test_an_export_that_answers_otherwise_is_refused(tmp_path, monkeypatch):
    rows = list(synthetic_rows(200, 0))
    data = write_table(tmp_path / "rows.csv", [(text.replace(" ", "\n\n"), label) for text, label in rows])
    backbone = write_tiny_model(tmp_path / "backbone", [text for text, _ in rows], "modernbert")
    test = write_table(tmp_path / "test.csv", rows[:5])
    train("abstracts-cpu", data, tmp_path / "run", backbone=backbone, training__steps=1, data__test=test)
    test.unlink()
    command = ["export", tmp_path / "run", "--output", tmp_path / "out/model"]
    with monkeypatch.context() as patch:
        patch.setattr("baselines.tables.neural.exporting.cleaning_tokenizer", lambda own, settings: own)
        said = refusal(*command)
    assert "of 20 held-out texts otherwise than `predict` does" in said
    assert not any(word in said for word in ("liver", "heart", "study"))
    assert list((tmp_path / "out").iterdir()) == []
    moved = data.rename(tmp_path / "moved.csv")
    assert "name its training data with --data" in refusal(*command)
    other = write_table(tmp_path / "other.csv", [(f"{text} too", label) for text, label in rows])
    assert "has none of the texts" in refusal(*command, "--data", other)
    assert "answers 20 held-out texts as `predict` does" in succeed(*command, "--data", moved)


def test_a_multilabel_export_gives_the_likeliest_label_where_the_run_does(tmp_path):
    released = Path(__file__).with_name("released")
    run = Run.open(shutil.copytree(released / "neural-sets-2", tmp_path / "run"))
    decision = run.read_json("decision.json")
    run.write_json("decision.json", decision | {"at_least_one": True, "cuts": [20.0] * len(decision["cuts"])})
    TableSystem.of(run).export(tmp_path / "model")
    pipeline = transformers.pipeline("text-classification", str(tmp_path / "model"), trust_remote_code=True)
    chosen = [[one["label"] for one in row if one["score"] > 0.5] for row in pipeline(TEXTS[:10], top_k=None)]
    expected = baselines.load(run.folder).predict(TEXTS[:10])
    assert chosen == [[run.task.labels[label]] for (label,) in expected]
