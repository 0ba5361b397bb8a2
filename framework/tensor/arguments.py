"""The forms that the arguments of public functions come in."""

from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices import Place, PlaceLike, as_place, current_place
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.devices.places import SCOPED_PLACE, CUDAPinnedPlace
from paddle.engine.eager.tensor import Tensor
from paddle.engine.eager.transfer import transfer
from paddle.engine.graph.operand import Operand
from paddle.engine.graph.state import setting
from paddle.ops.axes import as_axis
from paddle.ops.signature import freeze
from paddle.ops.sizes import Shape

Number = bool | int | float | complex
Ints = int | list[Any] | tuple[Any, ...] | Tensor

_ONLY_INT = frozenset({int})


def ints(value: Any, name: Any = None) -> Shape:
    """One integer or several, each of which may be in an array or a tensor, as a tuple.

    `name` is the argument that follows, where a second integer given on its own would be lost.
    """
    if name is not None and not isinstance(name, str):
        raise invalid_type(f"got {value!r} and then {name!r}, expected the integers in one list")
    if type(value) in (list, tuple) and _ONLY_INT.issuperset(map(type, value)):
        return tuple(value)
    frozen = freeze("integers", tuple(value) if isinstance(value, range | tuple) else value)
    if type(frozen) is not tuple:
        return (frozen,)
    return tuple(n[0] if type(n) is tuple and len(n) == 1 else n for n in frozen)


def single(value: Any) -> Any:
    """A number that may be in an array or a tensor."""
    if type(value) is int:
        return value
    if len(values := ints(value)) != 1:
        raise invalid_argument(f"got {len(values)} values, expected one")
    return values[0]


def one_axis(axis: Any, ndim: int) -> int:
    return as_axis(single(axis), ndim)


def reduced_axes(axis: Any) -> Any:
    """No axes at all stand for every axis, as None does."""
    return axis if axis is None or type(axis) is int else ints(axis) or None


def scalar(value: Any) -> Any:
    """A number as it is, and a tensor of one element without its axes."""
    return ops.reshape(value, ()) if isinstance(value, Operand) and value.ndim else value


def tensors(values: Any) -> list[Any] | tuple[Any, ...]:
    if not isinstance(values, list | tuple):
        raise invalid_type(f"got a {type(values).__name__}, expected a list of Tensors")
    if not values:
        raise invalid_argument("got an empty list, expected at least one Tensor")
    return values


def moved(x: Any, place: Place | None, blocking: bool = True) -> Any:
    """A tensor on a place. A recorded value has none, and stays as it is."""
    return transfer(x, place, blocking) if place and x._spec.place else x


def target_place(device: PlaceLike | None, pin_memory: bool = False) -> Place | None:
    place = None if device is None else as_place(device)
    return CUDAPinnedPlace() if pin_memory else place


def as_leaf(x: Any, requires_grad: bool) -> Any:
    """A new tensor, cut off from the history of those that it was made from."""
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
