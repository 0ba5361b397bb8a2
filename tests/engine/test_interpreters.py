"""The stack of interpreters: a mode, AMP above it, and eager mode's observers."""

import pytest

import paddle
from paddle import static
from paddle.engine import EAGER, mode
from paddle.ops.core.interpreter import CURRENT


def square():
    x = paddle.ones([2, 2])
    return x @ x


def test_amp_stays_when_the_mode_below_it_changes():
    with paddle.amp.auto_cast(dtype="bfloat16"), static.program_guard(program := static.Program()):
        assert square().dtype == paddle.bfloat16
        with mode.uncast():
            assert square().dtype == paddle.float32
        with mode.using(EAGER):
            assert square().dtype == paddle.bfloat16
        with mode.eagerly():
            assert square().tolist() == [[2, 2], [2, 2]]
            assert square().dtype == paddle.float32
    assert [node.call.op.name for node in program.nodes].count("matmul") == 2


def test_turning_amp_off_gives_the_shortcuts_back():
    with paddle.amp.auto_cast(dtype="bfloat16"), mode.uncast():
        assert CURRENT.get().prepared is EAGER.prepared


def test_switching_back_inside_a_guard_records_in_its_program():
    with static.program_guard(program := static.Program()):
        paddle.disable_static()
        assert square().tolist() == [[2, 2], [2, 2]]
        paddle.enable_static()
        square()
    assert program.nodes[-1].call.op.name == "matmul"
    assert not static.default_main_program().nodes


def test_observers_see_each_call_after_amp_and_the_last_comes_first():
    x, seen = paddle.ones([2, 2]), []

    def noting(role):
        def around(apply, op, operands, attrs):
            seen.append((role, op.name))
            return apply(op, operands, attrs)

        return around

    x @ x  # which leaves a shortcut
    try:
        mode.divert("inner", noting("inner"))
        mode.divert("outer", noting("outer"))
        x @ x, x @ x
        assert seen == [("outer", "matmul"), ("inner", "matmul")] * 2
        mode.divert("outer", None)
        seen.clear()
        with paddle.amp.auto_cast(dtype="bfloat16"):
            x @ x
    finally:
        mode.divert("inner", None)
        mode.divert("outer", None)
    x @ x
    assert [name for _, name in seen] == ["cast", "cast", "matmul"]


def test_an_export_says_that_its_values_have_no_grad(tmp_path):
    def reads_grad(x):
        return x.grad

    with pytest.raises(AttributeError, match="has no grad"):
        paddle.jit.save(reads_grad, str(tmp_path / "model"), [static.InputSpec([2])])
