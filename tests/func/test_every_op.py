"""`vmap` and `jvp` of each op's samples, against a loop and against its gradient."""

import numpy as np
import pytest

import paddle
from paddle import func
from paddle.devices import as_dtype
from paddle.engine import as_tuple
from paddle.ops import TABLE, Input
from paddle.testing.checker import _Case, _draw, assert_close

#: One has no gradient, and the other talks to other processes.
UNTRIED = "gamma_slope", "shared_moments"
NAMES = [name for name, op in TABLE.items() if op.stateful is False and name not in UNTRIED]


def cases(op):
    accepted = [as_dtype(x) for x in op.tested_dtypes or op.dtypes or ["float64"]]
    dtype = next((x for x in (paddle.float64, paddle.float32) if x in accepted), accepted[0])
    for sample in op.samples[:4]:
        if (case := _Case(op, sample, dtype, paddle.CPUPlace())).arrays:
            yield case


def tensors(arrays):
    return [paddle.to_tensor(x, stop_gradient=x.dtype.kind != "f") for x in arrays]


def weighted(results):
    floats = [y for y in results if y.dtype.kind == "f" and y.size and not y.stop_gradient]
    return sum((y * paddle.arange(1, y.size + 1).reshape(y.shape).sin()).sum() for y in floats)


def gradients(results, xs):
    xs = [x for x in xs if not x.stop_gradient]
    if isinstance(total := weighted(results), int):
        return []
    found = paddle.grad(total, xs, allow_unused=True)
    return [
        (paddle.zeros_like(x) if g is None else g).numpy() for x, g in zip(xs, found, strict=True)
    ]


@pytest.mark.parametrize("name", NAMES)
def test_vmap_is_a_loop(name):
    for n, case in enumerate(cases(TABLE[name])):
        inputs = [x for x in case.sample.operands if isinstance(x, Input)]
        # Each sample leaves another operand unbatched.
        axes = [None if inputs[1:] and k == n - 1 else 0 for k in range(len(inputs))]
        stacks = zip(case.arrays, inputs, axes, strict=True)
        xs = tensors(
            x if n else np.stack([x, _draw(like, case.dtype, case.random)])
            for x, like, n in ((x, like, axis is None) for x, like, axis in stacks)
        )
        with case.stage("vmap"):
            try:
                got = as_tuple(func.vmap(case.call, tuple(axes))(*xs))
            except ValueError as error:
                assert "may differ between items" in str(error)
                continue
            items = [
                as_tuple(
                    case.call(
                        *(x if axis is None else x[k] for x, axis in zip(xs, axes, strict=True))
                    )
                )
                for k in range(2)
            ]
            wanted = [paddle.stack(each) for each in zip(*items, strict=True)]
            assert [y.dtype for y in got] == [y.dtype for y in wanted]
            assert_close([y.numpy() for y in got], [y.numpy() for y in wanted], 1e-5)
            assert_close(gradients(got, xs), gradients(wanted, xs), 1e-4)


@pytest.mark.parametrize("name", [name for name in NAMES if TABLE[name].gradient is not False])
def test_jvp_is_the_transpose_of_the_gradient(name):
    for case in list(cases(TABLE[name]))[:2]:
        xs = tensors(case.arrays)
        if not (moving := [x for x in xs if not x.stop_gradient]):
            continue

        def call(*values, case=case, xs=xs):
            rest = iter(values)
            results = as_tuple(case.call(*(x if x.stop_gradient else next(rest) for x in xs)))
            return [y for y in results if y.dtype.kind == "f"]

        with case.stage("jvp"):
            tangents = tuple(map(paddle.to_tensor, case.like([x.numpy() for x in moving])))
            _, changes = func.jvp(call, tuple(moving), tangents)
            seeds = list(map(paddle.to_tensor, case.like([y.numpy() for y in changes])))
            grads = func.vjp(call, *moving)[1](seeds)
            sides = zip(changes, seeds, strict=True), zip(grads, tangents, strict=True)
            np.testing.assert_allclose(
                *(sum(float((a * b).sum()) for a, b in side) for side in sides), 1e-3, 1e-6
            )
