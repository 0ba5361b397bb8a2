"""What rewritten code does to lists, where a length or a position depends on a tensor."""

from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.ops.core.signature import freeze
from paddle.ops.core.sizes import apply

from ...tensor.operand import Operand, size_is
from ..control.tensor_array import Slots, TensorArray
from ..refusal import Unrecordable
from .arithmetic import arithmetic
from .operators import is_number, is_unknown, known, shown
from .ownership import owned
from .sequences import Indexed, indexed, is_open
from .settings import EXPORTING


def as_array(items: Any, kind: type = list) -> TensorArray:
    """Return a list or a tuple as an array. Only a saved model has no use for the difference."""
    if kind is tuple and not EXPORTING.get():
        raise Unrecordable("makes a tuple whose length depends on a tensor")
    array = TensorArray.of(items)
    array.kind = kind
    return array


def _kind(x: Any) -> Any:
    if isinstance(x, TensorArray):
        return x.kind
    return next((kind for kind in (list, tuple) if isinstance(x, kind)), None)


def _slots(count: Any) -> Slots:
    if not EXPORTING.get():
        raise Unrecordable("makes a list of None whose length depends on a tensor")
    return Slots(apply(max, count, 0))


def nones(items: Any) -> Any:
    """Return `[None for _ in items]`."""
    if not is_open(items):
        return [None for _ in items]
    return _slots(freeze("length", indexed(items).walked().count))


def unzip(callee: Callable[[Any], Any], function: Any, rows: Any) -> Any:
    """Return `function(*rows)`, where the function is named `zip`."""
    if function is not zip or not is_open(rows):
        return callee(function)(*rows)
    rows = callee(list)(rows)
    if size_is(rows.count, 0, "zip(*items) got no items, and so has no results to unpack"):
        return zip()
    return iter([as_array(column, tuple) for column in rows.unzipped()])


def in_order(items: Any, keys: Any, reverse: bool) -> TensorArray:
    """Return the items sorted by a number for each. Equal ones keep their order, as in Python."""
    values = TensorArray.of(keys).stack(0)
    if any(size != 1 for size in values.dims[1:]):
        raise Unrecordable("sorts by tensors that have several elements")
    return TensorArray.of(items)._rows(values.flatten().argsort(descending=bool(reverse)))


def binary(kind: str, a: Any, b: Any, in_place: bool = False) -> Any:
    """Apply a binary operator, which may join or repeat lists."""
    has_array = isinstance(a, TensorArray) or isinstance(b, TensorArray)
    if kind == "Add" and has_array and _kind(a) and _kind(b):
        if in_place and isinstance(a, TensorArray) and a.kind is list:
            a.extend(b)
            return a
        if _kind(a) is _kind(b) and not (in_place and isinstance(a, list)):
            joined = as_array(a, _kind(a))
            joined.extend(b)
            return joined
    elif kind == "Mod" and type(a) is str and (numbers := shown(b)) is not b:
        return f"{a} % {numbers}"
    elif kind == "Mult" and not in_place:
        items, times = (a, b) if _kind(a) else (b, a)
        if type(items) is list and items and all(x is None for x in items) and is_number(times):
            return _slots(freeze("times", times) * len(items))
        if _kind(items) and (is_number(times) or (has_array and type(times) is int)):
            return as_array(as_array(items).repeated(times), _kind(items))
    return arithmetic(kind, a, b, in_place)


def _growing(variable: Callable[[], Any], x: Any, added: Any) -> Any:
    """Return a variable's list `x`, as an array if it will get an unknown number of items."""
    cells = variable.__closure__ or ()
    if type(x) is list and is_open(added) and id(x) in owned(cells):
        x = cells[0].cell_contents = TensorArray.of(x)
    return x


def add_to(variable: Callable[[], Any], x: Any, added: Any) -> Any:
    """Do `x += added`, for the value of a variable."""
    return binary("Add", _growing(variable, x, added), added, True)


def extend(callee: Callable[[Any], Any], variable: Callable[[], Any], x: Any, added: Any) -> Any:
    """Do `x.extend(added)`, for the value of a variable."""
    if type(x) in (list, TensorArray) and is_open(added):
        x, added = _growing(variable, x, added), callee(list)(added)
    return callee(x.extend)(added)


def _positions(index: Any) -> Any:
    """Return a list or a range of unknown length, as a tensor that can index another."""
    if type(index) is Indexed and not index.is_iterator:
        return index.item(ops.iota((apply(max, freeze("length", index.count), 0),)))
    return index.stack(0) if type(index) is TensorArray and index.column().is_numbers else index


def subscript(x: Any, key: Any) -> Any:
    """Return `x[key]`."""
    if isinstance(x, list | tuple):
        parts = (key.start, key.stop, key.step) if type(key) is slice else (key,)
        if any(map(is_unknown, parts)):
            picked = as_array(x)[key]
            return as_array(picked, _kind(x)) if type(key) is slice else picked
    elif isinstance(x, Operand):
        key = tuple(map(_positions, key)) if type(key) is tuple else _positions(key)
    elif not isinstance(x, TensorArray):
        known(key)
    return x[key]
