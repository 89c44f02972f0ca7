from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import brier_score_loss, f1_score

from baselines.tables.blend import likeliest_weights
from baselines.tables.rules.one_label import OneLabelRule, abstaining, report_of
from baselines.tables.rules.thresholds import Judge, Thresholds
from baselines.tables.settings import Tuning
from scorer.kinds.table_task import TableTask
from tests.baselines.labels.helpers import held_out

TASK = TableTask("three", "labels", "Three", {1: "a", 5: "b", 9: "c"})
COUNTS = [900, 90, 10]


def tune(task, logits, classes, counts, settings):
    return OneLabelRule(task, settings).fit(held_out(logits, classes, counts)).final


def calibrated(rows, seed=0):
    """Logits, and classes drawn from their own softmax."""
    generator = np.random.default_rng(seed)
    logits = generator.normal(size=(rows, 3)) * 1.5 + np.log(COUNTS)
    return logits, (logits + generator.gumbel(size=logits.shape)).argmax(axis=1)


def test_temperature_undoes_overconfidence_and_changes_no_label():
    logits, classes = calibrated(5000)
    decision = tune(TASK, 3 * logits, classes, COUNTS, Tuning())
    assert decision.temperature == pytest.approx(3, rel=0.06)
    assert (decision.classes(logits) == logits.argmax(axis=1)).all()


def test_logit_adjustment_divides_by_the_prior():
    logits = np.log([[0.8, 0.15, 0.05]])
    raw = Thresholds.raw(COUNTS)
    # Over the square root of the prior: 0.84, 0.5, 0.5. Over the prior: 0.89, 1.67, 5.
    assert [replace(raw, tau=tau).classes(logits)[0] for tau in (0, 0.5, 1)] == [0, 0, 2]


@pytest.mark.parametrize("method", ["logit_adjustment", "thresholds"])
def test_tuning_raises_macro_f1_on_fresh_rows_of_a_long_tail(method):
    decision = tune(TASK, *calibrated(5000), COUNTS, Tuning(**{method: True}))
    logits, classes = calibrated(20000, seed=1)
    judge = Judge(TASK, classes)
    assert judge.score(decision.classes(logits)) > judge.score(logits.argmax(axis=1)) + 0.01


def test_a_uniform_threshold_changes_nothing():
    logits, _ = calibrated(200)
    assert (Thresholds(COUNTS, [0.7] * 3).classes(logits) == logits.argmax(axis=1)).all()


def test_a_label_without_training_rows_is_never_chosen():
    assert replace(Thresholds.raw([50, 50, 0]), tau=2).classes(np.array([[0.0, 1.0, 9.0]])) == [1]


def test_the_balanced_score_weighs_every_class_alike():
    logits, classes = calibrated(500)
    weights = 1 / np.bincount(classes)[classes]
    expected = f1_score(classes, logits.argmax(axis=1), average="macro", sample_weight=weights)
    assert Judge(TASK, classes, balanced=True).score(logits.argmax(axis=1)) == pytest.approx(expected)


def test_brier_score_and_abstention():
    logits, classes = calibrated(500)
    probabilities = softmax(logits, axis=1)
    report, figures = report_of(Judge(TASK, classes), Thresholds.raw(COUNTS).decide(logits))
    assert figures["brier"] == pytest.approx(brier_score_loss(classes, probabilities))
    kept = probabilities.max(axis=1) >= 0.7
    figures = abstaining(report, 0.7)
    assert figures["coverage"] == kept.mean() < 1
    assert figures["accuracy"] == pytest.approx((logits.argmax(axis=1) == classes)[kept].mean())
    assert abstaining(report, 1.0) == {"below": 1.0, "coverage": 0.0}


def test_a_blend_gives_noise_no_weight_whatever_the_members_prior():
    logits, classes = calibrated(5000)
    noise = np.random.default_rng(5).normal(size=logits.shape)
    weights = likeliest_weights(np.array([logits - np.log(COUNTS), noise]), classes, COUNTS)
    assert weights == pytest.approx([1, 0], abs=0.08)
