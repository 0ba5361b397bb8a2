"""Ops that call back into Python while a Program runs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices import Array, Device, dtypes
from ..core.samples import Sample
from ..core.sizes import Size
from ..core.spec import SCALARS, Spec
from ..core.table import primitive


def _on_host(device: Device, arrays: Any) -> list[Any]:
    return [np.array(device.to_host(x)) if hasattr(x, "shape") else x for x in arrays]


@primitive(
    creates=True,
    stateful=True,
    takes_device=True,
    widens=False,
    gradient=False,
    rule=lambda *_, action: Spec((0,), dtypes.bool_),
    samples=[Sample((2,), action=len)],
)
def host_effect(device: Device, *arrays: Array, action: Callable[..., Any]) -> Array:
    """Call a function with copies of the operands as NumPy arrays, in order with other effects."""
    action(*_on_host(device, arrays))
    return device.xp.zeros(0, bool)


@primitive(
    creates=True,
    stateful=True,
    takes_device=True,
    widens=False,
    gradient=False,
    rule=lambda *_, function, results: tuple(
        Spec((Size.unknown("size") if n is None else n for n in shape), dtype)
        for shape, dtype in results
    ),
    samples=[Sample((2,), function=np.modf, results=[((2,), dtypes.float32)] * 2)],
    tested_dtypes=[dtypes.float32],
    reference=lambda x, **_: (x - np.trunc(x), np.trunc(x)),
)
def host_call(
    device: Device, *arrays: Array, function: Callable[..., Any], results: Any
) -> tuple[Array, ...]:
    """A function of NumPy arrays. `results` has shapes and dtypes, with None for a free size."""
    made = function(*_on_host(device, arrays))
    pairs = zip(made, results, strict=False)
    converted = [device.from_host(np.array(x, dtype.numpy)) for x, (_, dtype) in pairs]
    return (*converted, *made[len(results) :])


@primitive(
    creates=True,
    stateful=True,
    rule=lambda *, source: SCALARS[int],
    samples=[Sample(source=int)],
    reference=lambda source: 0,
)
def host_key(xp: Any, *, source: Callable[[], int]) -> Array:
    """`next_key` from another stream, such as that of a Program with a seed of its own."""
    return source()


@primitive(
    creates=True,
    stateful=True,
    rule=lambda *, source: SCALARS[float],
    samples=[Sample(source=float)],
    reference=lambda source: 0,
)
def host_value(xp: Any, *, source: Callable[[], float]) -> Array:
    """A number, such as a learning rate, that a Program asks for each time that it runs."""
    return float(source())
