import math

import pytest

import paddle
from paddle.optimizer import lr


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: lr.StepDecay(8, 2, 0.5), [8, 8, 4, 4, 2]),
        (lambda: lr.ExponentialDecay(8, 0.5), [8, 4, 2, 1, 0.5]),
        (lambda: lr.CosineAnnealingDecay(5, 3, 1), [5, 4, 2, 1, 2]),
        (lambda: lr.LambdaDecay(2, lambda epoch: epoch + 1), [2, 4, 6, 8, 10]),
        (lambda: lr.LinearWarmup(7, 2, 0, 4), [0, 2, 7, 7, 7]),
        (lambda: lr.LinearWarmup(lr.ExponentialDecay(4, 0.5), 2, 0, 4), [0, 2, 4, 2, 1]),
        (lambda: lr.MultiStepDecay(8, [1, 3], 0.5), [8, 4, 4, 2, 2]),
        (lambda: lr.PiecewiseDecay([1, 3], [5, 7, 2]), [5, 7, 7, 2, 2]),
        (lambda: lr.NaturalExpDecay(8, math.log(2)), [8, 4, 2, 1]),
        (lambda: lr.InverseTimeDecay(6, 0.5), [6, 4, 3]),
        (lambda: lr.PolynomialDecay(5, 2, 1, 2), [5, 2, 1, 1]),
        (lambda: lr.PolynomialDecay(5, 2, 1, cycle=True), [5, 3, 1, 2, 1]),
        (lambda: lr.MultiplicativeDecay(1, lambda epoch: epoch + 1), [1, 2, 6, 24]),
        (lambda: lr.NoamDecay(4, 4, 16), [0, 1, 2, 3, 4, 8 / 5**0.5]),
        (lambda: lr.LinearLR(8, 3, 0.25), [2, 4, 6, 8, 8]),
        (lambda: lr.CosineAnnealingWarmRestarts(5, 2, 1, 1), [5, 3, 5, 3]),
        (lambda: lr.CosineAnnealingWarmRestarts(4, 1, 3), [4, 4, 3, 1, 4]),
        (lambda: lr.OneCycleLR(5, 6, 5, 1, 0.5), [1, 3, 5, 4, 2, 1]),
        (lambda: lr.OneCycleLR(4, 5, 2, 0, 0.4, "linear", True), [2, 4, 2, 1, 0]),
        (lambda: lr.OneCycleLR(4, 4, 2, 1, 0.25, "linear"), [4, 3, 2, 1]),
        (lambda: lr.CyclicLR(1, 5, 1, 2, "triangular2"), [1, 5, 3, 1, 3, 2]),
        (lambda: lr.CyclicLR(0, 8, 1, mode="exp_range", exp_gamma=0.5), [0, 4, 0, 1]),
        (lambda: lr.CyclicLR(0, 1, 1, scale_fn=lambda cycle: cycle), [0, 1, 0, 2]),
    ],
)
def test_schedule_when_resumed_at_every_epoch(make, expected):
    schedule, rates = make(), []
    for _ in expected:
        state, schedule = schedule.state_dict(), make()
        schedule.set_state_dict(state)
        rates.append(schedule())
        schedule.step()
    assert rates == pytest.approx(expected)
    schedule.step(1)
    assert schedule() == pytest.approx(expected[1])


@pytest.mark.parametrize(
    ("options", "metrics", "expected"),
    [
        ({"patience": 1, "cooldown": 1, "min_lr": 3}, [1] * 7, [8, 8, 4, 4, 4, 3, 3]),
        ({"mode": "max", "threshold": 0.5}, [2, 2.9, 3.1], [8, 4, 4]),
        ({"threshold": 0.5}, [-2, -2.9, -3.1], [8, 4, 4]),
        ({"threshold": 1, "threshold_mode": "abs"}, [math.nan, 9, 7, 6.5], [4, 4, 4, 2]),
    ],
)
def test_plateau_when_resumed_at_every_epoch(options, metrics, expected):
    state, rates = None, []
    for metric in metrics:
        schedule = lr.ReduceOnPlateau(8, **{"factor": 0.5, "patience": 0} | options)
        schedule.set_state_dict(state or schedule.state_dict())
        schedule.step(paddle.to_tensor([metric]))
        state = schedule.state_dict()
        rates.append(schedule())
    assert rates == expected
