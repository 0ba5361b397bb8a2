import pytest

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
