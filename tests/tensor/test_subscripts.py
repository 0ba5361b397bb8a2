"""Indexing and assignment against NumPy: values and gradients, in both modes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import paddle
from paddle.engine import mode
from paddle.testing.running import run_eagerly, run_recorded

CPU = paddle.CPUPlace()
seeded = settings(max_examples=50, derandomize=True, deadline=None, database=None)


@st.composite
def subscripts(draw):
    """A shape and a subscript for it. A 0-D array stands for a tensor, in a slice too."""
    shape = draw(arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=3))
    bound = st.none() | st.integers(-4, 4) | st.integers(-4, 4).map(np.array)
    items, axis, has_ellipsis = [], 0, False
    for _ in range(draw(st.integers(0, 5))):
        kinds = ["new", "flag"] + ["ellipsis"] * (not has_ellipsis)
        if axis < len(shape):
            kinds += ["slice", "slice", "mask"] + ["integer", "index", "index"] * bool(shape[axis])
        kind = draw(st.sampled_from(kinds[::-1]))
        position = st.integers(-shape[axis], shape[axis] - 1) if "index" in kinds else None
        used = int(kind not in ("new", "flag"))
        if kind == "ellipsis":
            item, used, has_ellipsis = ..., draw(st.integers(0, len(shape) - axis)), True
        elif kind == "slice":
            item = slice(draw(bound), draw(bound), draw(st.sampled_from([None, 2, -1, -2])))
        elif kind == "mask":
            used = draw(st.integers(1, min(2, len(shape) - axis)))
            item = draw(arrays.arrays(bool, shape[axis : axis + used], fill=st.nothing()))
        elif kind == "index":
            sides = draw(st.sampled_from([(2,), (3, 1), (1,), (), (0, 1)]))
            item = draw(arrays.arrays(np.int64, sides, elements=position))
            item = item.tolist() if item.size and draw(st.booleans()) else item
        else:
            item = draw({"new": st.none(), "flag": st.booleans(), "integer": position}[kind])
        items.append(item)
        axis += used
    return shape, (*items, *[slice(None)] * (len(shape) - axis) * has_ellipsis)


def with_tensors(subscript, run, function, *data):
    """Call `function(subscript, *tensors)`, with each array in the subscript fed as a tensor."""
    parts = [(x.start, x.stop, x.step) if isinstance(x, slice) else (x,) for x in subscript]
    fed = [x for part in parts for x in part if isinstance(x, np.ndarray)]

    def call(*tensors):
        rest = iter(tensors[len(data) :])
        items = [[next(rest) if isinstance(x, np.ndarray) else x for x in part] for part in parts]
        return function(tuple(slice(*x) if x[1:] else x[0] for x in items), *tensors[: len(data)])

    return run(call, [*data, *fed], CPU)


def gradients(y, inputs, weight):
    found = mode.gradients([y], inputs, [weight])
    return [paddle.zeros_like(x) if g is None else g for x, g in zip(inputs, found, strict=True)]


def numbered(shape, first=1):
    return np.arange(first, first + np.prod(shape), dtype=float).reshape(shape)


def picked_positions(shape, subscript):
    try:
        return np.asarray(np.arange(np.prod(shape, dtype=int)).reshape(shape)[subscript])
    except IndexError:
        return None


@pytest.mark.parametrize("run", [run_eagerly, run_recorded])
@seeded
@given(subscripts())
def test_reading(run, case):
    shape, subscript = case
    x, positions = numbered(shape), picked_positions(shape, subscript)
    if positions is None:
        with pytest.raises((IndexError, ValueError)):
            with_tensors(subscript, run, lambda subscript, x: x[subscript], x)
        return

    def read(subscript, x, weight):
        y = x.requires_grad_()[subscript]
        return y, *gradients(y, [x], weight)

    weight = numbered(positions.shape)
    y, grad = with_tensors(subscript, run, read, x, weight)
    np.testing.assert_array_equal(y, x[subscript], strict=True)
    np.testing.assert_array_equal(grad.ravel(), np.bincount(positions.flat, weight.flat, x.size))


@pytest.mark.parametrize("run", [run_eagerly, run_recorded])
@seeded
@given(subscripts(), st.integers(0, 2))
def test_writing(run, case, dropped):
    shape, subscript = case
    if (positions := picked_positions(shape, subscript)) is None:
        return

    def write(subscript, x, value, weight):
        y = x.requires_grad_().clone()
        y[subscript] = value.requires_grad_()
        return y, *gradients(y, [x, value], weight)

    x, value, weight = numbered(shape), numbered(positions.shape[dropped:], 100), numbered(shape, 7)
    expected = x.flatten()
    for position, new in np.broadcast(positions, value):
        expected[position] = new
    y, *grads = with_tensors(subscript, run, write, x, value, weight)
    np.testing.assert_array_equal(y, expected.reshape(shape), strict=True)
    for source, grad in zip((x, value), grads, strict=True):  # each number tells where it came from
        assert grad.ravel().tolist() == [weight[y == number].sum() for number in source.flat]


def test_an_integer_in_a_tensor_makes_a_view():
    x = paddle.zeros([2, 2])
    for n in paddle.arange(2):
        x[n][n] = n + 1
    assert x.tolist() == [[1, 0], [0, 2]]


@pytest.mark.parametrize("subscript", [slice(1.5), slice(paddle.to_tensor(1.5)), 0.0, "a"])
def test_only_integers_index(subscript):
    with pytest.raises(TypeError, match="InvalidType"):
        paddle.ones([3])[subscript]
