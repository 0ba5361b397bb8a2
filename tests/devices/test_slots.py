"""Matmuls with prologues and epilogues give the very bits that they give with none."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle
from paddle import ops
from paddle.engine.compiler import slots
from paddle.testing.running import run_expanded

WINDOW = {"stride": (1, 1), "padding": ((1, 1), (1, 1)), "dilation": (1, 1), "groups": 1}


def with_and_without(function, arrays):
    got = run_expanded(function, arrays, paddle.CPUPlace(), native=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slots, "_walks_with", lambda *_: False)
        wanted = run_expanded(function, arrays, paddle.CPUPlace(), native=True)
    for result, plain in zip(got, wanted, strict=True):
        assert result.tobytes() == plain.tobytes()


FUNCTIONS = [
    lambda a, b, row, column: ops.maximum(a * column, 0) @ b + row,
    lambda a, b, row, column: ((y := a @ b), y * column > row, y.astype("float64")),
    lambda a, b, row, column: (a + 1) @ b * (a @ (b + row)),
    lambda a, b, row, column: ops.concat(a @ b + row, a, column, axis=-1),
    lambda a, b, row, column: ops.batched_matmul(a[:, ::-1] * 2, ops.stack(b, -b)) + column,
    lambda a, b, row, column: (
        a @ b + paddle.arange(row.size * column.size).reshape([2, -1, row.size])
    ),
]


@settings(max_examples=70, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([3, 32, 35, 170, 601]),
    st.sampled_from([8, 9, 16, 50, 384, 390, 802]),
    st.sampled_from([8, 12, 16, 17, 64, 70, 400]),
    st.sampled_from(["float32", "float64", "bfloat16"]),
    st.sampled_from(FUNCTIONS),
)
def test_any_sizes(m, k, n, dtype, function):
    random, shapes = np.random.default_rng(0), [(2, m, k), (k, n), (n,), (2, m, 1)]
    arrays = [random.normal(size=shape).astype(getattr(paddle, dtype).numpy) for shape in shapes]
    with_and_without(function, arrays)


def test_convolutions_with_padding_between_them():
    def network(x, depthwise, pointwise, full, bias):
        y = ops.relu(ops.conv(x, depthwise, **WINDOW | {"groups": 12}))
        y = ops.relu(ops.conv(y, pointwise, bias, **WINDOW | {"padding": ((0, 0), (0, 0))}))
        return ops.conv(y, full, bias, **WINDOW) + y

    shapes = (2, 12, 19, 23), (12, 1, 3, 3), (20, 12, 1, 1), (20, 20, 3, 3), (20,)
    with_and_without(network, [np.random.default_rng(0).normal(size=x).astype("f") for x in shapes])


def test_a_product_that_is_streamed():
    shapes = (5, 600), (600, 700), (700,)
    arrays = [np.random.default_rng(0).normal(size=shape).astype("f") for shape in shapes]
    with_and_without(lambda a, b, row: ops.tanh(a @ b + row), arrays)
