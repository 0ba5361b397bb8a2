"""Convolution and pooling at random sizes, which reach more kernels than the samples do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle import ops
from paddle.devices.kernels import transpose
from paddle.testing.running import run_eagerly, run_recorded

CPU = paddle.CPUPlace()


def draw(seed):
    random = np.random.default_rng(seed)
    rank = random.choice([1, 2, 2, 2, 3])

    def each(low, high):
        return tuple(random.integers(low, high, rank, endpoint=True).tolist())

    kernel, dilation = each(1, 5 - rank), each(1, 2) if seed % 3 == 0 else (1,) * rank
    reach = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    sizes = tuple(r + n for r, n in zip(reach, each(0, [0, 60, 10, 3][rank]), strict=True))
    padding = tuple(tuple(random.integers(0, r // 2 + 1, 2).tolist()) for r in reach)
    return random, sizes, kernel, {"stride": each(1, 3), "padding": padding, "dilation": dilation}


@pytest.mark.parametrize("seed", range(24))
def test_convolution_and_its_gradients(seed):
    random, sizes, kernel, window = draw(seed)
    groups, inputs, outputs = [(1, 3, 20), (1, 37, 70), (2, 5, 9), (19, 1, 1), (3, 1, 2)][seed % 5]
    x = random.normal(size=(3, groups * inputs, *sizes))
    weight = random.normal(size=(groups * outputs, inputs, *kernel))
    check_convolution(
        x, weight, window | {"groups": groups}, run_recorded if seed % 2 else run_eagerly
    )


@pytest.mark.parametrize("run", [run_eagerly, run_recorded])
@pytest.mark.parametrize(
    ("shape", "outputs", "stride"),
    [((2, 48, 8, 8), 50, 1), ((3, 49, 7, 6), 48, 1), ((2, 20, 1, 1), 30, 1), ((2, 9, 2, 4), 30, 2)],
)
def test_convolution_by_tiles_and_on_tiny_images(shape, outputs, stride, run):
    random = np.random.default_rng(0)
    window = {"stride": (stride,) * 2, "padding": ((1, 1),) * 2, "dilation": (1, 1), "groups": 1}
    weight = random.normal(size=(outputs, shape[1], 3, 3))
    check_convolution(random.normal(size=shape), weight, window, run)


def check_convolution(x, weight, window, run):
    sizes, kernel = x.shape[2:], weight.shape[2:]
    y = ops.conv.reference(x, weight, **window)
    expected = [
        y,
        ops.conv_transposed.reference(y, weight, size=sizes, **window),
        ops.conv_weight.reference(x, y, kernel=kernel, **window),
    ]

    def slopes(x, weight):
        x.stop_gradient = weight.stop_gradient = False
        y = ops.conv(x, weight, **window)
        return y, *paddle.grad((y * y).sum() / 2, [x, weight])

    for got, want in zip(
        run(slopes, [np.float32(x), np.float32(weight)], CPU), expected, strict=True
    ):
        assert_allclose(got, want, atol=2e-6 * abs(want).max())


@pytest.mark.parametrize("seed", range(12))
def test_pooling_gives_the_gradient_to_the_first_maximum(seed):
    random, sizes, kernel, window = draw(seed)
    window |= {"kernel": kernel, "dilation": (1,) * len(sizes)}
    window["padding"] = tuple((k // 2, (k - 1) // 2) for k in kernel)
    x = random.integers(0, 3, (2, 11, *sizes)).astype(np.float32)

    def slopes(x):
        x.stop_gradient = False
        y = ops.max_pool(ops.channels_first(ops.channels_last(x)) if seed % 2 else x, **window)
        return y, *paddle.grad(y, x)

    y, grad = run_recorded(slopes, [x], CPU)
    positions = ops.max_pool_positions.reference(x, **window).reshape(22, -1)
    counts = [np.bincount(row, minlength=x[0, 0].size) for row in positions]
    assert_allclose(y, ops.max_pool.reference(x, **window))
    assert_allclose(grad, np.reshape(counts, x.shape))


def test_channels_stay_last_between_convolutions(monkeypatch):
    transposed, launch = [], transpose.launch

    def noting(target, source, result):
        transposed.append(result.layout.shape)
        return launch(target, source, result)

    monkeypatch.setattr(transpose, "launch", noting)
    window = {"stride": (1, 1), "padding": ((1, 1), (1, 1)), "dilation": (1, 1)}

    def network(x, weight):
        weight.stop_gradient = False
        for _ in range(3):
            y = ops.conv(x, weight, **window, groups=1)
            y = ops.relu(y - y.mean([0, 2, 3], keepdim=True))
            x = ops.max_pool(y, kernel=(3, 3), **window)
        return paddle.grad(x.mean(), weight)

    run_recorded(network, [np.ones((7, 8, 9, 9), "f"), np.ones((8, 8, 3, 3), "f")], CPU)
    assert len([shape for shape in transposed if shape[0] == 7]) == 1


@pytest.mark.parametrize("dtype", ["bool", "bfloat16", "float32", "int64"])
@pytest.mark.parametrize(
    ("shape", "perm"),
    [
        ((131, 257), (1, 0)),
        ((5, 3, 33, 9), (0, 2, 3, 1)),
        ((70, 31, 3, 3), (2, 3, 1, 0)),
        ((900, 3), (1, 0)),
    ],
)
def test_transposing_copies(shape, perm, dtype):
    x = np.random.default_rng(0).integers(0, 2 if dtype == "bool" else 99, shape)
    x = x.astype(ops.Spec((), dtype).dtype.numpy)
    (got,) = run_recorded(lambda x: x.transpose(perm), [x], CPU)
    assert got.tobytes() == x.transpose(perm).tobytes()


@pytest.mark.parametrize("run", [run_eagerly, run_recorded])
@pytest.mark.parametrize(
    ("kernel", "stride"),
    [((5, 5), (1, 1)), ((9, 7), (2, 1)), ((2, 51), (2, 3)), ((3, 3, 3), (1, 2, 1))],
)
def test_large_windows_pooled_by_axis_keep_ties_and_nan(kernel, stride, run):
    window = {"kernel": kernel, "stride": stride, "dilation": (1,) * len(kernel)}
    window["padding"] = tuple((k // 2, (k - 1) // 2) for k in kernel)
    values, shape = np.float32([-np.inf, 0, 1, np.nan]), (2, 3, *(k + 5 for k in kernel))
    x = np.random.default_rng(0).choice(values, shape, p=[0.9, 0.06, 0.035, 0.005])
    for op in ops.max_pool, ops.max_pool_positions, ops.sum_pool:
        (got,) = run(lambda x, op=op: op(x, **window), [x], CPU)
        assert_allclose(got, op.reference(x, **window))


@pytest.mark.parametrize("size", [(3,), (3, 4), (2, 3, 7)])
def test_adaptive_pooling_finds_the_first_maximum_or_nan(size):
    values, shape = np.float32([-np.inf, 0, 1, np.nan]), (2, 9, *(11, 13, 10)[: len(size)])
    x = np.random.default_rng(0).choice(values, shape, p=[0.7, 0.2, 0.08, 0.02])
    (got,) = run_eagerly(lambda x: ops.adaptive_max_positions(x, size), [x], CPU)
    assert_allclose(got, ops.adaptive_max_positions.reference(x, size))
