"""Matmuls and convolutions whose weights are laid out once, and those of bytes."""

import os

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import paddle
from paddle import ops
from paddle.engine import Derived, Freezing, Stages, Tracer

DEVICE = paddle.CPUPlace().device
SIZES = st.sampled_from([1, 2, 5, 7, 16, 17, 33, 64, 80, 97, 130, 385, 800])
EXAMPLES = int(os.environ.get("TWINBLADE_TEST_GRAPHS", "60"))
quick = settings(max_examples=EXAMPLES, derandomize=True, deadline=None, database=None)


def served(function, x, *weights, frozen=True, rounds=False):
    tracer = Tracer()
    inputs, result = tracer.run(function, [ops.Spec(y.shape, y.dtype) for y in (x, *weights)])
    graph = tracer.graph(inputs, [result])
    freezing = Freezing(graph.inputs[1:] if frozen else (), rounds)
    return Stages(graph, DEVICE, {}, 1, freezing).run([x, *weights], {}, Derived())[0]


def integers(*shapes, dtype="float32", most=3):
    """Their products are exact in any order of summation, and in bfloat16."""
    random = np.random.default_rng(0)
    return [random.integers(-most, most + 1, shape).astype(dtype) for shape in shapes]


@quick
@given(SIZES, SIZES, SIZES, st.sampled_from([(), (3,)]), st.sampled_from("fdr"), st.booleans())
def test_a_matmul_with_its_slots(m, k, n, batch, kind, transposed):
    shapes = (*batch, m, k), (*batch, n, k) if transposed else (*batch, k, n), (n,)
    x, w, b = integers(*shapes, dtype="d" if kind == "d" else "f")

    def layer(x, w, b):
        return ops.relu(ops.matmul(x + 1, w, transpose_y=transposed) + b)

    want = np.maximum((x + 1) @ (w.mT if transposed else w) + b, 0)
    np.testing.assert_array_equal(served(layer, x, w, b, rounds=kind == "r"), want, strict=True)


@quick
@given(SIZES, SIZES, SIZES, st.sampled_from(["uint8", "int8"]), st.booleans())
def test_a_matmul_of_bytes_is_exact_at_their_extremes(m, k, n, dtype, frozen):
    random = np.random.default_rng(0)
    x = random.choice([np.iinfo(dtype).min, np.iinfo(dtype).max, 3], (m, k)).astype(dtype)
    w = random.choice([-128, 127, -5], (k, n)).astype("int8")
    got = served(ops.wide_matmul, x, w, frozen=frozen)
    np.testing.assert_array_equal(got, (x * 1.0 @ w).astype("int32"), strict=True)


PADDING = st.tuples(*[st.tuples(st.integers(0, 3), st.integers(0, 3))] * 2)
IMAGES = st.tuples(st.integers(1, 2), st.integers(1, 23), st.integers(1, 41))


def convolved(x, weight, **window):
    return ops.conv.reference(x.astype("d"), weight.astype("d"), **window)


@quick
@given(
    IMAGES, st.sampled_from([16, 19, 70]), st.sampled_from([16, 24, 81, 130]), PADDING, st.data()
)
def test_winograd(image, inputs, outputs, padding, data):
    assume(all(n + sum(pair) >= 3 for n, pair in zip(image[1:], padding, strict=True)))
    frozen, has_epilogue, dtype = (data.draw(st.sampled_from(x)) for x in ([1, 0], [1, 0], "ffd"))
    x, w = integers((image[0], inputs, *image[1:]), (outputs, inputs, 3, 3), dtype=dtype)
    window = {"stride": (1, 1), "padding": padding, "dilation": (1, 1), "groups": 1}

    def layer(x, w):
        y = ops.conv(x, w, **window)
        return ops.channels_last(y * 2 if has_epilogue else y)

    want = np.moveaxis(convolved(x, w, **window), 1, -1) * (1 + has_epilogue)
    bound = np.finfo(dtype).eps * 40 * np.abs(want).max() * frozen
    np.testing.assert_allclose(served(layer, x, w, frozen=frozen), want, rtol=0, atol=bound)


PAIRS = [st.tuples(*[st.integers(1, most)] * 2) for most in (5, 3, 2)]


@quick
@given(IMAGES, st.sampled_from([2, 16, 35]), *PAIRS, PADDING, st.sampled_from(["f", "d", "int8"]))
def test_depthwise(image, channels, kernel, stride, dilation, padding, dtype):
    sides = zip(image[1:], kernel, dilation, padding, strict=True)
    assume(all(n + sum(pair) > (k - 1) * d for n, k, d, pair in sides))
    x, w = integers((image[0], channels, *image[1:]), (channels, 1, *kernel), dtype=dtype)
    window = {"stride": stride, "padding": padding, "dilation": dilation, "groups": channels}
    op = ops.integer_conv if dtype == "int8" else ops.conv
    got = served(lambda x, w: op(x, w, **window) + 1, x, w)
    np.testing.assert_array_equal(got, convolved(x, w, **window) + 1)
    if dtype != "int8":
        back = window | {"size": image[1:]}
        again = served(lambda g, w: ops.conv_transposed(g, w, **back), got, w, frozen=False)
        np.testing.assert_array_equal(again, ops.conv_transposed.reference(got, w, **back))


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize(("inputs", "groups"), [(3, 1), (8, 1), (6, 2), (34, 1)])
def test_a_convolution_of_bytes(inputs, groups, frozen):
    x, w = integers((2, inputs, 7, 9), (20, inputs // groups, 3, 2), dtype="int8", most=127)
    window = {"stride": (2, 1), "padding": ((1, 1), (0, 2)), "dilation": (1, 2), "groups": groups}
    got = served(lambda x, w: ops.integer_conv(x, w, **window), x, w, frozen=frozen)
    np.testing.assert_array_equal(got, convolved(x, w, **window))


@pytest.mark.parametrize(
    ("kernel", "stride", "padding", "size"),
    [((2, 3), (2, 3), 0, (12, 21)), ((2, 2), (2, 2), 0, (13, 14)), ((3, 3), (1, 1), 1, (6, 7))],
)
def test_transposed_convolutions(kernel, stride, padding, size):
    x, w = integers((2, 17, 6, 7), (17, 18, *kernel))
    window = {"stride": stride, "padding": ((padding,) * 2,) * 2, "dilation": (1, 1), "groups": 1}
    got = served(lambda x, w: ops.conv_transposed(x, w, size=size, **window), x, w, frozen=False)
    np.testing.assert_array_equal(got, ops.conv_transposed.reference(x, w, size=size, **window))


@quick
@given(SIZES, st.sampled_from([1, 2, 7, 9]), SIZES, st.sampled_from([4, 8]), st.booleans())
def test_a_quantised_weight(m, tiles, quads, bits, by_group):
    k, n = 64 * tiles, 4 * (quads % 99)
    random, (x,) = np.random.default_rng(0), integers((m, k))
    values = random.integers(-(1 << bits - 1), 1 << bits - 1, (k, n))
    scales = 2.0 ** random.integers(-2, 2, (tiles if by_group else 1, n))
    stored = ops.pack_weight.reference(values, bits), scales.astype("f")
    got = served(lambda x, *y: ops.weight_only_matmul(x, *y, bits=bits) + 1, x, *stored)
    np.testing.assert_array_equal(got, x @ (values * np.repeat(scales, k // len(scales), 0)) + 1)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("size", [1e-30, 1, 1e30])
def test_a_few_rows_times_a_quantised_weight_are_as_accurate_as_float32(bits, size):
    random = np.random.default_rng(0)
    x = (random.standard_cauchy((3, 512)) * size).astype("f")
    x[1, :64], x[2, 70] = 0, np.nan
    values = random.integers(-(1 << bits - 1), 1 << bits - 1, (512, 40))
    stored = ops.pack_weight.reference(values, bits), np.ones((1, 40), "f")
    got = served(lambda *y: ops.weight_only_matmul(*y, bits=bits), x, *stored)
    want = x.astype("d") @ values
    np.testing.assert_allclose(got, want, rtol=0, atol=2e-6 * np.abs(want[:2]).max())


@pytest.mark.parametrize("batch", [2, 3, 6])
@pytest.mark.parametrize(
    ("sizes", "kernel", "stride"),
    [((9, 12), (3, 2), (2, 1)), ((8, 7), (1, 1), (2, 2)), ((40,), (3,), (1,))],
)
def test_the_gradient_of_a_bfloat16_weight(batch, sizes, kernel, stride):
    rank = len(sizes)
    window = {"stride": stride, "padding": ((1, 0),) * rank, "dilation": (1,) * rank, "groups": 1}
    x, w = integers((batch, 19, *sizes), (17, 19, *kernel), most=1)
    g = np.sign(convolved(x, w, **window))
    halves = (y.astype(paddle.bfloat16.numpy) for y in (x, g))
    got = served(lambda *y: ops.conv_weight(*y, kernel=kernel, **window), *halves, frozen=False)
    want = ops.conv_weight.reference(x, g, kernel=kernel, **window)
    np.testing.assert_array_equal(got, want.astype(got.dtype))


@pytest.mark.parametrize(
    ("channels", "kernel", "groups"), [(3, 3, 1), (16, 3, 1), (16, 1, 1), (18, 5, 18)]
)
def test_rounding_changes_nothing_that_bfloat16_holds(channels, kernel, groups):
    x, w = integers((1, channels, 30, 31), (18, channels // groups, kernel, kernel), most=1)
    window = {"stride": (1, 1), "padding": ((1, 1),) * 2, "dilation": (1, 1), "groups": groups}
    got = served(lambda x, w: ops.conv(x, w, **window), x, w, rounds=True)
    np.testing.assert_allclose(got, convolved(x, w, **window), atol=1e-4)


@pytest.mark.parametrize("half", ["float16", paddle.bfloat16.numpy])
@pytest.mark.parametrize(("m", "k", "n"), [(1, 130, 200), (50, 801, 97), (7, 6, 16)])
def test_a_half_weight(m, k, n, half):
    x, w = integers((m, k), (k, n))
    got = served(ops.matmul, x.astype(half), w.astype(half))
    np.testing.assert_array_equal(got, (x @ w).astype(half), strict=True)
