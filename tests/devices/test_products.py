"""Generated matrix products and the BLAS bands, over sizes, strides and dtypes."""

import numpy as np
import pytest
import threadpoolctl
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle
from paddle import ops
from paddle.testing.running import run_expanded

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
def test_products_with_few_rows(m, k, n, transposed):
    random = np.random.default_rng(0)
    a, b = (random.integers(-3, 4, (2, *shape)).astype("f") for shape in ((m, k), (k, n)))
    b = b.mT.copy().mT if transposed else b
    (got,) = run_expanded(ops.batched_matmul, [a, b], paddle.CPUPlace(), native=True)
    np.testing.assert_array_equal(got, a @ b)
