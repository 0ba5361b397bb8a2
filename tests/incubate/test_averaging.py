"""LookAhead and ModelAverage. The expected values are PaddlePaddle 3.3.1's."""

import pytest

import paddle
from paddle import incubate, static

AHEAD = [99, 98, 98.5, 97.5, 96.5, 97.75, 96.75]


def parameter(value):
    start = paddle.nn.initializer.Constant(value)
    return paddle.create_parameter([1], "float32", default_initializer=start)


@pytest.mark.parametrize("compiled", [False, True])
def test_look_ahead(compiled):
    p = parameter(100)
    optimizer = incubate.LookAhead(paddle.optimizer.SGD(1.0, [p]), 0.25, 3)

    def step():
        p.sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        return p + 0

    run = paddle.jit.to_static(step) if compiled else step
    assert [float(run()) for _ in AHEAD] == AHEAD


def test_both_in_a_program():
    main, startup, executor = static.Program(), static.Program(), static.Executor()
    with static.program_guard(main, startup):
        p = parameter(100)
        incubate.LookAhead(paddle.optimizer.SGD(1.0), 0.25, 3).minimize(p.sum())
        average = incubate.ModelAverage(0.5)

    def held():
        return float(main.state_dict("param")[p.name].__array__()[0])

    with static.scope_guard(static.Scope()):
        executor.run(startup)
        for expected in AHEAD:
            executor.run(main)
            assert held() == expected
        with average.apply(executor):
            assert held() == pytest.approx(sum(AHEAD) / len(AHEAD))
        assert held() == AHEAD[-1]


@pytest.mark.parametrize(
    ("settings", "means"),
    [
        ((0.5, 2, 3), [1, 1.5, 2, 3.5, 4, 4.5, 6, 6.5, 7, 9, 9.5, 10, 12, 12.5, 13]),
        ((0.15, 1, 10), [*range(1, 14), 13.5, 14.5]),
    ],
)
def test_model_average_has_paddles_windows_and_resumes(settings, means):
    p, state = parameter(0), {}
    for n, mean in enumerate(means, 1):
        average = incubate.ModelAverage(settings[0], [p], *settings[1:])
        average.set_state_dict(state)
        p.set_value(paddle.full([1], n, "float32"))
        p.sum().backward()
        average.step()
        with average.apply():
            assert float(p) == mean
        assert float(p) == n
        state = average.state_dict()
