"""What every entry must state. `tests/conformance` runs the checks derived from the entries."""

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import ops
from paddle.engine.compiler import late
from paddle.engine.compiler.kernels import bind
from paddle.testing.running import run_recorded

# They serve recorded blocks; tests/static/test_control_flow.py and tests/func have their tests.
CONTROL_FLOW = ("choose", "repeat", "repeat_gradient", "item", "run_block")
BUILT_IN = [op for op in ops.TABLE.values() if op.is_built_in and op.name not in CONTROL_FLOW]


@pytest.mark.parametrize("op", BUILT_IN, ids=lambda op: op.name)
def test_entry_can_be_tested(op):
    assert op.samples
    assert op.reference or op.stateful


def test_the_ops_that_training_runs_on_are_fused(monkeypatch):
    """A kernel that the IR cannot express still works, so nothing else would notice."""
    called = []
    monkeypatch.setattr(late, "bind", lambda call, *_: called.append(call.op) or bind(call, *_))

    def step(x):
        x.stop_gradient = False
        y = F.dropout(F.layer_norm(x, [3])) + paddle.rand([3])
        y = sum(
            f(y) for f in (F.gelu, F.silu, F.relu, F.softmax, F.log_softmax, F.softplus, F.tanh)
        )
        return paddle.grad(y.clip(-1, 1).var(), x)

    run_recorded(step, [np.ones((2, 3), np.float32)], paddle.CPUPlace())
    assert {op for op in called if not op.view} == {ops.next_key}
