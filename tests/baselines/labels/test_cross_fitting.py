"""Tuning is judged on rows that it was not fitted on."""

from dataclasses import replace

import numpy as np
import pytest

from baselines.tables.rules.one_label import OneLabelRule
from baselines.tables.rules.rule import cross_fitted
from baselines.tables.rules.several_labels import MultilabelRule
from baselines.tables.settings import CutTuning, Tuning
from scorer.kinds.table_task import MultilabelTask, TableTask
from tests.baselines.labels.helpers import held_out

LABELS = {label: f"label {'abcdefgh'[label]}" for label in range(8)}
TASK = TableTask("eight", "labels", "Eight", LABELS)
SETS = MultilabelTask("eight", "multilabel", "Eight", LABELS, metric="macro_f1")
EVEN = [100] * 8


def drawn(rows, seed, prior=EVEN):
    generator = np.random.default_rng(seed)
    logits = 1.5 * generator.normal(size=(rows, 8)) + np.log(prior)
    return logits, (logits + generator.gumbel(size=logits.shape)).argmax(axis=1)


def test_thresholds_that_only_fit_noise_are_dropped_and_never_flatter():
    rule = OneLabelRule(TASK, Tuning(thresholds=True))
    forced = OneLabelRule(TASK, Tuning(thresholds=True, keep_all=True))
    in_sample, printed = [], []
    for seed in range(4):
        held = held_out(*drawn(150, seed), EVEN)
        judge, tuned = rule.judge(held), forced.fit(held)
        raw = judge.score(held.logits.argmax(axis=1))
        assert rule.fit(held).dropped == ("thresholds",)
        in_sample.append(judge.score(tuned.final.classes(held.logits)) - raw)
        printed.append(judge.score(cross_fitted(tuned, held.logits).classes) - raw)
    assert np.mean(printed) < 0.005 < 0.03 < np.mean(in_sample)


def test_thresholds_that_undo_a_models_bias_are_kept():
    logits, classes = drawn(600, 0)
    biased = logits + np.repeat([2.0, 0.0], 4)
    assert OneLabelRule(TASK, Tuning(thresholds=True)).fit(held_out(biased, classes, EVEN)).kept == (
        "thresholds",
    )


@pytest.mark.parametrize(("metric", "kept"), [("macro_f1", ()), ("accuracy", ("logit_adjustment",))])
def test_under_macro_f1_no_gain_may_rest_on_the_mix_of_classes(metric, kept):
    """The model weighs the classes alike, so leaning to the frequent ones gains only on rows as skewed."""
    counts = [900, 600, 300, 30, 30, 30, 30, 30]
    logits, classes = drawn(4000, 0, counts)
    held, task = held_out(logits - np.log(counts), classes, counts), replace(TASK, metric=metric)
    settings = {"logit_adjustment": True, "lowest_tau": -1}
    assert OneLabelRule(task, Tuning(**settings, keep_all=True)).fit(held).final.tau < 0
    assert OneLabelRule(task, Tuning(**settings)).fit(held).kept == kept


def test_a_patients_rows_are_in_one_part_and_one_patient_tunes_nothing():
    logits, classes = drawn(60, 0)
    rule, patients = OneLabelRule(TASK, Tuning(thresholds=True, keep_all=True)), np.arange(60) % 7
    parts = rule.fit(held_out(logits, classes, EVEN, patients)).parts
    assert sorted(patient for part in parts for patient in set(patients[part])) == list(range(7))
    alone = rule.fit(held_out(logits, classes, EVEN, patients * 0))
    assert (cross_fitted(alone, logits).classes == logits.argmax(axis=1)).all()


@pytest.mark.parametrize("several", [False, True])
def test_no_rows_label_moves_its_own_answer(several):
    logits, classes = drawn(100, 0)
    if several:
        rule, classes = (
            MultilabelRule(SETS, CutTuning(threshold_rows=1, keep_all=True)),
            np.eye(8, dtype=bool)[classes],
        )
    else:
        rule = OneLabelRule(TASK, Tuning(logit_adjustment=True, thresholds=True, keep_all=True))
    counts = np.arange(8) * 20 + 20
    tuned = rule.fit(held_out(logits, classes, counts))
    first = tuned.parts[0]
    classes[first] = classes[first][::-1]
    again = rule.fit(held_out(logits, classes, counts))
    before, after = (cross_fitted(each, logits).chances for each in (tuned, again))
    assert (before[first] == after[first]).all() and (before[~first] != after[~first]).any()


def test_rows_without_a_label_get_none_although_the_raw_cut_is_too_high():
    generator = np.random.default_rng(0)
    classes = generator.random((600, 8)) < 0.08
    logits = 2.0 * classes - 3 + 0.3 * generator.normal(size=classes.shape)
    cuts = MultilabelRule(SETS, CutTuning()).fit(held_out(logits, classes, EVEN)).final
    assert (cuts.classes(logits) == classes).all(axis=1).mean() > 0.95
