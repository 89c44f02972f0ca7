import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from scorer import compare, evaluate
from scorer.kinds.labels.gold import LabelGold
from scorer.results.comparison import compare_counts
from scorer.stats.board import board_statistics
from scorer.stats.draws import Draws
from scorer.stats.intervals import uncertainty
from scorer.stats.max_t import Pairs
from scorer.stats.ranks import RankSets, p_value_text, rank_sets
from scorer.tasks.task_files import load_task


def label_gold(rows, weight=0.0, **options):
    task = replace(load_task("abstracts"), worst_group_weight=weight)
    return LabelGold(task, [*map(str, range(rows))], [1 + row % 5 for row in range(rows)], **options)


def systems_of(gold, skills, seed=0):
    random = np.random.default_rng(seed)
    return {
        f"s{place}": {
            row: label if random.random() < skill else label % 5 + 1 for row, label in enumerate(gold.labels)
        }
        for place, skill in enumerate(skills)
    }


def counted(gold, systems):
    return {name: evaluate(gold, answers).counts for name, answers in systems.items()}


def means(values, random, resamples=399):
    """Draws for systems whose score is the mean of their row."""
    patients = values.shape[1]
    weights = random.multinomial(patients, np.full(patients, 1 / patients), resamples).T
    resampled, distances = values @ weights / patients, np.linalg.norm(weights - 1, axis=0)
    draws = Draws(values.mean(axis=1), resampled, np.zeros_like(resampled), (), distances, patients)
    return draws.of(draws.best_first())


@pytest.mark.parametrize("seed", range(4))
def test_decisions_are_those_of_the_step_down_done_step_by_step(seed, monkeypatch):
    monkeypatch.setattr("scorer.stats.max_t._BATCH_CELLS", 3000)
    random = np.random.default_rng(seed)
    draws = means(random.normal(np.linspace(0, 2.5, 14)[:, None], 1, (14, 60)), random)
    claims = {}
    for a, b in itertools.permutations(range(14), 2):
        lead = draws.scores[a] - draws.scores[b]
        noise = draws.resampled[a] - draws.resampled[b] - lead
        error = np.sqrt(np.mean(noise**2))
        claims[a, b] = lead / np.sqrt(60 * error**2 + lead**2), noise / error / draws.distances
    steps = []
    while not steps or steps[-1]:
        largest = np.max([noise for _, noise in claims.values()], axis=0)
        steps.append([pair for pair, (lead, _) in claims.items() if 1 + (largest >= lead).sum() <= 20])
        claims = {pair: claim for pair, claim in claims.items() if pair not in steps[-1]}
    leads = rank_sets([*"abcdefghijklmn"], draws).leads
    assert steps[0] and sorted(itertools.chain(*steps)) == [*map(tuple, np.argwhere(leads))]
    pairs = Pairs(draws)
    assert ((pairs.leads > pairs.leads_needed()) == (pairs.p_values <= 0.05)).all()


def test_two_systems_get_the_p_value_of_the_paired_t_test():
    random = np.random.default_rng(1)
    values = random.normal([[0.6], [0]], 1, (2, 25))
    expected = stats.ttest_rel(*values).pvalue
    assert 0.005 < expected < 0.3
    assert Pairs(means(values, random, 20_000)).p_values[0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("patients", [8, 30])
def test_equal_systems_are_seldom_told_apart_even_on_few_patients(patients):
    random = np.random.default_rng(0)
    boards = (means(random.beta(8, 4, (10, patients)), random, 199) for _ in range(300))
    assert 0.005 < np.mean([(Pairs(draws).p_values <= 0.05).any() for draws in boards]) < 0.07


def test_ranges_tiers_and_p_values_tell_one_story():
    gold = label_gold(400)
    comparison = compare(gold, systems_of(gold, [0.95, 0.93, 0.7, 0.65, 0.6, 0.55, 0.2]))
    by_name = {system.name: system for system in comparison.systems}
    for system in comparison.systems:
        behind = sum(system.name in other.ahead_of for other in comparison.systems)
        assert (system.best_rank, system.worst_rank) == (1 + behind, 7 - len(system.ahead_of))
        assert system.best_rank <= system.rank <= system.worst_rank
    for lead in comparison.leads:
        first, second = by_name[lead.first], by_name[lead.second]
        assert lead.clearly_ahead == (lead.p_adjusted <= 0.05) == (second.name in first.ahead_of)
        assert lead.clearly_ahead == (lead.difference > lead.lead_needed)
        assert lead.clearly_ahead or first.tier == second.tier
    assert [system.tier for system in comparison.systems] == [1, 1, 2, 2, 2, 2, 3]
    assert "Holm" not in str(comparison) and "1–2" in str(comparison)


def test_a_p_value_never_rounds_across_the_level():
    assert [*map(p_value_text, [0.05, 50 / 1001, 0.0502, 1e-9])] == ["0.050", "0.050", "0.051", "0.001"]


@pytest.mark.parametrize(("rows", "clear"), [(1, False), (2, False), (5, False), (6, True), (50, True)])
def test_a_lead_with_no_variance_is_judged_by_the_sign_test(rows, clear):
    gold = label_gold(rows)
    comparison = compare(gold, systems_of(gold, [1, 0]))
    (lead,) = comparison.leads
    assert lead.clearly_ahead == clear and lead.p_adjusted == max(0.5 ** (rows - 1), 1 / 1001)
    assert any("fewer than 6 rows" in warning for warning in comparison.warnings) != clear
    json.dumps(comparison.to_dict(), allow_nan=False)


def test_identical_systems_share_their_places():
    gold = label_gold(100)
    (counts,) = counted(gold, systems_of(gold, [0.7])).values()
    ranks = board_statistics(gold, dict.fromkeys("abc", counts)).ranks
    assert [ranks.range(name) for name in ranks.names] == [(1, 3)] * 3
    assert ranks.names == ["a", "b", "c"] and ranks.p_value("c", "a") == 1


@pytest.mark.parametrize("weight", [0, 0.5])
def test_a_board_agrees_with_compare_and_evaluate_and_baselines_move_no_team(weight):
    few = np.arange(300) < 12
    gold = label_gold(300, weight, groups={"site": {"few": few, "rest": ~few}})
    teams = counted(gold, systems_of(gold, [0.9, 0.8, 0.75, 0.3]))
    baselines = {"base": counted(gold, systems_of(gold, [0.78], seed=1))["s0"]}
    rows = np.arange(300) % 3 > 0
    board = board_statistics(gold, teams, baselines, rows=rows)
    assert (board.ranks.p_values == board_statistics(gold, teams, rows=rows).ranks.p_values).all()
    for system in compare_counts(gold, teams, rows=rows).systems:
        assert board.ranks.range(system.name) == (system.best_rank, system.worst_rank)
    alone = uncertainty(gold, baselines["base"], rows)
    assert vars(board.intervals["base"]) == pytest.approx(vars(alone.interval))
    shuffled = uncertainty(gold, baselines["base"], rows, resamples=200).shuffled
    assert board.shuffled_worst_group["base"] == pytest.approx(shuffled.expected)


@pytest.mark.parametrize("teams", [0, 1, 5])
def test_rank_sets_of_any_size_survive_storage(teams):
    gold = label_gold(200)
    ranks = board_statistics(gold, counted(gold, systems_of(gold, np.linspace(0.3, 0.9, teams)))).ranks
    stored = RankSets.from_json(json.loads(json.dumps(ranks.to_json())))
    assert stored.names == ranks.names == [f"s{place}" for place in reversed(range(teams))]
    assert (stored.p_values == ranks.p_values).all()
    assert [stored.tier(name) for name in stored.names[:1]] == [1][:teams]
