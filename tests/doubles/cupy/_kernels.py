"""Functions of NumPy arrays that give CuPy's answer where it is not NumPy's."""

import numpy as np

_shuffler = np.random.default_rng(0)


def is_bfloat16(x):
    return hasattr(x, "dtype") and x.dtype.name == "bfloat16"


def astype(x, dtype, order="K", copy=True):
    """Floats saturate on their way to 32- and 64-bit integers."""
    result = x.astype(dtype, order=order, copy=bool(copy))
    if (x.dtype.kind == "f" or is_bfloat16(x)) and result.dtype.kind in "iu":
        limits, wide = np.iinfo(result.dtype), x.astype(np.float64)
        if limits.bits >= 32:
            result[wide >= limits.max] = limits.max
            result[wide <= limits.min] = limits.min
        if limits.bits == 32 and x.itemsize < 8:
            result[np.isnan(wide)] = 0
    return result


def power(x, y, **options):
    """A negative integer exponent gives the truncated result, not an error."""
    if np.result_type(x, y).kind != "i":
        return np.power(x, y, **options)
    result = np.power(x, abs(y), **options)
    return np.where((y < 0) & (abs(x) != 1), 0, result)


def widened(function):
    """`function`, accumulating bfloat16 in float32."""

    def run(*args, **options):
        if not is_bfloat16(args[0]) or options.get("dtype") not in (None, args[0].dtype):
            return function(*args, **options)
        options.pop("dtype", None)
        operands = [x for x in args if isinstance(x, np.ndarray)]
        wide = [x.astype(np.float32) if is_bfloat16(x) else x for x in args]
        result = function(*wide, **options)
        return result.astype(args[0].dtype) if all(map(is_bfloat16, operands)) else result

    return run


def _wrapped(x, index):
    """`index` with its integer arrays wrapped into range."""
    index = index if isinstance(index, tuple) else (index,)

    def axes(item):
        if item is None or item is ... or isinstance(item, bool | np.bool):
            return 0
        return item.ndim if isinstance(item, np.ndarray) and item.dtype == bool else 1

    axis, items = 0, []
    for item in index:
        if isinstance(item, np.ndarray) and item.dtype.kind in "iu" and axis < x.ndim:
            item = np.asarray(item.astype(np.int64) % max(x.shape[axis], 1))
        items.append(item)
        axis += x.ndim - sum(map(axes, index)) if item is ... else axes(item)
    return tuple(items)


def gather(x, index):
    return np.array(x[_wrapped(x, index)])


def _targets(x, index, values):
    """The coordinates that `index` selects, and the value for each, as flat arrays."""
    chosen = np.arange(x.size).reshape(x.shape)[_wrapped(x, index)]
    spread = np.empty(np.shape(chosen), x.dtype)
    spread[...] = values
    return np.unravel_index(np.ravel(chosen), x.shape or (1,)), spread.ravel()


def assign(x, index, values):
    """Of repeated indices the first wins, where in NumPy the last does."""
    if isinstance(values, np.ndarray):
        values = astype(values, x.dtype, copy=False)
    if index is ...:
        x[...] = values
        return
    coordinates, values = _targets(x, index, values)
    np.atleast_1d(x)[tuple(c[::-1].copy() for c in coordinates)] = values[::-1].copy()


def accumulate_at(ufunc, x, index, values):
    """ufunc.at in no fixed order, as with atomics."""
    coordinates, values = _targets(x, index, values)
    order = _shuffler.permutation(values.size)
    ufunc.at(np.atleast_1d(x), tuple(c[order] for c in coordinates), values[order])


def take(a, indices, axis=None):
    return np.take(a, np.asarray(indices).astype(np.int64), axis, mode="wrap")


def _along(a, indices, axis):
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if indices.ndim != a.ndim:
        raise ValueError("`indices` and `a` must have the same number of dimensions")
    index = list(np.indices(a.shape, sparse=True))
    index[axis] = indices
    return tuple(index)


def take_along_axis(a, indices, axis):
    a, axis = (a.ravel(), 0) if axis is None else (a, axis)
    return gather(a, _along(a, indices, axis))


def put_along_axis(arr, indices, values, axis):
    assign(arr, _along(arr, indices, axis), values)


def put(a, ind, v, mode="wrap"):
    np.put(a, ind, v, mode)


def sort(a, axis=-1, kind=None):
    return np.take_along_axis(a.ravel() if axis is None else a, argsort(a, axis, kind), axis)


def argsort(a, axis=-1, kind=None):
    if kind not in (None, "stable"):
        raise ValueError("kind can only be None or 'stable'")
    if is_bfloat16(a):
        raise NotImplementedError("Sorting arrays with dtype 'bfloat16' is not supported")
    return np.argsort(a, axis, kind="stable")


def argpartition(a, kth, axis=-1):
    return argsort(a, axis)


def ravel(a, order="C"):
    return np.ascontiguousarray(np.ravel(a, order))


def matmul(x, y, **options):
    if max(x.ndim, y.ndim) > 2 and (is_bfloat16(x) or is_bfloat16(y)):
        raise TypeError("matmul above 2-D does not support bfloat16")
    return widened(np.matmul)(x, y, **options)


REPLACED = {
    **{name: widened(getattr(np, name)) for name in ("sum", "prod", "mean", "dot")},
    **{
        function.__name__: function
        for function in (power, take, take_along_axis, put, put_along_axis, ravel, matmul)
    },
    **{function.__name__: function for function in (sort, argsort, argpartition, astype)},
}
