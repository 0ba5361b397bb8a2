"""NumPy's and SciPy's names as CuPy offers them, with CuPy's limits."""

import contextvars
import functools
import json
import os
import types
from pathlib import Path

import numpy as np

from . import _kernels
from ._array import ndarray
from ._calls import asarray, compute, scatter, unwrap, write
from .cuda import get_current_stream
from .double import Misuse


def _words(text):
    return frozenset(text.split())


_ABSENT = {
    "cupy": _words(
        "insert block unstack vecdot matvec vecmat geomspace nanquantile nanpercentile "
        "histogram_bin_edges spacing einsum_path errstate seterr"
    ),
    "cupy.linalg": _words(
        "svdvals multi_dot vector_norm matrix_norm vecdot outer trace diagonal tensordot"
    ),
    "cupyx.scipy.special": _words("softplus iv jv factorial comb"),
}
_NO_KEYWORD = _words("where initial like device stable hermitian")
_NO_KEYWORD_IN = {
    "take": {"mode"},
    "clip": {"min", "max"},
    "reshape": {"shape"},
    "count_nonzero": {"keepdims"},
    "cholesky": {"upper"},
    "einsum": {"out"},
    "unique": {"sorted"},
    "var": {"mean", "correction"},
    "std": {"mean", "correction"},
}
_ON_HOST = _words(
    "shape ndim size result_type can_cast promote_types issubdtype isdtype broadcast_shapes "
    "may_share_memory shares_memory iscomplexobj isrealobj isscalar isfortran iterable "
    "min_scalar_type common_type"
)
_CREATING = _words(
    "zeros ones full arange linspace logspace eye identity tri indices tril_indices triu_indices "
    "diag_indices bartlett blackman hamming hanning kaiser fftfreq rfftfreq einsum"
)
_KEEPING_LAYOUT = _words(
    "zeros ones full zeros_like ones_like full_like asfortranarray astype copy"
)
_WRITING = _words("copyto put put_along_axis putmask place fill_diagonal")
_SYNCHRONIZING = _words(
    "nonzero argwhere flatnonzero unique unique_all unique_counts unique_inverse unique_values "
    "bincount compress extract histogram histogram2d histogramdd trim_zeros union1d intersect1d "
    "setdiff1d setxor1d place tril_indices triu_indices unravel_index ravel_multi_index"
)
_CUBLAS = _words("matmul dot tensordot inner einsum")
_AT_DTYPES = {
    "add": _words("int32 int64 uint32 uint64 float16 float32 float64"),
    "subtract": _words("int32 uint32"),
    **dict.fromkeys(["maximum", "minimum"], _words("int32 int64 uint32 uint64 float32 float64")),
}


@functools.cache
def _listed_names():
    path = os.environ.get("CUPY_NAMES")
    return json.loads(Path(path).read_text()) if path else {}


def _check_operands(operands):
    for x in operands:
        if not isinstance(x, ndarray | np.generic | int | float | complex):
            raise TypeError(f"Unsupported type {type(x)}")


def _into(out, kernel, args, kwargs, layout="C", casting="same_kind"):
    """Compute, into `out` if there is one."""
    if out is None:
        return compute(kernel, args, kwargs, layout)

    def store(target, *args, **kwargs):
        np.copyto(target, kernel(*args, **kwargs), casting)

    write(store, out, *args, **kwargs)
    return out


class ufunc:
    def __init__(self, model, kernel):
        self.name = self.__name__ = model.__name__
        self.nin, self.nout, self._model, self._kernel = model.nin, model.nout, model, kernel

    def __call__(self, *args, out=None, dtype=None, casting="same_kind"):
        _check_operands(args)
        if len(args) == self.nin + 1:
            *args, out = args
        if isinstance(out, tuple):
            (out,) = out
        options = {} if dtype is None else {"dtype": dtype, "casting": casting}
        return _into(out, self._kernel, args, options, casting=casting)

    def _as(self, method, **functions):
        if self.name not in functions:
            raise NotImplementedError(f"`cupy_{self.name}.{method}` is not supported yet")
        return _function("cupy", functions[self.name], getattr(np, functions[self.name]))

    def reduce(self, array, axis=0, dtype=None, out=None, keepdims=False):
        reduce = self._as("reduce", add="sum", multiply="prod")
        return reduce(array, axis, dtype=dtype, out=out, keepdims=keepdims)

    def accumulate(self, array, axis=0, dtype=None, out=None):
        accumulate = self._as("accumulate", add="cumsum", multiply="cumprod")
        return accumulate(array, axis, dtype=dtype, out=out)

    def reduceat(self, array, indices, axis=0, dtype=None, out=None):
        self._as("reduceat", add="sum")
        return _into(out, np.add.reduceat, (array, asarray(indices), axis, dtype), {})

    def outer(self, x, y):
        return self(x[(...,) + (None,) * y.ndim], y)

    def at(self, a, indices, b):
        if self.name not in _AT_DTYPES:
            raise NotImplementedError(f"`cupy_{self.name}.at` is not supported yet")
        if a.dtype.name not in _AT_DTYPES[self.name]:
            raise TypeError(f"cupy.{self.name}.at does not support {a.dtype}")
        scatter(functools.partial(_kernels.accumulate_at, self._model), a, indices, b)


def _note_host_traffic(module, name, args, kwargs):
    """Count, or refuse under capture, what CuPy's own version does besides launching kernels."""
    stream = get_current_stream()
    if stream.is_capturing() and (name in _CUBLAS or module == "cupy.linalg"):
        raise NotImplementedError("calling cuBLAS API during stream capture is unsupported")
    if stream.is_capturing() and module == "cupy.fft":
        raise Misuse("a graph would outlive its cuFFT plan, which CuPy keeps in a cache of 16")
    if name in ("rfft2", "rfftn") and args[0].data.ptr % (2 * args[0].dtype.itemsize):
        raise RuntimeError("CUFFT_INVALID_VALUE")
    repeats = kwargs.get("repeats", args[1] if len(args) > 1 else 1) if name == "repeat" else 1
    if name in _SYNCHRONIZING or (name == "where" and len(args) == 1) or np.ndim(repeats):
        stream._transfer("syncs")
    if name in ("concatenate", "concat", "stack") and len(args[0]) > 8:
        stream._transfer("uploads")  # the table of the operands' addresses


#: What `cupyx.errstate` has chosen.
linalg_errors = contextvars.ContextVar("linalg_errors", default="ignore")


def _solver(model):
    """Unless it is asked to raise, CuPy gives garbage for a matrix that it cannot factor."""

    def solve(*arrays):
        if linalg_errors.get() == "raise":
            get_current_stream()._transfer("syncs")
        try:
            return model(*arrays)
        except np.linalg.LinAlgError:
            if linalg_errors.get() == "raise":
                raise
            return np.full_like(arrays[-1], np.nan)

    return solve


def _function(module, name, model):
    kernel = _kernels.REPLACED.get(name, model) if module == "cupy" else model
    if module == "cupy.linalg" and name in ("inv", "solve", "cholesky"):
        kernel = _solver(model)
    refused = _NO_KEYWORD.union(_NO_KEYWORD_IN.get(name, ()))
    if name == "copyto":
        refused -= {"where"}

    def function(*args, **kwargs):
        if name in _ON_HOST:
            return kernel(*(x._host if isinstance(x, ndarray) else x for x in args), **kwargs)
        if unknown := refused.intersection(kwargs):
            raise TypeError(f"{name}() got an unexpected keyword argument {min(unknown)!r}")
        if name in ("take", "put") and isinstance(args[1], list | tuple | np.ndarray):
            args = (args[0], asarray(args[1]), *args[2:])
        if name in ("where", "matmul", "copyto"):
            _check_operands(args[:2] if name == "copyto" else args)
        if name not in _CREATING and args and module != "cupyx.scipy.special":
            first = []
            unwrap(args[0], first)
            if not first and not name.startswith("atleast"):
                raise TypeError(f"{name}: unsupported type {type(args[0])}")
        if module == "cupy.linalg" and name != "norm" and args[0].dtype.itemsize == 2:
            raise TypeError(f"array type {args[0].dtype} is unsupported in linalg")
        _note_host_traffic(module, name, args, kwargs)
        if name == "copyto" and isinstance(args[0], ndarray):
            with args[0].device:  # the one function that crosses devices
                source = asarray(args[1]) if isinstance(args[1], ndarray) else args[1]
                return write(kernel, args[0], source, *args[2:], **kwargs)
        if name in _WRITING:
            return write(kernel, *args, **kwargs)
        out = kwargs.pop("out", None)
        return _into(out, kernel, args, kwargs, "K" if name in _KEEPING_LAYOUT else "C")

    function.__name__ = name
    return function


def forwarder(namespace, model, kernel=None):
    """The `__getattr__` of a module whose globals are `namespace`, and which mirrors `model`."""
    module = namespace["__name__"]

    def lookup(name):
        listed = _listed_names().get(module)
        exists = name in listed if listed else name not in _ABSENT.get(module, ())
        if not exists or name.startswith("_"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        value = getattr(model, name)
        if isinstance(value, np.ufunc) and value.signature is None:
            value = ufunc(
                value, kernel(value) if kernel else _kernels.REPLACED.get(value.__name__, value)
            )
        elif isinstance(value, types.ModuleType):
            if name not in ("linalg", "fft", "lib", "stride_tricks", "exceptions"):
                raise AttributeError(f"the test double does not model {module}.{name}")
            inner = types.ModuleType(f"{module}.{name}")
            inner.__getattr__ = forwarder(vars(inner), value)
            value = inner
        elif callable(value) and not isinstance(value, type):
            value = _function(module, name, value)
        namespace[name] = value
        return value

    return lookup
