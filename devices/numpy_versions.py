"""What differs between NumPy 1.26 and NumPy 2. Nothing here changes NumPy for the user's code.

The largest difference is promotion. NumPy 2 gives a Python number the dtype of the array that it
meets (NEP 50). NumPy 1 looks at the values of Python numbers and 0-D arrays alike, so a float32
array times 100000 is float64, and so is a 0-D one times 0.5. Its switch for the new rules holds for
the whole process, so kernels are kept away from those cases instead.
"""

import contextvars
import re
from collections.abc import Callable
from typing import Any

import numpy as np

IS_NUMPY_1 = np.__version__.startswith("1.")
#: A ufunc of a float array and a Python number keeps the array's dtype, whatever the number.
HAS_WEAK_NUMBERS = not IS_NUMPY_1
#: `from_dlpack` takes capsules that say whether their memory may be written. If not, it gives
#: read-only arrays, though a producer refuses to put such memory into the older kind of capsule.
HAS_DLPACK_FLAGS = not IS_NUMPY_1


class _QuietThread:
    """Stands for a Context in NumPy 1, which keeps its error settings for each thread instead."""

    def copy(self) -> "_QuietThread":
        return self

    def run(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        before = _settings()
        try:
            _set_settings([before[0], 0, None])  # the size of buffers, what to report, and to whom
            return function(*arguments, **keywords)
        finally:
            _set_settings(before)


# `QUIET.copy().run(f, ...)` calls f without NumPy's floating-point warnings, at a twentieth of
# the cost of np.errstate. A Context cannot be entered twice, hence the copy.
QUIET: Any
if IS_NUMPY_1:
    QUIET, _settings, _set_settings = _QuietThread(), vars(np)["geterrobj"], vars(np)["seterrobj"]
else:
    QUIET = contextvars.Context()
    QUIET.run(np.seterr, all="ignore")

_NUMBER_KINDS = {bool: "biufc", int: "iufc", float: "fc"}  # the kinds of dtype that hold each


def result_type(*operands: Any) -> np.dtype:
    """Return NumPy 2's common type of dtypes, NumPy's scalars and real Python numbers."""
    if not IS_NUMPY_1:
        return np.result_type(*operands)
    numbers = {type(x) for x in operands} & _NUMBER_KINDS.keys()
    typed = [x if isinstance(x, np.dtype) else np.dtype(type(x)) for x in operands]
    strong = [dtype for x, dtype in zip(operands, typed, strict=True) if type(x) not in numbers]
    dtype = np.result_type(bool, *strong)
    for number, default in (int, np.int64), (float, np.float64):
        if number in numbers and dtype.kind not in _NUMBER_KINDS[number]:
            dtype = np.dtype(default)
    return dtype


def with_typed_scalars(kernel: Callable[..., Any], ndim: int) -> Callable[..., Any]:
    """Return an elementwise kernel in which 0-D operands promote as other arrays do.

    `ndim` is that of its result. In NumPy 1 they are given an axis.
    """
    if not IS_NUMPY_1:
        return kernel

    def run(*arrays: Any) -> Any:
        result = kernel(*[x if getattr(x, "ndim", 1) else x[None] for x in arrays])
        return result if ndim or np.shape(result) != (1,) else result.reshape(())

    return run


def to_capsule(array: np.ndarray, **options: Any) -> Any:
    """Return `array.__dlpack__(**options)`. NumPy 1 makes only capsules without a version."""
    if IS_NUMPY_1:
        options.pop("max_version", None)
        if options.pop("dl_device", None) not in (None, array.__dlpack_device__()):
            raise BufferError("got a request for another device than the array's own")
        copy = options.pop("copy", None)
        if copy or (copy is None and not array.flags.writeable):
            array = array.copy()
    return array.__dlpack__(**options)


def module_name(name: str) -> str:
    """Return what one of NumPy 2's private modules is called in the NumPy that is installed."""
    if not IS_NUMPY_1:
        return name
    return re.sub(r"\.lib\._(\w+)_impl$", r".lib.\1", name).replace("._core.", ".core.")


def vecdot(x: np.ndarray, y: np.ndarray, axis: int = -1) -> np.ndarray:
    """NumPy 2's function of this name, for the ops' references."""
    return np.sum(np.moveaxis(x, axis, -1).conj() * np.moveaxis(y, axis, -1), -1)


def vector_norm(x: np.ndarray, p: float = 2, axis: Any = None, keepdim: bool = False) -> Any:
    """NumPy 2's `linalg.vector_norm`, for the ops' references."""
    axes = range(x.ndim) if axis is None else np.atleast_1d(axis).tolist()
    moved = np.moveaxis(x, list(axes), range(len(axes)))
    rest = moved.shape[len(axes) :]
    rows = moved.reshape(int(np.prod(moved.shape[: len(axes)])), *rest)
    norms = np.linalg.norm(rows, p, 0)
    return np.expand_dims(norms, tuple(axes)) if keepdim else norms


def solve(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """NumPy 2's `linalg.solve` of matrices. NumPy 1 takes a `y` with one axis fewer as vectors."""
    return np.linalg.solve(x, y[(None,) * (x.ndim - y.ndim)])


def sign(x: np.ndarray) -> np.ndarray:
    """NumPy 2's `sign`. For a complex number, NumPy 1 gives the sign of its real part."""
    return x / (np.abs(x) + (x == 0)) if np.iscomplexobj(x) else np.sign(x)
