import numpy as np
import pytest

import paddle
from paddle import nn
from paddle.engine.graph.recorder import replay
from paddle.jit.tracing import trace, trace_as_is
from paddle.static import InputSpec


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1D(3), nn.Dropout(0.5))
        self.unused = nn.Linear(2, 2)
        self.seen = []

    def forward(self, x, scale=1):
        assert isinstance(x, paddle.Tensor)
        self.last = self.body(x.reshape([x.shape[0], -1])) * scale
        self.seen.append(self.last)
        return {"y": self.last, "more": (x + 1, "text")}


def test_a_layer_is_recorded_in_eval_mode_for_any_batch_and_left_unchanged():
    net = Net()
    traced = trace(net, [InputSpec([None, 2, 2]), 3])
    assert net.training and net.body[2].training and not net.seen and not hasattr(net, "last")
    assert list(traced.program.feeds) == ["x"] and traced.results["more"][1] == "text"
    assert list(traced.tensors) == [name for name in net.state_dict() if name.startswith("body")]
    x = paddle.randn([5, 2, 2])
    got = replay(traced.graph, [x, *traced.tensors.values()], resizes=True)
    np.testing.assert_allclose(got[1], net.eval()(x, 3)["y"], rtol=1e-5, atol=1e-6)


def test_inputs_default_to_those_of_the_last_compiled_call():
    net = paddle.jit.to_static(nn.Linear(4, 3))
    with pytest.raises(ValueError, match="input_spec"):
        trace(net)
    net(paddle.ones([2, 4])), net(paddle.ones([5, 4]))
    assert repr(trace(net).program.feeds["input"].dims) == "(input.0, 4)"


def test_the_batch_size_of_a_call_stays_fixed_if_the_code_depends_on_it():
    for function in (lambda x: x * len(x), lambda x: x * {5: 2}.get(x.shape[0], 3)):
        compiled = paddle.jit.to_static(function)
        compiled(paddle.ones([5, 4]))
        traced = trace(compiled)
        assert (
            replay(traced.graph, [paddle.ones([5, 4])], True)[0][0, 0]
            == function(np.ones((5, 4)))[0, 0]
        )
    assert traced.program.feeds["x"].dims == (5, 4)


def test_a_buffer_that_is_assigned_anew_is_an_update():
    class Counter(nn.Layer):
        def forward(self, x):
            self.total = self.total + x
            return self.total

    net = Counter()
    net.register_buffer("total", paddle.zeros([2]))
    assert list(trace(net, [InputSpec([2])]).updates) == ["total"]
    assert net.total.tolist() == [0, 0]


def test_code_that_is_not_rewritten_may_not_compare_unknown_sizes():
    @paddle.jit.not_to_static
    def add_if_alike(x, y):
        return x + y if x.shape == y.shape else y

    with pytest.raises(RuntimeError, match="compares unknown sizes"):
        trace(lambda x: add_if_alike(x, x[:9]), [InputSpec([None])])


def test_a_program_comes_from_the_input_spec_in_the_mode_that_the_layer_is_in():
    net = paddle.jit.to_static(nn.Dropout(), input_spec=[InputSpec([None, 2])])
    traced = trace_as_is(net.forward)
    assert [x.shape[1] for x in traced.fetches.values()] == [2] and net.training
    assert not replay(traced.graph, [paddle.ones([50, 2])], True)[0].all()


def test_a_compiled_layer_describes_its_program_before_any_call():
    net = paddle.jit.to_static(nn.Linear(2, 3), input_spec=[InputSpec([None, 2], name="x")])
    described = net.forward.concrete_program
    assert described.inputs[0] is net and described.inputs[1].name == "x"
    assert [x.shape[1] for x in described.outputs] == [3]
    assert set(described.parameters[0]) == set(net.parameters())
    assert net.forward.code.startswith("def forward(")
