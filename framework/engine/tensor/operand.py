"""What eager tensors and recorded values have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle import ops
from paddle.devices import DType, Place
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.devices.threadsafe import cached_property
from paddle.ops import Op, Spec
from paddle.ops.core.signature import freeze, naming
from paddle.ops.core.sizes import Shape, Size, is_assumed
from paddle.ops.core.spec import SCALARS

from . import shapes
from .hostdata import host_array
from .modes import current_mode
from .subscripts import read_subscript, write_subscript


def size_is(size: Any, number: int, complaint: str = "") -> bool:
    """Return whether a size is a number.

    Where a run decides that, only compiled eager code finds out.

    An exported model takes the answer to be no, and raises the `complaint` if that is wrong.
    """
    if type(size) is not Size or is_assumed(size):
        return size == number
    return current_mode().outermost.size_is(size, number, complaint)


def accept(
    op: Op, operands: Sequence[Any], attrs: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """Return a user's call, with arrays and lists as tensors and its attributes frozen."""
    with naming(op.name):
        if not op.creates and not any(isinstance(x, Operand) for x in operands):
            kinds = " and ".join(type(x).__name__ for x in operands) or "nothing"
            raise invalid_type(f"got {kinds}, expected a Tensor")
        beside = next((x._spec.place for x in operands if isinstance(x, Operand)), None)
        frozen = {name: freeze(name, value) for name, value in attrs.items()}
        has_floats = any(isinstance(x, Operand) and x.dtype.is_inexact for x in operands)
        numbers = (float(x) if has_floats and _is_too_long(x) else x for x in operands)
        return [_as_operand(x, beside) for x in numbers], frozen


def _is_too_long(x: Any) -> bool:
    return type(x) is int and not -(2**63) <= x < 2**63


def _as_operand(x: Any, place: Place | None) -> Any:
    if x is None or type(x) in SCALARS or isinstance(x, Operand):
        if _is_too_long(x):
            raise invalid_argument(f"got the integer {x}, expected one that fits in int64")
        return x
    if isinstance(x, np.generic) and type(x.item()) in SCALARS:
        return x.item()
    for kind in (int, float):  # subclasses, such as an IntEnum
        if isinstance(x, kind):
            return kind(x)
    if isinstance(x, np.ndarray | list | tuple):
        return current_mode().constant(host_array(x), place)
    raise invalid_type(f"got a {type(x).__name__}, expected a Tensor or a number")


def write_in_place(target: Operand, value: Any) -> Any:
    """Give `target` the elements of `value`, as every in-place op does. Returns `target`."""
    if not isinstance(value, Operand):
        value = _as_operand(value, target._spec.place)
    value = (
        ops.convert(value, target.dtype)
        if isinstance(value, Operand)
        else ops.full_like(target, value)
    )
    current_mode().write(
        target, value if value.dims == target.dims else ops.expand(value, target.dims)
    )
    return target


def _reflected(op: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda self, other: op(other, self)


class Operand:
    """A tensor in either mode. `paddle.tensor` adds the public functions as methods."""

    __slots__ = ("__dict__", "__weakref__", "_spec")
    __array_priority__ = 100  # NumPy arrays leave their operators to the reflected ones here
    _spec: Spec
    stop_gradient: bool

    @property
    def dims(self) -> Shape:
        """The shape as a tuple, in which an unknown size is a symbol that supports arithmetic."""
        return self._spec.shape

    @property
    def shape(self) -> list[Any]:
        """The size of each axis. In a Program, -1 is a size that is not known yet."""
        return shapes.Size(self._spec.shape)

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self._spec.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._spec.shape)

    @property
    def size(self) -> Any:
        """The number of elements. Called, as in PyTorch, it gives the shape or an axis's size."""
        if type(count := self._count) is not int:
            return count
        count = shapes.Count(count)
        count.shape = shapes.Size(self.shape)
        return count

    @property
    def _count(self) -> int:
        return self._spec.size

    @property
    def requires_grad(self) -> bool:
        """The opposite of `stop_gradient`."""
        return not self.stop_gradient

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        self.stop_gradient = not value

    __add__, __radd__ = ops.add.entry(), _reflected(ops.add.entry())
    __sub__, __rsub__ = ops.subtract.entry(), _reflected(ops.subtract.entry())
    __mul__, __rmul__ = ops.multiply.entry(), _reflected(ops.multiply.entry())
    __truediv__, __rtruediv__ = ops.divide.entry(), _reflected(ops.divide.entry())
    __div__, __rdiv__ = __truediv__, __rtruediv__
    __floordiv__, __rfloordiv__ = ops.floor_divide.entry(), _reflected(ops.floor_divide)
    __mod__, __rmod__ = ops.remainder.entry(), _reflected(ops.remainder)
    __pow__, __rpow__ = ops.power, _reflected(ops.pow)
    __matmul__, __rmatmul__ = ops.matmul.entry(), _reflected(ops.matmul)
    __and__, __rand__ = ops.bitwise_and.entry(), _reflected(ops.bitwise_and)
    __or__, __ror__ = ops.bitwise_or.entry(), _reflected(ops.bitwise_or)
    __xor__, __rxor__ = ops.bitwise_xor.entry(), _reflected(ops.bitwise_xor)
    __lt__, __le__ = ops.less_than.entry(), ops.less_equal.entry()
    __gt__, __ge__ = ops.greater_than.entry(), ops.greater_equal.entry()
    __neg__, __abs__ = ops.negative.entry(), ops.abs.entry()
    __invert__ = ops.bitwise_not.entry()
    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> Any:
        return ops.equal(self, other) if isinstance(other, _COMPARABLE) else NotImplemented

    def __ne__(self, other: Any) -> Any:
        return ops.not_equal(self, other) if isinstance(other, _COMPARABLE) else NotImplemented

    def __pos__(self) -> Any:
        return self

    def __getitem__(self, subscript: Any) -> Any:
        return read_subscript(self, subscript, self._tensor)

    def __setitem__(self, subscript: Any, value: Any) -> None:
        value = (
            _as_operand(value, self._spec.place) if not isinstance(value, list | tuple) else value
        )
        if not (isinstance(value, Operand) or type(value) in SCALARS):
            value = current_mode().constant(host_array(value, self.dtype), self._spec.place)
        write_in_place(*write_subscript(self, subscript, value, self._tensor))

    def _as_attribute(self) -> Any:
        """Return the elements, for an op that takes them as a shape or another attribute."""
        if self.dtype.kind in "iu" and not current_mode().outermost.can_read(self):
            return ops.copy(self)._as_attribute()
        return self.tolist()

    def _tensor(self, data: Any) -> Any:
        return _as_operand(data, self._spec.place)

    def __len__(self) -> int:
        if not self._spec.shape:
            raise invalid_type("len() got a 0-D tensor, expected at least one axis")
        return self._spec.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


_COMPARABLE = (Operand, int, float, complex, Size, np.ndarray, np.generic, list, tuple)


class Trainable:
    """What a parameter has besides its values, in either mode."""

    stop_gradient: bool
    regularizer: Any = None
    need_clip = True
    #: Whether it is the table of an embedding with `sparse=True`.
    _is_sparse_table = False
    is_distributed = False  # every rank holds the whole of it

    @cached_property
    def optimize_attr(self) -> dict[str, float]:
        return {"learning_rate": 1.0}

    @property
    def learning_rate(self) -> float:
        """Scales the optimizer's learning rate for this parameter."""
        return self.optimize_attr["learning_rate"]

    @learning_rate.setter
    def learning_rate(self, value: float) -> None:
        self.optimize_attr["learning_rate"] = value

    @property
    def trainable(self) -> bool:
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self.stop_gradient = not value
