"""Activation functions, softmax and dropout."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..devices import dtypes
from . import random
from .axes import as_axes
from .conversion import convert
from .logic import where
from .reduction import peak, sum
from .samples import Sample, at_each, unary
from .sizes import Shape
from .spec import Spec
from .table import Op, Operand, composite
from .transcendental import erfc, exp, log, sigmoid


def activation(
    reference: Callable[..., float], *variants: dict[str, Any], **facts: Any
) -> Callable[[Callable[..., Any]], Op]:
    """Register a composition that acts on each float alone. `variants` are attributes to test."""
    samples = [sample for attrs in variants or [{}] for sample in unary(-4, 4, **attrs)]
    defaults = {"dtypes": dtypes.FLOAT, "widens": True}
    return composite(samples=samples, reference=at_each(reference), **defaults | facts)


@activation(
    lambda x: max(x, 0),
    gradient=lambda g, out, x: where(out <= 0, 0, g),
    dtypes=dtypes.REAL,
    widens=False,
)
def relu(x: Operand) -> Operand:
    return where(x <= 0, 0, x)


def _silu_gradient(g: Operand, out: Operand, x: Operand) -> Operand:
    gate = sigmoid(x)
    return g * (gate * (1 + x * (1 - gate)))


@activation(lambda x: x / (1 + math.exp(-x)), gradient=_silu_gradient, legacy_names=["swish"])
def silu(x: Operand) -> Operand:
    return x * sigmoid(x)


_CUBIC, _ROOT = 0.044715, math.sqrt(2 / math.pi)


def _gelu_gate(x: Operand, approximate: bool) -> Operand:
    """In forms that keep their precision far below zero, where 1 + erf and 1 + tanh cancel."""
    if approximate:
        return sigmoid(x * (x * x * (2 * _ROOT * _CUBIC) + 2 * _ROOT))
    return 0.5 * erfc(x * -math.sqrt(0.5))


def _gelu_gradient(g: Operand, out: Operand, x: Operand, *, approximate: bool) -> Operand:
    gate = _gelu_gate(x, approximate)
    if approximate:
        slope = gate * (1 - gate) * (x * x * (6 * _ROOT * _CUBIC) + 2 * _ROOT)
    else:
        slope = exp(x * x * -0.5) * (_ROOT / 2)
    return g * (gate + x * slope)


def _gelu_reference(x: float, approximate: bool = False) -> float:
    inner = math.tanh(_ROOT * (x + _CUBIC * x**3)) if approximate else math.erf(x / math.sqrt(2))
    return x * (1 + inner) / 2


@activation(_gelu_reference, {}, {"approximate": True}, gradient=_gelu_gradient)
def gelu(x: Operand, *, approximate: bool = False) -> Operand:
    return x * _gelu_gate(x, approximate)


def _normalize_axis(x: Spec, *, axis: Any) -> dict[str, Any]:
    return {"axis": as_axes(axis, x.ndim)}


def softmax_reference(x: np.ndarray, axis: int = -1) -> np.ndarray:
    return np.exp(x) / np.exp(x).sum(axis if x.ndim else None, keepdims=True)


_SOFTMAX = {
    "dtypes": dtypes.FLOAT,
    "widens": True,
    "amp": "black",
    "normalize": _normalize_axis,
    "samples": [
        Sample((3, 19)),
        Sample((2, 3, 4), axis=1),
        Sample(()),
        Sample((0, 3)),
        Sample((3, 0)),
    ],
}


@composite(
    gradient=lambda g, out, x, *, axis: out * (g - sum(g * out, axis, True)),
    reference=softmax_reference,
    **_SOFTMAX,
)
def softmax(x: Operand, *, axis: Any = -1) -> Operand:
    powers = exp(x - peak(x, axis))
    return powers * (1 / sum(powers, axis, True))


@composite(
    gradient=lambda g, out, x, *, axis: g - exp(out) * sum(g, axis, True),
    reference=lambda x, axis=-1: np.log(softmax_reference(x, axis)),
    **_SOFTMAX,
)
def log_softmax(x: Operand, *, axis: Any = -1) -> Operand:
    shifted = x - peak(x, axis)
    return shifted - log(sum(exp(shifted), axis, True))


def _mask_shape(shape: Shape, axis: Any) -> Shape:
    axes = as_axes(axis, len(shape))
    return tuple(size if n in axes else 1 for n, size in enumerate(shape))


def _dropout_reference(
    x: np.ndarray, key: int, p: float, axis: Any = None, training: bool = True, upscale: bool = True
) -> np.ndarray:
    kept = random.unit_reference(key, _mask_shape(x.shape, axis)) >= p
    return x * (kept if training else 1 - p) / (1 - p if upscale else 1)


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=random.KEY,
    widens=True,
    samples=[
        Sample((3, 19), 7, 0.25),
        Sample((3, 4, 5), 7, 0.5, axis=(0, 2), upscale=False),
        Sample((), 7, 0.25, training=False, upscale=False),
        Sample((0, 3), 7, 0.5),
    ],
    reference=_dropout_reference,
)
def dropout(
    x: Operand,
    key: Operand,
    p: Operand,
    *,
    axis: Any = None,
    training: bool = True,
    upscale: bool = True,
) -> Operand:
    """Zero elements with probability `p`. The mask varies along `axis` and is shared elsewhere."""
    keep = 1 - convert(p, x.dtype)
    if not training:
        return x if upscale else x * keep
    kept = random.unit(key, _mask_shape(x.dims, axis)) >= p
    return where(kept, x * where(keep > 0, 1 / keep, 0) if upscale else x, 0)
