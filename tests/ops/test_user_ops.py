"""Ops that users register."""

import pickle
import subprocess
import sys

import cloudpickle
import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
import paddle.nn.functional as F
from paddle import ops, register_op, static
from paddle.ops import Input, Sample
from paddle.testing import check_op
from paddle.testing.running import run_eagerly, run_recorded

RUNNERS = pytest.mark.parametrize("run", [run_eagerly, run_recorded])
CPU, X = paddle.CPUPlace(), np.float32([-2, 0.5, 3])


@pytest.fixture(autouse=True)
def forget_new_ops():
    known = set(ops.TABLE)
    yield
    for name in set(ops.TABLE) - known:
        del ops.TABLE[name]


def register_cube(**changes):
    facts = {
        "kernel": lambda xp, x, *, scale=1.0: scale * x**3,
        "elementwise": True,
        "gradient": lambda g, out, x, *, scale: 3 * scale * g * x * x,
        "reference": lambda x, scale=1.0: scale * np.power(x, 3),
    }
    return register_op("cube", **facts | changes)


def test_the_checker_passes_right_ops():
    check_op(register_cube())
    check_op(register_op("hypot2", composition=lambda x, y: paddle.sqrt(x * x + y * y)))
    halves = register_op(
        "halves",
        kernel=lambda xp, x: (x[: len(x) // 2], x[len(x) // 2 :]),
        rule=lambda x: (x.like([x.shape[0] // 2]), x.like([x.shape[0] - x.shape[0] // 2])),
        gradient=lambda g, out, x: paddle.concat(g),
    )
    check_op(halves, [Sample((5,))])
    shifted = register_op(
        "shifted",
        kernel=lambda xp, x, index, offset=None: x[index] + (0 if offset is None else offset),
        rule=lambda x, index, offset: x.like(index.shape),
        operand_dtypes={"index": ["int64"]},
    )
    index = Input((4,), 0, 2, "int64")
    check_op(shifted, [Sample((3,), index), Sample((3,), index, 2.0)])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"reference": np.square}, "against the reference"),
        ({"gradient": lambda g, out, x, *, scale: 2 * g * x * x}, "the gradient of operand 0"),
        ({"gradient": lambda g, out, x, *, scale: 3 * g * x * x.detach()}, "second gradient"),
        ({"kernel": lambda xp, x, *, scale=1.0: np.power(x, 3, out=x)}, "operand was changed"),
    ],
)
def test_the_checker_says_what_is_wrong(fault, message):
    with pytest.raises(AssertionError, match=message):
        check_op(register_cube(**fault), dtypes=["float64"])


@RUNNERS
@pytest.mark.parametrize("size", [3, 100_000])
@pytest.mark.parametrize(
    "facts",
    [
        {"kernel": lambda xp, x: x[1:]},
        {"kernel": lambda xp, x: x > 0, "elementwise": True},
        {"kernel": lambda xp, x: x, "rule": lambda x: x.like(dtype="float64")},
        {"kernel": lambda xp, x: x, "rule": lambda x: x.like([x.size + 1]), "elementwise": True},
        {"kernel": lambda xp, x: x, "rule": lambda x: (x, x)},
    ],
)
def test_a_rule_that_disagrees_with_the_kernel_is_an_error(run, size, facts):
    with pytest.raises(ValueError, match=r"liar: its.*rule"):
        run(register_op("liar", **facts), [np.ones(size, np.float32)], CPU)


def test_bad_registrations_are_refused():
    register_cube()
    with pytest.raises(ValueError, match="already registered; pass replace=True"):
        register_cube()
    with pytest.raises(ValueError, match="built-in"):
        register_op("tanh", kernel=lambda xp, x: x, replace=True)
    with pytest.raises(ValueError, match="exactly one of kernel and composition"):
        register_op("empty")
    with pytest.raises(TypeError, match=r"\['grad'\]"):
        register_op("typo", kernel=lambda xp, x: x, grad=None)


def test_replacing_an_op_drops_what_was_compiled_for_it():
    cube, large = register_cube(), paddle.full([100_000], 2.0)
    with static.program_guard(program := static.Program()):
        recorded = cube(static.data("x", [])) + 1

    def results():
        (fetched,) = static.Executor().run(program, {"x": 2.0}, [recorded])
        return cube(large[0]).item(), cube(large)[-1].item(), fetched - 1

    assert results() == (8, 8, 8)
    assert register_cube(kernel=lambda xp, x, *, scale=1.0: -x, replace=True) is cube
    assert results() == (-2, -2, -2)


def test_an_elementwise_kernel_is_fused_and_any_other_gets_arrays():
    seen = []

    def kernel(xp, x, *, function):
        result = getattr(xp, function)(x)
        seen.append((function, isinstance(x, np.ndarray)))
        return result

    op = register_op("apply", kernel=kernel, elementwise=True)
    (got,) = run_recorded(lambda x: op(op(x, "exp") + 1, "cbrt"), [X], CPU)
    assert_allclose(got, np.cbrt(np.exp(X) + 1), rtol=1e-6)
    assert set(seen) == {("exp", False), ("cbrt", True)}


def test_a_missing_gradient_is_an_error_only_when_it_is_needed():
    y = register_cube(gradient=None)(paddle.to_tensor(X, stop_gradient=False))
    with pytest.raises(RuntimeError, match="cube: the op has no gradient"):
        y.backward()


def test_a_result_never_shares_memory_with_an_operand():
    x = paddle.to_tensor(X)
    register_op("same", kernel=lambda xp, x: x)(x).zero_()
    register_op("tail", composition=lambda x: x[1:])(x).zero_()
    assert x.tolist() == X.tolist()


@RUNNERS
def test_a_composition_that_draws_numbers_has_the_gradient_of_that_draw(run):
    noisy = register_op("noisy", composition=lambda x: F.dropout(x, 0.5))

    def function(x):
        x.stop_gradient = False
        return (y := noisy(x)), *paddle.grad(y, x)

    y, grad = run(function, [np.ones(64, np.float32)], CPU)
    assert y.tolist() == grad.tolist() and set(y) == {0, 2}


def test_a_composition_follows_the_tensors_that_it_closes_over():
    weight = paddle.to_tensor(2.0, stop_gradient=False)
    weighted = register_op("weighted", composition=lambda x: x * weight)
    weighted(paddle.to_tensor(X)).sum().backward()
    weight.set_value(paddle.to_tensor(10.0))
    assert weight.grad.item() == 1.5
    assert weighted(paddle.to_tensor(X)).tolist() == (X * 10).tolist()


def test_a_composition_cannot_read_values():
    branching = register_op("branching", composition=lambda x: x if x.sum() > 0 else -x)
    with pytest.raises(TypeError, match=r"branching.*paddle\.where"):
        branching(paddle.to_tensor(X))


@RUNNERS
def test_names_stay_text(run):
    op = register_op('it\'s "odd"\n{x}', kernel=lambda xp, x: x + 1, elementwise=True)
    assert run(op, [X], CPU)[0].tolist() == [-1, 1.5, 4]


def test_an_op_survives_pickling_into_a_new_process():
    growth = register_op(
        "growth",
        kernel=lambda xp, x: xp.exp(x),
        elementwise=True,
        gradient=lambda g, out, x: g * growth(x),
    )
    assert pickle.loads(pickle.dumps(growth)) is growth
    code = (
        "import pickle, sys, paddle; x = paddle.to_tensor(0.0, stop_gradient=False);"
        "pickle.load(sys.stdin.buffer)(x).backward(); print(x.grad.item())"
    )
    payload = cloudpickle.dumps(lambda x: growth(x) * 3)
    assert subprocess.check_output([sys.executable, "-c", code], input=payload).strip() == b"3.0"


def test_attributes_that_compare_equal_are_told_apart():
    times, x = register_op("times", composition=lambda x, *, by: x * by[0]), paddle.to_tensor([1])
    assert [times(x, (2,)).dtype, times(x, (2.0,)).dtype] == [paddle.int64, paddle.float32]
    assert [np.signbit(times(x, (zero,)).item()) for zero in (0.0, -0.0)] == [False, True]


@pytest.mark.parametrize("rows", [1, 2])
def test_a_composition_may_branch_on_a_size_that_a_program_learns_late(rows):
    op = register_op("branch", composition=lambda x: x**3 if x.shape[0] == 1 else x * x)

    def slopes(x):
        x.stop_gradient = False
        (first,) = paddle.grad(op(x), x, create_graph=True)
        return first, *paddle.grad(first, x)

    got = run_recorded(slopes, [np.full(rows, 2.0)], CPU, unknown_rows=True)
    assert [array[0] for array in got] == ([12, 12] if rows == 1 else [4, 2])


def test_a_composition_with_a_rule_may_loop_over_an_unknown_size():
    def horner(x):
        total = x.sum(0) * 0
        for n in range(x.shape[0]):
            total = total * total + x[n]
        return total

    op = paddle.register_op(
        "test.horner", composition=horner, rule=lambda x: x.like(x.shape[1:]), replace=True
    )
    check_op(op, [Sample((3, 2))], ["float64"])
