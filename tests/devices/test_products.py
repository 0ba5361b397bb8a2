"""Generated matrix products and the BLAS bands, over sizes, strides and dtypes."""

import functools
import re
from dataclasses import replace

import numpy as np
import pytest
import threadpoolctl
from hypothesis import given, settings
from hypothesis import strategies as st
from llvmlite import binding
from numpy.lib.stride_tricks import sliding_window_view

import paddle
from paddle import ops
from paddle.devices.cpu import jit
from paddle.devices.cpu.backend import host_target
from paddle.devices.cpu.builder import CPUFunction
from paddle.devices.kernels import words
from paddle.devices.kernels.matmul import template
from paddle.devices.kernels.microkernel import tile_rows
from paddle.testing.running import run_expanded

BFLOAT16 = paddle.bfloat16.numpy
SIZES = st.sampled_from([1, 2, 5, 6, 7, 15, 16, 17, 33, 64, 65, 130, 385, 800])
ORDERS = st.sampled_from(["rows", "columns", "spaced", "reversed", "broadcast"])


def matrix(random, batch, rows, columns, order, dtype):
    """Small integers, whose products are exact in any order of summation."""

    def draw(*shape):
        return random.integers(-3, 4, (*batch, *shape)).astype(dtype)

    match order:
        case "columns":
            return draw(columns, rows).mT
        case "spaced":
            return draw(rows * 2, columns * 3)[..., ::2, ::3]
        case "reversed":
            return draw(rows, columns)[..., ::-1, :]
        case "broadcast":
            return np.broadcast_to(draw(rows, 1), (*batch, rows, columns))
    return draw(rows, columns)


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(SIZES, SIZES, SIZES, ORDERS, ORDERS, st.sampled_from([(), (3,), (2, 1, 2)]), st.booleans())
def test_generated_product_is_exact_on_small_integers(m, k, n, left, right, batch, double):
    random, dtype = np.random.default_rng(0), np.float64 if double else np.float32
    batch = batch if m * k * n < 1e6 else ()
    x, y = matrix(random, batch, m, k, left, dtype), matrix(random, batch, k, n, right, dtype)
    (got,) = run_expanded(ops.batched_matmul, [x, y], paddle.CPUPlace(), native=True)
    np.testing.assert_array_equal(got, x @ y, strict=True)


def test_nan_reaches_only_its_own_row_and_column():
    x, y = np.ones((70, 70), np.float32), np.ones((70, 70), np.float32)
    x[69, 3], y[5, 69] = np.nan, np.nan
    got = (paddle.Tensor(x) @ paddle.Tensor(y)).numpy()
    assert np.isnan(got[69]).all() and np.isnan(got[:, 69]).all()
    assert (got[:69, :69] == 70).all()


@pytest.mark.parametrize("half", ["float16", "bfloat16"])
@pytest.mark.parametrize("rows", [2, 100])
def test_half_products_accumulate_in_float32(half, rows):
    x = paddle.Tensor(np.ones((rows, 1024)), half)
    product = ops.matmul(x, x, transpose_y=True)
    assert product.dtype is x.dtype
    assert product.tolist() == [[1024] * rows] * rows


@pytest.mark.parametrize("shapes", [((700, 90), (90, 80)), ((9, 100, 90), (9, 90, 80))])
def test_complex_product_runs_in_bands_and_restores_blas_threads(shapes):
    random = np.random.default_rng(0)
    x, y = (random.normal(size=shape) + 1j * random.normal(size=shape) for shape in shapes)
    with threadpoolctl.threadpool_limits(2, user_api="blas"):
        before = threadpoolctl.threadpool_info()
        got = paddle.Tensor(x) @ paddle.Tensor(y)
        assert threadpoolctl.threadpool_info() == before
    np.testing.assert_allclose(got.numpy(), x @ y, atol=1e-10)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("m", "k", "n"), [(1, 1031, 77), (3, 259, 2500), (2, 9000, 3), (1, 4200, 1)]
)
@pytest.mark.parametrize("dtype", ["f", "float16", BFLOAT16])
def test_products_with_few_rows(m, k, n, transposed, dtype):
    random = np.random.default_rng(0)
    a, b = (random.integers(-3, 4, (2, *shape)).astype("f") for shape in ((m, k), (k, n)))
    b = b.mT.copy().mT if transposed else b
    operands = [x.astype(dtype) for x in (a, b)]
    (got,) = run_expanded(ops.batched_matmul, operands, paddle.CPUPlace(), native=True)
    np.testing.assert_array_equal(got, (a @ b).astype(dtype))


def portable_dot(_, x, y, total, _dtype):
    """What the instruction does, for processors that lack it."""
    halves = [
        [(v.view(np.uint32) << 16, v.view(np.uint32) & 0xFFFF0000)[n] for v in (x, y)]
        for n in (0, 1)
    ]
    return sum((a.view(np.float32) * b.view(np.float32) for a, b in halves), total)


def test_products_of_bfloat16_pairs(monkeypatch):
    backend = paddle.CPUPlace().device.backend()
    if not backend.target.dots:
        pytest.skip("this processor leaves products to BLAS")
    if BFLOAT16 not in (dots := backend.target.dots):
        monkeypatch.setattr(backend, "target", replace(backend.target, dots=[*dots, BFLOAT16]))
        monkeypatch.setattr(backend, "rounds", True)
        own = CPUFunction.dot
        monkeypatch.setattr(
            CPUFunction, "dot", lambda *x: (portable_dot if x[-1] == BFLOAT16 else own)(*x)
        )
    operands, as_words = [], words.as_words
    monkeypatch.setattr(words, "as_words", lambda *x: operands.append(x) or as_words(*x))
    window = {"stride": (2, 1), "padding": ((1, 1),) * 2, "dilation": (1, 1), "groups": 1}

    def products(a, b, image, weight):
        conv = ops.conv(image, weight, **window)
        slope = ops.conv_weight(image, conv.sign(), kernel=(3, 3), **window)
        return a @ b, a.mT @ a, b.mT @ a.mT, a[..., 1:-1] @ b[1:-1], conv, slope

    random, shapes = (
        np.random.default_rng(0),
        [(2, 38, 834), (834, 45), (2, 6, 9, 8), (20, 6, 3, 3)],
    )
    wide = [random.integers(-3, 4, shape).astype("f") for shape in shapes]
    narrow = [x.astype(paddle.bfloat16.numpy) for x in wide]
    got, want = (run_expanded(products, x, paddle.CPUPlace(), native=True) for x in (narrow, wide))
    assert len(operands) == 2 * 6
    for result, exact in zip(got, want, strict=True):
        np.testing.assert_array_equal(result.astype("f"), exact.astype(result.dtype).astype("f"))


@pytest.mark.skipif(not jit.IS_X86, reason="it reads x86 assembly")
@pytest.mark.parametrize("a_rank", [0, 3])
@pytest.mark.parametrize("vectors", [2, 3, 4])
def test_a_tile_stays_in_registers(vectors, a_rank, monkeypatch):
    target = host_target()
    if not target.dots or ("avx512f" in jit.FEATURES and "avx512bw" not in jit.FEATURES):
        pytest.skip("needs a processor that has the vectors which are printed")
    texts, emit = [], jit._machine.emit_assembly
    monkeypatch.setattr(CPUFunction, "compile", lambda fn: jit._machine_code(fn.source()))
    monkeypatch.setattr(jit._machine, "emit_object", lambda module: texts.append(emit(module)))
    rows, single = tile_rows(target, 840, vectors), np.dtype(np.float32)
    shape = rows, vectors, False, "panels", target.vector_bytes, 1, a_rank
    template._Template(target, template.Variant(single, single, *shape)).compile()
    loop = max(re.split(r"\n\.LBB\w+:|\n\tj", texts[0]), key=lambda x: x.count("vfmadd"))
    assert loop.count("vfmadd") == rows * vectors
    assert not re.search(r"mm\d+, \d*\(%rsp", loop)


@pytest.mark.skipif(not jit.IS_X86, reason="the instruction is x86's")
def test_the_bfloat16_instruction_compiles():
    fn = CPUFunction()
    at = fn.pointer(fn.parameter(), np.dtype(np.float32))
    at.store(fn.dot(*((at + 16 * n).load(16) for n in range(3)), BFLOAT16))
    machine = binding.Target.from_triple(jit.TRIPLE).create_target_machine("znver4")
    assert "vdpbf16ps" in machine.emit_assembly(binding.parse_assembly(fn.source()))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("order", ["rows", "columns", "spaced"])
@pytest.mark.parametrize(("m", "k", "n"), [(481, 45, 1), (9, 64, 2), (250, 99, 3), (31, 400, 7)])
def test_narrow_products(m, k, n, order, dtype):
    random = np.random.default_rng(0)
    a, b = matrix(random, (), m, k, "rows", dtype), matrix(random, (), k, n, order, dtype)
    a[2, 0], b[0] = np.inf, 1  # which must reach neither the row before nor the one after
    (got,) = run_expanded(ops.batched_matmul, [a, b], paddle.CPUPlace(), native=True)
    np.testing.assert_array_equal(got, (a[..., None] * b).sum(1), strict=True)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(*(st.integers(1, most) for most in (9, 7, 5, 2, 2)))
def test_convolutions_with_few_outputs(inputs, outputs, side, stride, dilation):
    random = np.random.default_rng(0)
    shapes = (2, inputs, 9, 19), (outputs, inputs, 2, side)
    x, weight = (random.integers(-3, 4, shape).astype("f") for shape in shapes)
    window = {"stride": (1, stride), "padding": ((1, 0), (0, 2)), "dilation": (2, dilation)}
    conv = functools.partial(ops.conv, groups=1, **window)
    (got,) = run_expanded(conv, [x, weight], paddle.CPUPlace(), native=True)
    np.testing.assert_array_equal(got, ops.conv.reference(x, weight, groups=1, **window))


@pytest.mark.parametrize(("m", "k", "n"), [(4, 301, 515), (17, 130, 2100), (36, 1000, 600)])
def test_few_rows_times_a_large_matrix(m, k, n):
    random = np.random.default_rng(0)
    a, b = matrix(random, (), m, k, "rows", "f"), matrix(random, (), k, n, "rows", "f")
    (got,) = run_expanded(ops.batched_matmul, [a, b], paddle.CPUPlace(), native=True)
    np.testing.assert_array_equal(got, a @ b)


@pytest.mark.parametrize("columns", [np.s_[::-1], np.s_[:4]])
def test_overlapping_windows_of_a_reshaped_view(columns):
    def product(x, w):
        return x[:, columns].flatten()[:7].unfold(0, 3, 1) @ w

    x, w = np.arange(18, dtype="f").reshape(3, 6), np.eye(3, dtype="f")
    (got,) = run_expanded(product, [x, w], paddle.CPUPlace(), native=True)
    np.testing.assert_array_equal(got, sliding_window_view(x[:, columns].ravel()[:7], 3))
