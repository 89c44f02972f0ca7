"""Every expected value is worked out from probabilities, without torch."""

from math import exp, log

import pytest
import torch

from baselines.neural.losses import find_loss
from baselines.recipes.settings import Loss
from baselines.spans.objective import GroupDRO, r_drop, soft_f1
from scorer import InputError

LOGITS = torch.tensor([[0.7, 0.2, 0.1], [0.25, 0.25, 0.5]]).log() + 3
TARGETS, COUNTS = torch.tensor([0, 2]), torch.tensor([6, 3, 1])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [-log(0.7), -log(0.5)]),
        (
            {"smoothing": 0.1},
            [-0.9 * log(0.7) - 0.1 * log(0.7 * 0.2 * 0.1) / 3, -0.9 * log(0.5) - 0.1 * log(0.5 / 16) / 3],
        ),
        ({"name": "weighted"}, [-10 / 18 * log(0.7), -10 / 3 * log(0.5)]),
        ({"name": "focal"}, [-0.09 * log(0.7), -0.25 * log(0.5)]),
    ],
)
def test_shared_losses(settings, expected):
    loss = Loss(**settings)
    assert find_loss(loss, 3)(LOGITS, TARGETS, COUNTS, loss).tolist() == pytest.approx(expected, rel=1e-5)


def test_focal_loss_has_a_gradient_for_a_certain_answer():
    logits, loss = torch.tensor([[200.0, 0, 0]], requires_grad=True), Loss(name="focal", gamma=0.5)
    find_loss(loss, 3)(logits, TARGETS[:1], COUNTS, loss).sum().backward()
    assert logits.grad.isfinite().all()


def test_soft_f1_joins_begin_and_inside_and_averages_over_categories():
    logits = torch.tensor(
        [[0.1, 0.5, 0.2, 0.1, 0.1], [0.4, 0.1, 0.1, 0.1, 0.3], [0.6, 0.1, 0.1, 0.1, 0.1]]
    ).log()
    # The tokens are I of the first category, B of the second, and O.
    outcomes = [(0.7, 0.2 + 0.2, 0.3), (0.4, 0.2 + 0.2, 0.6)]
    expected = 1 - sum(2 * tp / (2 * tp + fp + fn) for tp, fp, fn in outcomes) / 2
    assert soft_f1(logits, torch.tensor([2, 3, 0])).item() == pytest.approx(expected, rel=1e-5)


def test_r_drop_is_half_of_both_divergences_for_each_token():
    first, second = torch.tensor([[[0.5, 0.5], [0.3, 0.7]], [[0.9, 0.1], [0.3, 0.7]]]).log()
    there, back = 0.5 * log(0.5 / 0.9) + 0.5 * log(0.5 / 0.1), 0.9 * log(0.9 / 0.5) + 0.1 * log(0.1 / 0.5)
    assert r_drop(first, second + 1).item() == pytest.approx(((there + back) / 2 + 0) / 2, rel=1e-5)


def test_group_dro_moves_its_weight_to_the_worst_group():
    dro, losses = GroupDRO(3, step=0.5), torch.tensor([1.0, 3.0, 4.0])
    members = torch.tensor([[1, 0, 0], [1, 0, 0], [0, 1, 0]]).bool()
    for step in (1, 2):
        mild, worst = exp(0.5 * 2 * step), exp(0.5 * 4 * step)
        assert dro(losses, members).item() == pytest.approx((2 * mild + 4 * worst) / (mild + worst))


def already_averaged(logits, targets, counts, settings):
    return torch.nn.functional.cross_entropy(logits, targets)


@pytest.mark.parametrize(
    ("name", "message"),
    [(f"{__name__}:already_averaged", "for each example"), ("math:exp", "fails on")],
    ids=["a scalar", "another signature"],
)
def test_a_faulty_loss_of_ones_own_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        find_loss(Loss(name=name), 3)


def test_a_setting_that_the_loss_does_not_read_is_pointed_out(capsys):
    find_loss(Loss(name="focal", gamma=5, weight_power=0.5), 3)
    assert capsys.readouterr().err == "Warning: loss.weight_power does nothing with loss.name = focal\n"
