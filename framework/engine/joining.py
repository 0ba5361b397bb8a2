"""Joins what different ways through a branch or a loop give into one set of results.

That is any nest of lists, tuples and dicts. Python numbers that differ become weak tensors, and
lists that differ in length become tensor arrays. Other Python values must be the same every way.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from paddle import ops
from paddle.devices import DType
from paddle.devices.errors import invalid_argument
from paddle.ops import Spec
from paddle.ops.promotion import common_dtype, default_of
from paddle.ops.sizes import Symbol, symbols
from paddle.ops.spec import SCALARS

from . import aliases
from .graph.operand import Operand, current_mode
from .graph.structure import children, rebuilt
from .tensor_array import TensorArray, check_items


class _Unset:
    def __repr__(self) -> str:
        return "UNSET"


#: Stands for a value that nothing will read on this way. It takes the form that the others give.
UNSET: Any = _Unset()
#: An empty tensor array.
EMPTY: Any = _Unset()

Builder = Callable[[Iterator[Any]], Any]


def _is_number(x: Any) -> bool:
    return x is EMPTY or isinstance(x, Operand) or type(x) in SCALARS


def _is_same(x: Any, y: Any) -> bool:
    is_plain = type(x) is type(y) and (type(x) in SCALARS or isinstance(x, str | bytes))
    return x is y or (is_plain and repr(x) == repr(y) and x == y)  # 0.0 is not -0.0


def _as_array(x: Any) -> Any:
    items = x.stacked if isinstance(x, TensorArray) else x
    return EMPTY if items is None or (type(items) is list and not items) else items


def _described(x: Any) -> str:
    if isinstance(x, Operand):
        return f"a tensor of {x._spec}"
    return repr(x) if children(x) is None else f"a {type(x).__name__} of {len(children(x) or ())}"


def join(ways: Sequence[Any], slots: list[Sequence[Any]]) -> Builder:
    """Add to `slots` what differs between the ways. The result builds the nest from new values."""
    given = [x for x in ways if x is not UNSET] or [UNSET]
    first, parts = given[0], [children(x) for x in given]
    is_whole = len(given) == len(ways)
    may_be_inner = isinstance(first, Operand | TensorArray) or parts[0] is not None
    if all(_is_same(x, first) for x in given) and (is_whole or not may_be_inner):
        return lambda _: first
    if all(map(_is_number, given)):
        slots.append(ways)
        return next
    if all(type(x) is type(first) for x in given) and parts[0] is not None:
        keys = list(parts[0])
        if all(list(each or ()) == keys for each in parts):
            count, rows = len(slots), [None if x is UNSET else children(x) for x in ways]
            built = [join([UNSET if r is None else r[key] for r in rows], slots) for key in keys]
            if is_whole and len(slots) == count:
                return lambda _: first
            return lambda values: rebuilt(first, [part(values) for part in built])
    if all(
        isinstance(x, TensorArray) or (type(x) is list and all(map(_is_number, x))) for x in given
    ):
        slots.append([_as_array(x) for x in ways])
        return lambda values: TensorArray(next(values))
    raise invalid_argument(
        f"got {' and '.join(map(_described, given))} on different ways through a branch or a loop, "
        "expected tensors and numbers in the same places, and all else the same"
    )


def realized(x: Any) -> Any:
    """A slot's item as a tensor of the current recorder, unless it is UNSET or EMPTY."""
    if type(x) is list:
        if aliases.is_watched():
            check_items(x)
        return ops.stack(*(y if isinstance(y, Operand) else ops.full(y, (), _dtype(y)) for y in x))
    return current_mode().number(x) if type(x) in SCALARS else x


def _dtype(number: Any) -> DType:
    return default_of(SCALARS[type(number)].dtype)


class Form(NamedTuple):
    """What a result is like. None stands for a size that differs, or that is made in a block."""

    shape: tuple[Any, ...]
    dtype: DType
    weak: bool


def common_form(items: Sequence[Any], inner: Collection[Symbol]) -> Form:
    specs: list[Spec] = [x._spec for x in items if isinstance(x, Operand)]
    tensors, dtype = [x for x in specs if not x.weak], common_dtype(specs)
    if any(x.dtype is not dtype or x.ndim != tensors[0].ndim for x in tensors):
        raise invalid_argument(
            f"got {' and '.join(map(repr, specs))} on different ways through a branch or a loop, "
            "expected one dtype and one number of axes"
        )
    shape = [
        sizes[0] if len(set(sizes)) == 1 and symbols(sizes[0]).isdisjoint(inner) else None
        for sizes in zip(*(x.shape for x in tensors), strict=True)
    ]
    if any(x is EMPTY for x in items):
        shape[0] = None
    return Form(tuple(shape), dtype, not tensors)


def conformed(x: Any, form: Form) -> Any:
    """A slot's item as a tensor of the slot's form."""
    zero = {"b": False, "f": 0.0, "c": 0j}.get(form.dtype.kind, 0)
    is_absent = x is UNSET or x is EMPTY
    x = current_mode().number(zero) if is_absent else x
    if form.weak:
        return x if x.dtype is form.dtype else x + zero
    if not x._spec.weak:
        return x
    free = 0 if is_absent else 1
    return ops.full(x, tuple(free if size is None else size for size in form.shape), form.dtype)
