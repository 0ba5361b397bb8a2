"""The forms that the arguments of public functions come in."""

import functools
import sys
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import Place, PlaceLike, as_place, current_place
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.devices.places import SCOPED_PLACE, CUDAPinnedPlace
from paddle.engine import Operand, Tensor, TensorArray, contents, current_mode, setting, transfer
from paddle.ops.core.axes import as_axis
from paddle.ops.core.signature import freeze
from paddle.ops.core.sizes import Shape, can_compare, is_assumed
from paddle.ops.core.spec import SCALARS
from paddle.ops.shape.movement import flat as flat

from .conventions import F, public_with

Number = bool | int | float | complex
Ints = int | list[Any] | tuple[Any, ...] | Tensor

ONLY_INT, _SEQUENCES = frozenset({int}), (list, tuple)
NO_TENSORS = "got an empty list, expected at least one Tensor"


def ints(value: Any, name: Any = None) -> Shape:
    """One integer or several, each of which may be in an array or a tensor, as a tuple.

    `name` is the argument that follows, where a second integer given on its own would be lost.
    """
    if name is not None and not isinstance(name, str):
        raise invalid_type(f"got {value!r} and then {name!r}, expected the integers in one list")
    if isinstance(value, _SEQUENCES) and ONLY_INT.issuperset(map(type, value)):
        return tuple(value)
    if type(value) is int:
        return (value,)
    if _is_open(value):
        value = value.tolist()  # which says why it cannot be read
    frozen = freeze("integers", tuple(value) if isinstance(value, range | tuple) else value)
    if type(frozen) is not tuple:
        return (frozen,)
    return tuple(n[0] if type(n) is tuple and len(n) == 1 else n for n in frozen)


def _is_open(value: Any) -> bool:
    """Whether it is a tensor of which only a run knows how many elements it has."""
    return isinstance(value, Operand) and not can_compare(*value.dims)


def single(value: Any) -> Any:
    """A number that may be in an array or a tensor."""
    if type(value) is int:
        return value
    if len(values := ints([value] if _is_open(value) else value)) != 1:
        raise invalid_argument(f"got {len(values)} values, expected one")
    return values[0]


def one_axis(axis: Any, ndim: int) -> int:
    return as_axis(single(axis), ndim)


def real_axis(x: Tensor, axis: Any) -> int:
    """An axis of a tensor that must have one."""
    if not x.dims:
        raise invalid_argument("got a 0-D tensor, expected at least one axis")
    return one_axis(axis, x.ndim)


def reduced_axes(axis: Any) -> Any:
    """No axes at all stand for every axis, as None does."""
    return axis if axis is None or type(axis) is int else ints(axis) or None


def scalar(value: Any) -> Any:
    """A number as it is, and a tensor of one element without its axes."""
    return ops.reshape(value, ()) if isinstance(value, Operand) and value.ndim else value


def surely(test: Callable[..., Any], *values: Any) -> bool:
    """Whether a test holds of numbers, which in a trace may follow from its free sizes.

    It is taken not to hold of tensors, whose values are never checked.
    """
    if all(isinstance(x, Real) for x in values):
        return bool(test(*values))
    are_numbers = (x._spec.weak if isinstance(x, Operand) else type(x) in SCALARS for x in values)
    if not (is_assumed() and all(are_numbers)):
        return False
    numbers = (x if isinstance(x, Operand) else current_mode().number(x) for x in values)
    return bool(contents.formula(test(*numbers)))


def is_no_share(value: Any) -> bool:
    """Whether a number is surely not from 0 to 1."""
    return surely(lambda x: (x < 0) | (x > 1) | (x != x), value)


def with_size(x: Tensor, axis: int, size: Any) -> Tensor:
    """`x`, for which a Program checks when it runs that an axis has the size."""
    dims = x.dims
    return x if dims[axis] == size else ops.reshape(x, (*dims[:axis], size, *dims[axis + 1 :]))


def of_dtype(x: Tensor, value: Any) -> Tensor:
    """A tensor, an array or a number as a tensor of the dtype of `x`."""
    value = x._tensor(value)
    return ops.convert(value, x.dtype) if isinstance(value, Operand) else ops.scalar_like(x, value)


def or_dim_first(form: Callable[..., Any], **aliases: str) -> Callable[[F], F]:
    """Call `form` instead where the second argument is `dim`, as it is in PyTorch."""

    def decorate(function: F) -> F:
        form.__qualname__ = function.__qualname__
        other = public_with(None, **aliases)(form)

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            is_other = isinstance(args[1], int | np.integer) if args[1:] else "dim" in kwargs
            return (other if is_other else function)(*args, **kwargs)

        return call  # type: ignore[return-value]

    return decorate


def also_here(*names: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, for functions that Paddle keeps there and we define elsewhere."""

    def find(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"the module has no attribute {name!r}")
        return getattr(sys.modules["paddle"], name)

    return find


def tensors(values: Any) -> list[Any] | tuple[Any, ...]:
    values = list(values) if isinstance(values, TensorArray) else values
    if not isinstance(values, list | tuple):
        raise invalid_type(f"got a {type(values).__name__}, expected a list of Tensors")
    if not values:
        raise invalid_argument(NO_TENSORS)
    return values


def moved(x: Any, place: Place | None, blocking: bool = True) -> Any:
    """A tensor on a place. A recorded value has none, and stays as it is."""
    return transfer(x, place, blocking) if place and x._spec.place else x


def target_place(device: PlaceLike | None, pin_memory: bool = False) -> Place | None:
    place = None if device is None else as_place(device)
    return CUDAPinnedPlace() if pin_memory else place


def as_leaf(x: Any, requires_grad: bool) -> Any:
    """A new tensor, cut off from the history of those that it was made from."""
    if x.requires_grad:
        x.stop_gradient = True
    if requires_grad:
        x.stop_gradient = False
    return x


def create(
    make: Callable[[], Any],
    device: PlaceLike | None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Any:
    """The new tensor that `make` gives, as a leaf on the device asked for."""
    place = target_place(device, pin_memory)
    if place is None or place == current_place():
        x = moved(make(), place)
    else:
        with setting(SCOPED_PLACE, place):
            x = moved(make(), place)
    return as_leaf(x, requires_grad)
