"""Tensors as text."""

from typing import Any

import numpy as np

from paddle.devices.errors import invalid_argument
from paddle.engine.eager.tensor import Parameter, Tensor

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
    if isinstance(value, np.complexfloating):
        return f"({complex(value):{digits}})"
    if not isinstance(value, np.floating):
        return str(value)
    number = float(value)
    return format(number, "#.0f" if number.is_integer() and not _options["sci_mode"] else digits)


def _elements(array: np.ndarray) -> str:
    """Laid out twice: the first time finds the width of the widest element that is shown."""
    width = 0

    def padded(value: Any) -> str:
        nonlocal width
        text = _element(value).ljust(width)
        width = len(text)
        return text

    def layout() -> str:
        return np.array2string(
            array,
            max_line_width=_options["linewidth"] + 1,
            separator=", ",
            prefix=_INDENT,
            formatter={"all": padded},
            threshold=_options["threshold"],
            edgeitems=_options["edgeitems"],
            legacy=False,
        )

    layout()
    return layout()


def tensor_to_string(x: Tensor) -> str:
    array = x._host().astype(x.dtype.widened.numpy, copy=False)
    title = "Parameter containing:\n" if isinstance(x, Parameter) else ""
    return (
        f"{title}Tensor(shape={x.shape}, dtype={x.dtype.label}, place={x.place}, "
        f"stop_gradient={x.stop_gradient},\n{_INDENT}{_elements(array)})"
    )
