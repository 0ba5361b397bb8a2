"""A long guard is outlined, and still sees every change."""

import numpy as np
import pytest

import paddle
from paddle import nn
from paddle.engine.capture import guard, outlining


@pytest.fixture(autouse=True)
def every_guard_is_long(monkeypatch):
    monkeypatch.setattr(guard, "LONG", 0)


def stack(count):
    return nn.Sequential(*(nn.Sequential(nn.Linear(3, 3), nn.LeakyReLU(0.1)) for _ in range(count)))


@pytest.mark.parametrize("position", [0, 17, 39])
def test_a_change_in_any_layer_is_seen(position):
    model, x = stack(40), paddle.randn([5, 3])
    compiled = paddle.jit.to_static(lambda x: [x := layer(x) for layer in model], full_graph=True)
    changes = (
        lambda: None,
        lambda: setattr(model[position][0], "bias", model.create_parameter([3])),
        lambda: setattr(model[position][0], "weight", model[5][0].weight),
        lambda: model[position].add_sublayer("1", nn.LeakyReLU(-2.0)),
        lambda: model[position].register_forward_post_hook(lambda *given: given[-1] + 1),
    )
    for change in changes:
        change()
        np.testing.assert_allclose(compiled(x)[position], model[: position + 1](x), atol=1e-5)


def test_more_layers_compile_no_more_parts(monkeypatch):
    monkeypatch.setattr(outlining, "_LONGEST", 10_000)
    sources, define = [], guard._define
    monkeypatch.setattr(guard, "_define", lambda *x: sources.append(x[1]) or define(*x))
    monkeypatch.setattr(outlining, "hash", lambda x: 1 - ("__dict__" in x[-1]), raising=False)

    def count(layers):
        sources.clear()
        paddle.jit.to_static(stack(layers), full_graph=True)(paddle.ones([1, 3]))
        return len(sources)

    assert 2 < count(300) <= count(100) + 3
