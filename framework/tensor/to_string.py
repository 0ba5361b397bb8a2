"""Tensors as text."""

import math
from typing import Any

import numpy as np

from paddle.devices.errors import invalid_argument
from paddle.engine import Parameter, Tensor

__all__ = ["set_printoptions"]
NOT_METHODS = __all__

_INDENT = " " * len("Tensor(")
_options: dict[str, Any] = {
    "precision": 8,
    "threshold": 1000,
    "edgeitems": 3,
    "sci_mode": False,
    "linewidth": 80,
}


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """Choose how tensors print. None leaves a setting as it is.

    A tensor of more than `threshold` elements shows `edgeitems` of them at each end of an axis.
    """
    values = precision, threshold, edgeitems, sci_mode, linewidth
    given = {name: value for name, value in zip(_options, values, strict=True) if value is not None}
    for name, value in given.items():
        if type(value) is not type(_options[name]) or value < 0:
            expected = "a bool" if name == "sci_mode" else "an integer that is not negative"
            raise invalid_argument(f"set_printoptions: got {name}={value!r}, expected {expected}")
    _options.update(given)


def _element(value: Any) -> str:
    digits = f".{_options['precision']}{'e' if _options['sci_mode'] else 'f'}"
    if isinstance(value, complex):
        return f"({value:{digits}})"
    if not isinstance(value, float):
        return str(value)
    is_whole = value.is_integer() or math.isinf(value)
    return f"{value:.0f}." if is_whole and not _options["sci_mode"] else format(value, digits)


def _shown(array: np.ndarray, edge: int) -> Any:
    """Nested lists of numbers, with an ellipsis for those left out."""
    if not array.ndim:
        return array.item()
    if len(array) <= 2 * edge:
        return [_shown(array[n, ...], edge) for n in range(len(array))]
    ends = array[:edge], array[len(array) - edge :]
    return [*_shown(ends[0], edge), ..., *_shown(ends[1], edge)]


def _numbers(item: Any) -> list[Any]:
    if isinstance(item, list):
        return [number for each in item for number in _numbers(each)]
    return [] if item is ... else [item]


def _elements(array: np.ndarray) -> str:
    """As in Paddle, the elements at the edges alone set the width of the columns."""
    edges = _shown(array, _options["edgeitems"])
    shown = edges if array.size > _options["threshold"] else array.tolist()
    width = max((len(_element(number)) for number in _numbers(edges)), default=0)
    is_signed = any(number.real < 0 for number in _numbers(edges))

    def cell(number: Any) -> str:
        text = _element(number)
        has_room = is_signed and len(text) < width and not number.real < 0
        return (" " * has_room + text).ljust(width)

    def laid_out(item: Any, ndim: int, indent: int) -> str:
        if item is ... or not ndim:
            return "..." if item is ... else cell(item)
        parts = [laid_out(each, ndim - 1, indent + 1) for each in item]
        if ndim == 1:
            count = max((_options["linewidth"] - indent) // (width + 2), 1)
            parts = [", ".join(parts[n : n + count]) for n in range(0, len(parts), count)]
        gap = "," + "\n" * max(ndim - 1, 1) + " " * (indent + 1)
        return f"[{gap.join(parts)}]"

    return laid_out(shown, array.ndim, len(_INDENT))


def tensor_to_string(x: Tensor) -> str:
    array = x._host().astype(x.dtype.widened.numpy, copy=False)
    title = "Parameter containing:\n" if isinstance(x, Parameter) else ""
    return (
        f"{title}Tensor(shape={list(x.dims)}, dtype={x.dtype.label}, place={x.place}, "
        f"stop_gradient={x.stop_gradient},\n{_INDENT}{_elements(array)})"
    )
