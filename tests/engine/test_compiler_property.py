"""Random graphs, fused into generated kernels, against the same ops run one by one in NumPy."""

import math
import os
import random

import numpy as np
import pytest

import paddle
from paddle import ops
from paddle.engine.compiler.families import Plans
from paddle.engine.compiler.function import Function
from paddle.engine.compiler.simplify import simplify
from paddle.engine.graph.recorder import Tracer
from paddle.testing.running import run_eagerly, run_expanded, run_recorded

SEEDS = range(int(os.environ.get("TWINBLADE_TEST_GRAPHS", 150)))
SIZES = [1, 1, 2, 3, 4, 5, 7, 16, 17, 33, 64, 70, 300]
DTYPES = ["float32"] * 5 + ["float64", "float16", "bfloat16", "int64", "int32", "uint8", "bool"]
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0]


def random_array(rng, shape, dtype, special):
    """Quarters, in any layout. Their sums are exact, so the order of summation cannot show."""
    generator = np.random.default_rng(rng.randrange(1 << 30))
    order = rng.sample(range(len(shape)), len(shape)) if rng.random() < 0.3 else range(len(shape))
    steps = [rng.choice([1, 1, 1, 1, 2, -1]) for _ in shape]
    values = np.asarray(generator.integers(-8, 9, [shape[n] * abs(steps[n]) for n in order]) / 4)
    if special and "float" in dtype:
        values = np.where(generator.random(values.shape) < 0.02, rng.choice(SPECIAL), values)
    values = np.asarray(abs(values) if dtype == "uint8" else values)
    array = values.astype(ops.Spec((), dtype).dtype.numpy).transpose(np.argsort(order))
    return array[(*(slice(None, None, step) for step in steps), ...)]


def some_axes(rng, x):
    return tuple(n for n in range(x.ndim) if rng.random() < 0.5)


def reshaped(rng, x):
    dims = list(x.dims)
    if len(dims) > 1 and rng.random() < 0.6:
        at = rng.randrange(len(dims) - 1)
        return ops.reshape(x, (*dims[:at], dims[at] * dims[at + 1], *dims[at + 2 :]))
    return ops.reshape(x, tuple(rng.sample(dims, len(dims))))


def some_index(rng, x):
    def item(size):
        spans = [(None, None, None)] * 3 + [(1, None, None), (None, None, 2), (None, None, -1)]
        return rng.choice([*spans, rng.choice([0, -1, size // 2])] if size else spans)

    return tuple(map(item, x.dims))


def patched(rng, x):
    index = some_index(rng, x)
    return ops.set_slice(x, ops.slice(x, index) + 1, index)


def product(rng, x):
    bounded = ops.cast(ops.clip(x, -2, 2), "float32")
    return ops.matmul(bounded, bounded, transpose_y=True)


def centred(rng, x):
    axes = some_axes(rng, x)
    return ops.sum((x - ops.max(x, axes, True)) * 0.5, axes, True) + x


def total(rng, x):
    return ops.sum(ops.floor(ops.clip(x, -8, 8)), some_axes(rng, x), rng.random() < 0.5)


UNARY = [
    *(
        lambda rng, x, op=op: op(x)
        for op in (ops.abs, ops.negative, ops.floor, ops.round, ops.sign)
    ),
    *(lambda rng, x, op=op: op(x) for op in (ops.isnan, ops.relu, ops.logical_not, ops.ceil)),
    lambda rng, x: x * rng.choice([2, 0.5, 1, -1]),
    lambda rng, x: rng.choice([1, 0.25]) - x,
    lambda rng, x: ops.cast(x, rng.choice(["float32", "float64", "float16", "bfloat16", "bool"])),
    lambda rng, x: x + ops.cast(ops.iota(x.dims) & 3, x.dtype),
    lambda rng, x: ops.transpose(x, tuple(rng.sample(range(x.ndim), x.ndim))),
    lambda rng, x: ops.slice(x, some_index(rng, x)),
    lambda rng, x: ops.expand(x, (2, *x.dims)),
    lambda rng, x: ops.concat(x, x * 2, axis=rng.randrange(max(x.ndim, 1))),
    lambda rng, x: rng.choice([ops.max, ops.min, ops.any])(
        x, some_axes(rng, x), rng.random() < 0.6
    ),
    lambda rng, x: ops.cumsum(ops.isfinite(x), 0),  # cannot be fused
    *(reshaped, reshaped, patched, product, total, total, total),
    lambda rng, x: centred(rng, ops.floor(ops.clip(x, -8, 8))),
]
BINARY = [ops.add, ops.add, ops.subtract, ops.multiply, ops.maximum, ops.minimum, ops.less_than]
BINARY += [ops.equal, lambda x, y: ops.where(x > y, x, y), lambda x, y: x / (abs(y) + 1) > 0.3]


def random_graph(seed):
    """A function of the inputs. An op that refuses its operands is skipped, in every mode alike."""

    def graph(*inputs):
        rng, values = random.Random(seed), list(inputs)
        for _ in range(rng.randrange(4, 30)):
            x, y = rng.choice(values[-3:]), rng.choice(values)
            try:
                new = rng.choice(UNARY)(rng, x) if rng.random() < 0.6 else rng.choice(BINARY)(x, y)
            except (ValueError, TypeError) as error:
                assert "(Invalid" in str(error)
                continue
            values += [new] * (new.size < 300_000)
        return [values[-1], *rng.sample(values, min(len(values), 3))]

    return graph


def random_inputs(seed):
    rng = random.Random(-seed)
    shape = [rng.choice(SIZES) for _ in range(rng.randrange(1, 5))]
    shape = rng.choice([shape] * 8 + [[3, 20_011], [1031, 40]])
    while math.prod(shape) > 100_000:
        shape.pop(0)
    special = rng.random() < 0.4
    narrower = [
        [1 if rng.random() < 0.3 else n for n in shape[rng.randrange(len(shape)) :]] for _ in "ab"
    ]
    return [random_array(rng, dims, rng.choice(DTYPES), special) for dims in (*narrower, shape)]


def assert_same(got, expected):
    for actual, wanted in zip(got, expected, strict=True):
        assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_array_equal(actual.astype(np.float64), wanted.astype(np.float64))


@pytest.mark.parametrize("seed", SEEDS)
def test_fused_graph_equals_plain_numpy(seed):
    graph, inputs, place = random_graph(seed), random_inputs(seed), paddle.devices.current_place()
    plain = run_expanded(graph, inputs, paddle.CPUPlace(), native=False)
    assert_same(run_expanded(graph, inputs, place, native=True), plain)
    if seed % 3 == 0:
        assert_same(run_eagerly(graph, inputs, place), plain)
        assert_same(run_recorded(graph, inputs, place), plain)


def run_by_plans(graph, inputs, is_exact):
    """A function of inputs like these, and the `Plans` that it takes their sizes to."""
    device = paddle.devices.current_place().device

    def make(*sizes):
        rest, tracer = iter(sizes), Tracer()
        specs = [ops.Spec([next(rest) for _ in x.shape], x.dtype) for x in inputs]
        traced = tracer.graph(*tracer.run(graph, specs))
        return Function(simplify(traced, device, specs), device, True).dense.run

    def run(arrays):
        plan = plans(*(size for x in arrays for size in x.shape))
        return list(map(device.to_host, device.run(plan, *map(device.from_host, arrays))))

    plans = Plans(make, is_exact)
    return run, plans


def resized(rng, inputs):
    """Each size becomes another, near it or far from it, and the same one wherever it stands."""
    sizes = {n: n for x in inputs for n in x.shape}
    for n in sizes.keys() - {1}:
        sizes[n] = rng.choice([n, n + 1, n + 2, n + 16, 2 * n, n // 2, rng.choice([0, *SIZES])])
    shapes = [[sizes[n] for n in x.shape] for x in inputs]
    if max(map(math.prod, shapes)) > 200_000:
        return inputs
    arrays = map(random_array, [rng] * 3, shapes, [x.dtype.name for x in inputs], [False] * 3)
    return [np.ascontiguousarray(x).reshape(x.shape) for x in arrays]


@pytest.mark.parametrize("first", range(0, len(SEEDS) // 3, 10))
def test_a_plan_for_a_family_equals_plain_numpy_at_each_size(first):
    plans_made = calls = 0
    for seed in range(first, first + 10):
        graph, rng = random_graph(seed), random.Random(seed)
        inputs = [np.ascontiguousarray(x) for x in random_inputs(seed)]
        run, plans = run_by_plans(graph, inputs, is_exact=seed % 2 == 0)
        for arrays in (resized(rng, inputs) for _ in range(12)):
            assert_same(run(arrays), run_expanded(graph, arrays, paddle.CPUPlace(), native=False))
        plans_made, calls = plans_made + plans.count, calls + 12
    assert plans_made < 0.7 * calls


def nearly_repeated(seed):
    """Its blocks differ now and then: in a constant, a stride, the wiring or what they hand on."""

    def graph(*inputs):
        rng, (*narrow, x), results = random.Random(seed), inputs, []
        for _ in range(12):
            odd = rng.randrange(16)
            y = x[::-1] if odd == 0 else inputs[-1] if odd == 1 else x
            first, *others = random_graph(seed)(*narrow, y)
            results += [first, *others[: 1 + (odd == 2)]]
            x = ops.cast(ops.where(ops.any(first > 0), x * (2 if odd == 3 else -1), x), x.dtype)
        return results

    return graph


def test_blocks_that_are_nearly_alike_equal_plain_numpy(planned):
    for seed in SEEDS[: len(SEEDS) // 4]:
        graph, inputs = nearly_repeated(seed), random_inputs(seed)
        plain = run_expanded(graph, inputs, paddle.CPUPlace(), native=False)
        assert_same(run_expanded(graph, inputs, paddle.devices.current_place(), native=True), plain)
    assert planned


def test_a_routine_serves_a_family_of_sizes(planned):
    def graph(x, w):
        for _ in range(8):
            x = ops.softmax(ops.reshape(ops.transpose(x, (1, 0, 2)), x.dims) * w, 2) + x
        return [x]

    def draw(rows):
        rng = np.random.default_rng(rows)
        return [rng.normal(size=(rows, 6, 16)), rng.normal(size=16)]

    run, plans = run_by_plans(graph, draw(5), is_exact=False)
    for inputs in map(draw, range(20, 40)):
        plain = run_expanded(graph, inputs, paddle.CPUPlace(), native=False)
        np.testing.assert_allclose(run(inputs), plain, 1e-9)
    assert planned and plans.count < 5


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_one_plan_transposes_axes_of_any_length(dtype):
    def draw(rows, columns):
        return (np.arange(2 * rows * columns) % 251).astype(dtype).reshape(2, rows, columns)

    run, plans = run_by_plans(lambda x: [ops.transpose(x, (0, 2, 1))], [draw(2, 2)], is_exact=False)
    for x in (draw(m, n) for m in (20, 2, 7, 8, 9, 131) for n in (30, 3, 7, 8, 15, 260)):
        assert_same(run([x]), [x.mT])
    assert plans.count == 2


def test_each_op_of_the_random_graphs_takes_some_operands():
    """The graphs skip those, so an op that refused everything would leave little to compare."""
    rng, x = random.Random(0), paddle.ones([4, 4, 4])
    for function in UNARY:
        assert any(accepts(function, rng, x) for _ in range(20))
    assert all(accepts(function, x, x) for function in BINARY)


def accepts(function, *operands):
    try:
        return function(*operands) is not None
    except (ValueError, TypeError):
        return False


@pytest.mark.parametrize("width", [3, 7, 8, 13, 16, 23])
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float64"])
def test_many_short_rows(width, dtype):
    def graph(x, row, mask):
        kept = ops.where(mask, x, row)
        return kept, kept > 1, ops.max(kept, (0,)), kept - ops.min(kept, (1,), True)

    rng, place = random.Random(width), paddle.devices.current_place()
    specs = ((70, width), dtype), ((width,), dtype), ((70, width), "bool")
    inputs = [np.ascontiguousarray(random_array(rng, *spec, True)) for spec in specs]
    plain = run_expanded(graph, inputs, paddle.CPUPlace(), native=False)
    assert_same(run_expanded(graph, inputs, place, native=True), plain)


@pytest.mark.parametrize("short", [2, 3, 7])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_transposing_a_short_axis(short, dtype):
    x = (np.arange(2 * short * 531) % 251).astype(dtype).reshape(2, short, 531)
    for source in x, x.mT.copy():
        (got,) = run_expanded(ops.copy, [source.mT], paddle.devices.current_place(), native=True)
        np.testing.assert_array_equal(got, source.mT)
