"""The general recipes, on tasks with metrics and columns of their own."""

import random

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from baselines.tables.linear.ngrams import Tfidf, count_ngrams
from baselines.tables.linear.svm import fit_svms
from baselines.tables.settings import Ngrams
from scorer import evaluate, load_gold
from tests.baselines.labels.helpers import predict, refusal, succeed, synthetic_rows, train, write_table

pytestmark = pytest.mark.usefixtures("no_plots")


def write_task(folder, keys):
    folder.mkdir(exist_ok=True)
    head = 'name = "own"\nkind = "labels"\nid_column = "tweet_id"\nlabels = { 0 = "no", 1 = "yes" }\n'
    (folder / "task.toml").write_text(head + keys)
    generator = random.Random(0)
    for number, split in enumerate(("train", "dev")):
        rows = []
        for row in range(number * 600, number * 600 + 600):
            # A rash means yes in 2 rows of 5: too seldom for accuracy, but all that F1 has to go on.
            sign = row % 4 == 0
            text = f"{'rash' if sign else 'fine'} {'.' * (row % 40)}{' ' * (row % 2)}"
            label = int(sign and generator.random() < 0.4)
            rows.append((10**18 + row, text, label, "old" if row % 3 else "young"))
        write_table(folder / f"{split}.csv", rows, ("tweet_id", "text", "label", "group_age"))
    return folder


@pytest.mark.parametrize(
    ("keys", "says_yes"),
    [
        ('metric = "micro_f1"', False),
        ("scored_labels = [1]", True),
        ("scored_labels = [1]\nworst_group_weight = 0.5", True),
    ],
)
def test_the_quick_recipe_is_tuned_on_the_tasks_own_score(keys, says_yes, tmp_path):
    data = write_task(tmp_path / "data", keys)
    values = {"refit": False, "data__split": "plain", "model__ngrams": "words", "model__shortest": 1}
    metrics = train("quick", data, tmp_path / "run", **values)
    rows = predict(tmp_path / "run", data / "dev.csv", tmp_path / "out.csv")
    assert any(row["Predicted"] == "1" for row in rows) == says_yes
    report = evaluate(load_gold(data / "dev.csv", task=data / "task.toml"), tmp_path / "out.csv")
    assert metrics["score"] == report.score


def test_validation_texts_that_are_trained_on_are_not_held_out(tmp_path):
    rows = [(f"{text} {row}", label) for row, (text, label) in enumerate(synthetic_rows(60, 0))]
    write_table(tmp_path / "train.csv", rows[:50])
    write_table(tmp_path / "val.csv", rows[47:])
    options = ["--task", "abstracts", "--data", tmp_path, "--out", tmp_path / "run"]
    assert "has their text too: 3 rows" in succeed("train", "quick", *options)


def test_a_general_recipe_asks_for_its_task(corpus, tmp_path):
    for recipe in ("quick", "labels-quick"):
        assert "--task task.toml" in refusal("train", recipe, "--data", corpus, "--out", tmp_path)


def test_the_features_are_scikit_learns():
    texts = [f"{text.title()} ألم {row}" for row, (text, _) in enumerate(synthetic_rows(40, 0))] + [""]
    settings = Ngrams(ngrams="characters", shortest=2, longest=4, min_rows=2)
    features, rows = Tfidf.fit(*count_ngrams(texts, settings), settings)
    stock = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=2, sublinear_tf=True).fit(texts)
    for ours, some in ((rows, texts), (features(["LIVER a"]), ["LIVER a"]), (features([""]), [""])):
        assert np.allclose(ours.toarray(), stock.transform(some).toarray(), atol=1e-6)


def test_the_machines_are_scikit_learns():
    generator = np.random.default_rng(0)
    rows = sparse.random(120, 40, density=0.2, format="csr", random_state=0)
    classes = generator.choice(3, 120, p=[0.7, 0.2, 0.1])
    stock = LinearSVC(C=0.6, class_weight="balanced").fit(rows, classes)
    positive = classes[:, None] == np.arange(3)
    weights, bias = fit_svms(rows, positive, 0.6 * np.where(positive, 40 / np.bincount(classes), 1), None, 0)
    assert np.allclose(rows @ weights + bias, stock.decision_function(rows), atol=0.01)
