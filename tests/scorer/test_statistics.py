import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.scorer_simulation import label_population, simulate, span_population
from scorer import compare, evaluate
from scorer.core.counts import Columns, Counts, entries_of
from scorer.kinds.labels.gold import LabelGold
from scorer.stats.holm import holm
from scorer.stats.intervals import uncertainty
from scorer.stats.mann_whitney import mann_whitney
from scorer.stats.resampling import Resampler, bootstrap_interval, small_sample_factor
from scorer.stats.totals import weighted_totals
from scorer.tasks.task_files import load_task

TASK = load_task("abstracts")


def label_gold(rows, **options):
    return LabelGold(TASK, [*map(str, range(rows))], [1 + row % 5 for row in range(rows)], **options)


def answers(gold, right):
    return {row: label if right(row) else label % 5 + 1 for row, label in enumerate(gold.labels)}


def test_final_score_intervals_cover_and_the_test_holds_its_level():
    population = span_population(np.random.default_rng(0), grouped=True, notes=800)
    shares = simulate(population, size=30, trials=100, resamples=99, seed=1)
    assert shares["score"] >= 0.93 and min(shares["subgroup"], shares["difference"]) >= 0.88
    assert shares["false alarm"] <= 0.1


def test_macro_f1_intervals_cover_without_being_wide():
    population = label_population(np.random.default_rng(0), "abstracts", rows=20_000)
    shares = simulate(population, size=300, trials=200, resamples=199, seed=1)
    assert 0.9 <= shares["score"] <= 0.99
    assert 0.9 <= shares["difference"] <= 0.99
    assert 0.01 <= shares["false alarm"] <= 0.09


def test_a_resample_scores_as_the_rows_it_drew():
    member = np.arange(12) < 2
    gold = label_gold(12, groups={"g": {"few": member, "rest": ~member}})
    predictions = answers(gold, lambda row: row % 3)
    resampler = Resampler(gold, None, 30, seed=0)
    weights = next(resampler.bootstrap_weights())
    scores = resampler.view_scores(resampler.totals(evaluate(gold, predictions).counts, weights))
    assert 0 < resampler.present(weights)[1].sum() < 30
    for draw, times in enumerate(weights.T.astype(int)):
        rows = np.repeat(np.arange(12), times)
        drawn = LabelGold(TASK, gold.ids, [gold.labels[row] for row in rows])
        assert scores[0, draw] == pytest.approx(
            evaluate(drawn, dict(enumerate(map(predictions.get, rows)))).score
        )


def test_rows_of_one_patient_are_resampled_together():
    def width(patients):
        gold = label_gold(400, patients=patients)
        interval = uncertainty(gold, evaluate(gold, answers(gold, lambda row: row < 200)).counts).interval
        return interval.high - interval.low

    assert width([str(row // 20) for row in range(400)]) > 3.5 * width(None)


def test_the_shuffled_reference_tells_a_real_gap_from_a_small_group():
    member = np.arange(200) < 20
    gold = label_gold(200, groups={"g": {"few": member, "rest": ~member}})
    real, chance = (
        uncertainty(gold, evaluate(gold, answers(gold, right)).counts)
        for right in (lambda row: row >= 20 and row % 4, lambda row: row % 4)
    )
    assert real.shuffled.p_value < 0.01 < 0.3 < chance.shuffled.p_value
    assert chance.shuffled.expected < chance.score
    assert [group.items for group in real.groups] == [20, 180]


def test_the_p_value_approaches_the_exact_permutation_test():
    gold = label_gold(8)
    first, second = answers(gold, lambda row: row > 0), answers(gold, lambda row: row < 3)
    gaps = []
    for swaps in itertools.product((0, 1), repeat=8):
        sides = [
            {row: (first, second)[swap ^ side][row] for row, swap in enumerate(swaps)} for side in (0, 1)
        ]
        gaps.append(abs(evaluate(gold, sides[0]).score - evaluate(gold, sides[1]).score))
    (difference,) = compare(gold, {"first": first, "second": second}, resamples=20_000).differences
    assert difference.difference == pytest.approx(gaps[0])
    assert difference.p_value == pytest.approx(np.mean(np.array(gaps) >= gaps[0] - 1e-12), abs=0.015)


def test_ranks_ties_and_the_seed():
    gold = label_gold(300)
    good = answers(gold, lambda row: row % 7)
    systems = {"poor": answers(gold, lambda row: row % 2), "good": good, "copy": good}
    comparison = compare(gold, systems, seed=3)
    ranks = [(x.name, x.rank, x.best_rank, x.worst_rank) for x in comparison.systems]
    assert ranks == [("good", 1, 1, 2), ("copy", 1, 1, 2), ("poor", 3, 3, 3)]
    assert [x.p_holm for x in comparison.differences] == [1.0, 3 / 1001, 3 / 1001]
    assert compare(gold, systems, seed=3) == comparison != compare(gold, systems, seed=4)
    assert "use at least 60 resamples" in compare(gold, systems, resamples=50).warnings[0]


def test_names_stay_text_in_every_format():
    gold = label_gold(10)
    comparison = compare(
        gold, {"a&b_%|[red]": answers(gold, bool), "\\input{x}": answers(gold, lambda row: row % 2)}
    )
    assert "a&b_%|[red]" in comparison.render("table")
    assert r"| a\&b\_%\|\[red\] | 1 |" in comparison.render("markdown")
    assert r"a\&b\_\%\textbar{}{[}red{]} & \textbackslash{}input\{x\} &" in comparison.render("latex")
    assert json.loads(comparison.render("json"))["systems"][0]["name"] == "a&b_%|[red]"


def test_holm_by_hand():
    assert holm(np.array([0.01, 0.04, 0.03, 0.6])).tolist() == pytest.approx([0.04, 0.09, 0.09, 0.6])


@pytest.mark.parametrize("patients", [2, 3, 4, 10, 500])
def test_the_small_sample_factor_follows_students_t(patients):
    expected = stats.t.ppf(0.975, patients - 1) / stats.norm.ppf(0.975) * (patients / (patients - 1)) ** 0.5
    assert small_sample_factor(patients) == pytest.approx(expected, rel=0.01)


@given(*[st.lists(st.integers(0, 6), min_size=1, max_size=20)] * 2)
def test_mann_whitney_agrees_with_scipy(first, second):
    expected = stats.mannwhitneyu(first, second, method="asymptotic")
    test = mann_whitney(first, second)
    assert test.p_value == pytest.approx(np.nan_to_num(expected.pvalue, nan=1))
    assert test.effect == pytest.approx(2 * expected.statistic / (len(first) * len(second)) - 1)


def test_counts_survive_storage():
    matrix = np.array([[0, 0.25], [3, 1.0]])
    counts = Counts.from_entries(*entries_of(matrix), Columns({"pair": 2}))
    assert Counts.from_bytes(counts.to_bytes(), counts.columns).total(np.array([False, True])).tolist() == [
        3,
        1,
    ]


@pytest.mark.parametrize("filled", [0, 0.01, 0.5])
@pytest.mark.parametrize("step", [1, 0.1])
def test_weighted_totals_are_the_matrix_product(filled, step):
    random = np.random.default_rng(0)
    matrix = step * random.integers(1, 9, (900, 300)) * (random.random((900, 300)) < filled)
    matrix[:, 7] = step * bool(filled)
    weights, rows = random.integers(5, size=(900, 400), dtype=np.uint8), random.random(900) < 0.8
    counts = Counts.from_entries(*entries_of(matrix), Columns({"all": 300}))
    np.testing.assert_allclose(weighted_totals(counts, weights, rows), weights[rows].T @ matrix[rows], 1e-12)


def test_a_few_perfect_answers_are_not_certainty():
    # Clopper-Pearson for two successes of two.
    assert bootstrap_interval(1.0, np.ones(100), patients=2).low == pytest.approx(0.1581, abs=1e-4)
    assert bootstrap_interval(1.0, np.ones(100), patients=4, lowest=-1).low < 0
