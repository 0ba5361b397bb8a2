"""Joins what different paths through a branch or a loop give into one set of results.

That is any pytree of lists, tuples and dicts. Python numbers that differ become weak tensors, and
lists that differ in length become tensor arrays. Other Python values must be the same on every
path.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from paddle import ops
from paddle.devices import DType
from paddle.devices.errors import invalid_argument
from paddle.ops import Spec
from paddle.ops.core.promotion import common_dtype
from paddle.ops.core.sizes import Symbol, symbols
from paddle.ops.core.spec import SCALARS

from ...tensor.modes import current_mode
from ...tensor.operand import Operand
from ...tensor.pytree import children, leaves, rebuilt
from .columns import Column, Table, held_in, is_item, pattern_of, uneven_axes
from .tensor_array import TensorArray


class _Unset:
    def __repr__(self) -> str:
        return "UNSET"


#: Stands for a value that nothing will read on this path. It takes the form that the others give.
UNSET: Any = _Unset()
#: An empty tensor array.
EMPTY: Any = _Unset()

Builder = Callable[[Iterator[Any]], Any]


def _is_number(x: Any) -> bool:
    return isinstance(x, Operand) or type(x) in SCALARS


def _is_same(x: Any, y: Any) -> bool:
    if type(x) is type(y) is TensorArray:
        return x.stacked is y.stacked and x.kind is y.kind
    is_plain = type(x) is type(y) and (type(x) in SCALARS or isinstance(x, str | bytes))
    return x is y or (is_plain and repr(x) == repr(y) and x == y)  # 0.0 is not -0.0


class _Part(NamedTuple):
    """One of the tensors that hold a list, which is made only in the block of the list's branch."""

    #: A table, or a list of items.
    items: Any
    column: int
    #: None for the column's elements, or the axis whose lengths are meant.
    axis: int | None


def _layout(items: Any) -> tuple[Any, list[tuple[bool, set[int]]]]:
    """Return the items' pattern, and for each column `is_numbers` and the uneven axes."""
    if type(items) is Table:
        return items.pattern, [(x.is_numbers, set(x.lengths)) for x in items.columns]
    return pattern_of(items[0]), [
        (
            not isinstance(column[0], Operand) or column[0]._spec.weak,
            uneven_axes([getattr(x, "dims", ()) for x in column]),
        )
        for column in zip(*map(held_in, items), strict=False)
    ]


def _join_lists(branches: Sequence[Any], slots: list[Sequence[Any]]) -> Builder:
    contents = [x if x is UNSET else getattr(x, "table", x) or EMPTY for x in branches]
    layouts = [_layout(x) for x in contents if type(x) is not _Unset]
    if not layouts:
        return lambda _: TensorArray()
    if len({repr((pattern, [x for x, _ in columns])) for pattern, columns in layouts}) > 1:
        raise invalid_argument("the paths through a branch or a loop put unlike items in a list")
    pattern, first = layouts[0]
    uneven = [sorted(set().union(*(x[n][1] for _, x in layouts))) for n in range(len(first))]
    for n, axes in enumerate(uneven):
        for axis in (None, *axes):
            slots.append([x if type(x) is _Unset else _Part(x, n, axis) for x in contents])

    def build(values: Iterator[Any]) -> TensorArray:
        columns = [
            Column(next(values), {axis: next(values) for axis in axes}, is_numbers)
            for (is_numbers, _), axes in zip(first, uneven, strict=True)
        ]
        return TensorArray(Table(pattern, tuple(columns)))

    return build


def _is_list(x: Any) -> bool:
    if isinstance(x, TensorArray):
        return x.kind is list
    return type(x) is list and all(map(is_item, x))


def _described(x: Any) -> str:
    if isinstance(x, Operand):
        return f"a tensor of {x._spec}"
    return repr(x) if children(x) is None else f"a {type(x).__name__} of {len(children(x) or ())}"


def join(branches: Sequence[Any], slots: list[Sequence[Any]]) -> Builder:
    """Add what differs between branches to `slots`. The result builds the tree from new values."""
    given = [x for x in branches if x is not UNSET] or [UNSET]
    first, parts = given[0], [children(x) for x in given]
    is_whole = len(given) == len(branches)
    may_be_inner = isinstance(first, Operand | TensorArray) or parts[0] is not None
    if all(_is_same(x, first) for x in given) and (is_whole or not may_be_inner):
        return lambda _: first
    if all(map(_is_number, given)):
        slots.append(branches)
        return next
    if all(type(x) is type(first) for x in given) and parts[0] is not None:
        keys = list(parts[0])
        if all(list(each or ()) == keys for each in parts):
            count, rows = len(slots), [None if x is UNSET else children(x) for x in branches]
            built = [join([UNSET if r is None else r[key] for r in rows], slots) for key in keys]
            if is_whole and len(slots) == count and all(x is not UNSET for x in leaves(first)):
                return lambda _: first
            return lambda values: rebuilt(first, [part(values) for part in built])
    if all(map(_is_list, given)):
        return _join_lists(branches, slots)
    if all(type(x) is list for x in given) and len(set(map(len, given))) > 1:
        other = next(item for x in given for item in x if not is_item(item))
        raise invalid_argument(
            "a list whose length depends on a tensor takes tensors, numbers and tuples of them, "
            f"but got {_described(other)}"
        )
    raise invalid_argument(
        f"got {' and '.join(map(_described, given))} on different paths through a branch or a "
        "loop, expected tensors and numbers in the same places, and all else the same"
    )


def realized(x: Any) -> Any:
    """Return a slot's item as a tensor of the current recorder, unless it is UNSET or EMPTY."""
    if type(x) is _Part:
        column = (x.items if type(x.items) is Table else Table.of(x.items)).columns[x.column]
        return column.padded if x.axis is None else column.sizes(x.axis)
    return current_mode().number(x) if type(x) in SCALARS else x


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
            f"got {' and '.join(map(repr, specs))} on different paths through a branch or a loop, "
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
    """Return a slot's item as a tensor of the slot's form."""
    zero = {"b": False, "f": 0.0, "c": 0j}.get(form.dtype.kind, 0)
    is_absent = x is UNSET or x is EMPTY
    x = current_mode().number(zero) if is_absent else x
    if form.weak:
        return x if x.dtype is form.dtype else x + zero
    if not x._spec.weak:
        return x
    free = 0 if is_absent else 1
    return ops.full(x, tuple(free if size is None else size for size in form.shape), form.dtype)
