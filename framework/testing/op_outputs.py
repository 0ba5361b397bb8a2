"""Comparing what an op gives with what an OpTest expects."""

from collections.abc import Collection, Iterable

import numpy as np

from paddle.devices import DType, as_dtype, dtypes

_ROUNDING = {dtypes.float16: 1e-3, dtypes.bfloat16: 1e-2}


def doubled(array: np.ndarray) -> np.ndarray:
    """Floats and complex numbers in double precision, and any other array as it is."""
    widest = {"f": np.float64, "c": np.complex128}
    return array.astype(widest.get(as_dtype(array.dtype).kind, array.dtype))


def rounding(arrays: Iterable[np.ndarray]) -> float:
    """The least tolerance for these arrays, which is above 0 if one has a half type."""
    return max(_ROUNDING.get(as_dtype(x.dtype), 0) for x in arrays)


def assert_alike(actual: np.ndarray, shape: tuple[int, ...], dtype: np.dtype) -> None:
    assert actual.shape == shape, f"got shape {list(actual.shape)}, expected {list(shape)}"
    assert actual.dtype == dtype, f"got dtype {actual.dtype}, expected {dtype}"


def implied_dtypes(inputs: Collection[np.ndarray], requested: DType | None) -> set[DType]:
    """The dtypes that a call gives a reason for: the one that it asks for, or else its inputs'."""
    if requested:
        return {requested}
    given = {dtypes.bool_, *(as_dtype(x.dtype) for x in inputs)}
    return given if any(dtype.is_inexact for dtype in given) else given | {dtypes.float32}


def assert_output(
    actual: np.ndarray,
    expected: np.ndarray,
    implied: Collection[DType],
    rtol: float,
    atol: float,
    equal_nan: bool,
) -> None:
    """Test files are loose in two ways, which pass.

    They leave values in a wider dtype than the call implies, and write a 0-D result as a vector.
    """
    dtype, written = as_dtype(actual.dtype), as_dtype(expected.dtype)
    is_wider = written in (dtypes.float32, dtypes.float64, dtypes.int64)
    is_wider &= written.itemsize > dtype.itemsize and (dtype.is_half or written not in implied)
    if actual.shape == () and expected.shape == (1,):
        expected = expected.reshape(())
    assert_alike(
        actual, expected.shape, (dtype if is_wider and dtype in implied else written).numpy
    )
    if dtype.is_inexact:
        np.testing.assert_allclose(doubled(actual), doubled(expected), rtol, atol, equal_nan)
    else:
        np.testing.assert_array_equal(actual, expected)
