"""A block that is planned once gives the very bits that it gives when each repeat is planned."""

import numpy as np
import pytest

import paddle
from paddle import nn, ops
from paddle.engine.compiler import outline
from paddle.testing.running import run_expanded

PLACE = paddle.CPUPlace()
pytestmark = pytest.mark.skipif(not PLACE.device.backend().target.dots, reason="needs the matmul")


def test_a_repeated_block_is_planned_once(planned):
    def graph(x, *weights):
        for w in weights:
            x = ops.tanh(x @ w)
        return [x]

    inputs = list(np.random.default_rng(0).normal(size=(21, 9, 9)))
    (got,) = run_expanded(graph, inputs, PLACE, native=True)
    np.testing.assert_allclose(got, run_expanded(graph, inputs, PLACE, native=False)[0], 1e-6)
    assert len(planned) >= 19 and len(set(map(id, planned))) == 1


def test_numbers_alone_make_no_routine(planned):
    def graph(x):
        number = ops.item(x)
        for _ in range(20):
            number = number * 2 + 1
        return [x + number]

    assert run_expanded(graph, [np.zeros(())], PLACE, native=True) == [2**20 - 1]
    assert not planned


def transformer():
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 24, dropout=0.1), 7), [2, 9, 16]


def convolutions():
    blocks = (
        nn.Sequential(nn.Conv2D(8, 8, 3, 1, 1), nn.BatchNorm2D(8), nn.ReLU()) for _ in range(7)
    )
    return nn.Sequential(*blocks), [2, 8, 9, 9]


@pytest.mark.parametrize("build", [transformer, convolutions])
def test_training_gives_the_same_state(build, planned, monkeypatch):
    def trained():
        paddle.disable_static(PLACE)
        paddle.seed(1)
        net, shape = build()
        optimizer = paddle.optimizer.AdamW(0.01, parameters=net.parameters())

        @paddle.jit.to_static(full_graph=True)
        def step(x):
            (net(x) * x).mean().backward()
            optimizer.step()
            optimizer.clear_grad()

        for _ in range(3):
            step(paddle.randn(shape))
        return [x.numpy() for x in net.state_dict().values()]

    outlined = trained()
    assert len(set(map(id, planned))) >= 3 and any(routine.in_place for routine in planned)
    monkeypatch.setattr(outline, "LONG", 1 << 30)
    np.testing.assert_equal(outlined, trained())
