"""Paddle's functions whose results' form depends on a size, for sizes that only a run knows."""

from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.engine import Operand, TensorArray, control, rewriting
from paddle.nn import LayerList, Sequential
from paddle.ops.core.signature import freeze
from paddle.ops.core.sizes import is_known
from paddle.tensor import reshaping, splitting
from paddle.tensor.arguments import real_axis


def _along_a_free_axis(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        x, axis = args[0] if args else None, args[1] if args[1:] else kwargs.get("axis", 0)
        dims = x.dims if isinstance(x, Operand) else ()
        is_free = type(axis) is int and -len(dims) <= axis < len(dims) and not is_known(dims[axis])
        if not is_free or args[2:] or kwargs.keys() - {"axis"}:
            return function(*args, **kwargs)
        return TensorArray(control.derived(ops.copy(reshaping.moveaxis(args[0], axis, 0)), x))

    return call


def _sections(size: Any, given: Any) -> Any:
    """The sizes of the parts of a split, as a tensor."""
    if not rewriting.is_number(given):
        return given.stack(0) if type(given) is TensorArray else given
    count = freeze("a count", given)
    return ops.full(size // count, (count,), dtypes.int64)


def _split(x: Any, num_or_sections: Any, axis: Any = 0, name: str | None = None) -> Any:
    size = x.dims[axis := real_axis(x, axis)]
    sections = ops.cast(_sections(size, num_or_sections), dtypes.int64)
    sections = ops.where(sections == -1, size - ops.sum(sections) - 1, sections)
    message = "(InvalidArgument) split: got sizes that do not add up to that of the axis"
    ops.raise_if((ops.sum(sections) != size) | ops.any(sections < 0), "ValueError", message)
    longest = freeze("a size", ops.max(ops.concat(sections, ops.full(0, (1,), dtypes.int64))))
    rows = (ops.cumsum(sections, 0) - sections)[:, None] + ops.iota((1, longest))
    padded = reshaping.moveaxis(ops.gather(x, ops.minimum(rows, size - 1), axis=axis), axis, 0)
    return TensorArray(control.Table(..., (control.Column(padded, {axis: sections}),)))


def _into_a_free_number(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        given = args[1] if args[1:] else kwargs.get("num_or_sections")
        is_free = rewriting.is_number(given) or rewriting.is_open(given)
        return (_split if is_free else function)(*args, **kwargs)

    return call


rewriting.STAND_INS.update(
    {x: _along_a_free_axis(x) for x in (splitting.unbind, splitting.unstack)}
    | {x: _into_a_free_number(x) for x in (splitting.split, splitting.chunk)}
)
rewriting.SEQUENCES.extend([LayerList, Sequential])
