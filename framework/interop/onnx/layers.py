"""Translations of the composites that ONNX has as ops of its own."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from paddle import ops
from paddle.devices.dtypes import float32
from paddle.engine import Call
from paddle.interop.lowering.exporter import traced
from paddle.interop.lowering.windows import nearest
from paddle.ops.core.sizes import Shape, is_known, may_equal, symbols
from paddle.ops.nn.average_pooling import extended

from .arrays import channels_first, channels_last, permuted, shape_of
from .builder import Builder, Wire
from .table import translates

Padding = Sequence[tuple[Any, Any]]


def _in_either_layout(translation: Callable[..., Any]) -> Callable[..., Any]:
    """ONNX has channels first. The translation gets the shape of its operand in that order."""

    @functools.wraps(translation)
    def translate(g: Builder, call: Call, x: Wire, *rest: Any, **attrs: Any) -> Any:
        shape, last = shape_of(call), attrs.pop("last", False) | attrs.pop("channels_last", False)
        if not last:
            return translation(g, call, shape, x, *rest, **attrs)
        ordered, x = (shape[0], shape[-1], *shape[1:-1]), channels_first(g, x, len(shape))
        result = translation(g, call, ordered, x, *rest, **attrs)
        return result and channels_last(g, result, len(shape))

    return translate


def _pads(padding: Padding) -> list[Any]:
    return [pair[side] for side in (0, 1) for pair in padding]


def _padded(g: Builder, x: Wire, padding: Padding, value: float = 0) -> Wire:
    return (
        g("Pad", x, _pads([(0, 0), (0, 0), *padding]), value) if set(_pads(padding)) != {0} else x
    )


def _fits(padding: Padding, limits: Sequence[float]) -> bool:
    """Whether an op can take this padding as an attribute."""
    pairs = zip(_pads(padding), [*limits] * 2, strict=True)
    return all(is_known(n) and 0 <= n < limit for n, limit in pairs)


@translates("conv")
@_in_either_layout
def _conv(
    g: Builder, call: Call, shape: Shape, x: Wire, *filters: Any, padding: Padding, **attrs: Any
) -> Wire:
    options = {"strides": attrs["stride"], "dilations": attrs["dilation"], "group": attrs["groups"]}
    if _fits(padding, [math.inf] * len(padding)):
        return g("Conv", x, *filter(None, filters), pads=_pads(padding), **options)
    return g("Conv", _padded(g, x, padding), *filter(None, filters), **options)


@translates("conv_transposed")
@_in_either_layout
def _conv_transposed(
    g: Builder, call: Call, shape: Shape, x: Wire, weight: Wire, bias: Any, **attrs: Any
) -> Wire:
    options = {"strides": attrs["stride"], "dilations": attrs["dilation"], "group": attrs["groups"]}
    kernel, steps = shape_of(call, 1)[2:], (attrs["stride"], attrs["dilation"])
    whole = [
        (n - 1) * s + (k - 1) * d + 1 for n, k, s, d in zip(shape[2:], kernel, *steps, strict=True)
    ]
    axes = zip(whole, attrs["size"], attrs["padding"], strict=True)
    cuts = [(before, full - before - size) for full, size, (before, _) in axes]
    if _fits(cuts, [math.inf] * len(cuts)):
        return g("ConvTranspose", x, *filter(None, [weight, bias]), pads=_pads(cuts), **options)
    result = _padded(g, g("ConvTranspose", x, weight, **options), [(-a, -b) for a, b in cuts])
    return result + g.reshape(bias, (-1, *[1] * len(cuts))) if bias else result


@translates("max_pool")
@_in_either_layout
def _max_pool(
    g: Builder, call: Call, shape: Shape, x: Wire, *, kernel: Any, padding: Padding, **attrs: Any
) -> Any:
    if not is_known(*kernel, *attrs["stride"]):
        return None
    options = {"kernel_shape": kernel, "strides": attrs["stride"], "dilations": attrs["dilation"]}
    if _fits(padding, kernel):
        return g("MaxPool", x, pads=_pads(padding), **options)
    return g("MaxPool", _padded(g, x, padding, -math.inf), **options)


@translates("avg_pool")
@_in_either_layout
def _avg_pool(
    g: Builder, call: Call, shape: Shape, x: Wire, *, kernel: Any, padding: Padding, **attrs: Any
) -> Any:
    if not is_known(*kernel, *attrs["stride"]):
        return None
    pool = functools.partial(g, "AveragePool", kernel_shape=kernel, strides=attrs["stride"])
    overhang, exclusive, divisor = attrs["overhang"], attrs["exclusive"], attrs["divisor"]
    if divisor is None and set(overhang) == {0} and _fits(padding, kernel):
        return pool(x, pads=_pads(padding), count_include_pad=int(not exclusive))
    whole, taps = extended(tuple(padding), overhang), math.prod(kernel)
    mean = pool(_padded(g, x, whole), count_include_pad=1)
    if divisor is not None:
        return mean * (taps / divisor)
    counted = _padded(g, g.full(1, (1, 1, *shape[2:]), x.dtype), padding, float(not exclusive))
    share = pool(_padded(g, counted, [(0, n) for n in overhang]), count_include_pad=1)
    return mean / g("Max", share, 1 / taps)


@translates("adaptive_avg_pool")
@_in_either_layout
def _adaptive_avg_pool(g: Builder, call: Call, shape: Shape, x: Wire, *, size: Shape) -> Any:
    return g("GlobalAveragePool", x) if set(size) == {1} else None


@translates("fold")
def _fold(g: Builder, call: Call, x: Wire, *, size: Shape, padding: Padding, **attrs: Any) -> Any:
    if call.expansion or not is_known(*attrs["stride"], *attrs["dilation"], *_pads(padding)):
        return None
    options = {"strides": attrs["stride"], "dilations": attrs["dilation"], "pads": _pads(padding)}
    return g("Col2Im", x, size, attrs["kernel"], **options)


def _affine(g: Builder, x: Wire, shape: Shape, weight: Any, bias: Any) -> list[Wire]:
    pairs = (weight, 1), (bias, 0)
    return [g.reshape(y, shape) if y else g.full(neutral, shape, x.dtype) for y, neutral in pairs]


@translates("batch_norm")
@_in_either_layout
def _batch_norm(
    g: Builder, call: Call, shape: Shape, x: Wire, *state: Any, training: bool, epsilon: float
) -> Any:
    if training or len(shape) < 2:
        return None
    affine = state[2:] if all(state) else _affine(g, x, shape[1:2], *state[2:])
    return g("BatchNormalization", x, *affine, *state[:2], epsilon=float(epsilon))


@translates("group_norm")
@_in_either_layout
def _group_norm(
    g: Builder, call: Call, shape: Shape, x: Wire, *affine: Any, groups: Any, epsilon: float
) -> Any:
    if not is_known(shape[1], groups) or not groups:
        return None
    grouped = g.reshape(x, (shape[0], groups, math.prod(shape[1:]) // groups))
    neutral = _affine(g, x, (groups,), None, None)
    result = g("InstanceNormalization", grouped, *neutral, epsilon=float(epsilon))
    weight, bias = _affine(g, x, (shape[1], *[1] * (len(shape) - 2)), *affine)
    return g.reshape(result, shape) * weight + bias


@translates("layer_norm")
def _layer_norm(g: Builder, call: Call, x: Wire, *affine: Any, shape: Shape, epsilon: float) -> Any:
    if not shape:
        return None
    affine = affine if all(affine) and len(shape) == 1 else tuple(_affine(g, x, shape, *affine))
    return g("LayerNormalization", x, *affine, axis=-len(shape), epsilon=float(epsilon))


@translates("softmax", "log_softmax")
def _softmax(g: Builder, call: Call, x: Wire, *, axis: Any) -> Any:
    kind = "Softmax" if call.op is ops.softmax else "LogSoftmax"
    return g(kind, x, axis=axis[0]) if shape_of(call) and len(axis) == 1 else None


@translates("mean")
def _mean(g: Builder, call: Call, x: Wire, *, axis: Any, keepdim: bool) -> Any:
    return g("ReduceMean", x, axis, keepdims=keepdim) if axis and shape_of(call) else None


@translates("matmul")
def _matmul(g: Builder, call: Call, *pair: Wire, transpose_x: bool, transpose_y: bool) -> Wire:
    operands = []
    for n, (x, is_transposed) in enumerate(zip(pair, (transpose_x, transpose_y), strict=True)):
        axes = list(range(len(shape_of(call, n))))
        operands.append(permuted(g, x, axes[:-2] + axes[:-3:-1]) if is_transposed else x)
    return g("MatMul", *operands)


@translates("prelu")
def _prelu(g: Builder, call: Call, x: Wire, weight: Wire, *, axis: int) -> Wire:
    rank, is_shared = len(shape_of(call)), shape_of(call, 1) in ((), (1,))
    shape = () if is_shared or rank < 2 else (-1, *[1] * (rank - 1 - axis % rank))
    return g("PRelu", x, g.reshape(weight, shape))


@translates("pad")
def _pad(g: Builder, call: Call, x: Wire, value: Wire, *, widths: Padding, mode: str) -> Any:
    if mode == "constant" and widths:
        return g("Pad", x, _pads(widths), value)
    if mode == "reflect" and widths and _fits(widths, [math.inf] * len(widths)):
        return g("Pad", x, _pads(widths), mode=mode)
    return None


def _may_shrink_to_one(new: Any, scale: Any) -> bool:
    return may_equal(new, 1) and not (scale and is_known(*scale) and scale[0] >= scale[1])


_ALIGNMENTS = {"centres": "half_pixel", "corners": "align_corners", "samples": "asymmetric"}
_ALIGNMENTS["centres_or_edge"] = "pytorch_half_pixel"


@translates("resize")
def _resize(
    g: Builder, call: Call, x: Wire, *, shape: Shape, scales: Any, method: str, **how: Any
) -> Any:
    axes = list(zip(shape_of(call), shape, scales or [None] * len(shape), strict=True))
    changed = [n for n, (old, new, scale) in enumerate(axes) if old != new or scale]
    if method == "nearest":
        return g.inline(traced(lambda y: nearest(y, shape, scales), call.specs), [x])[0]
    if method == "area" or how["antialias"] or not changed:
        return None
    may_be_one = any(_may_shrink_to_one(*axes[n][1:]) for n in changed)
    if method == "cubic" and how["align"] == "centres_or_edge" and may_be_one:
        return None  # runtimes take the first pixel, not its edge
    alignment = _ALIGNMENTS[how["align"]]
    options = {"mode": method, "coordinate_transformation_mode": alignment}
    is_exact = all(not by or by[1] == 1 or old * by[0] == new * by[1] for old, new, by in axes)
    if not (is_exact or how["align"] == "corners"):
        if symbols(scales) or all(is_known(*axes[n][:2]) for n in changed):
            return None
        factors = [by[0] / by[1] if by else 1 for _, _, by in axes]
        return g("Resize", x, None, g.constant(factors, float32), **options)
    # Runtimes interpolate along the last two axes of four, or the last three of five.
    others = [n for n in range(len(shape)) if n not in changed]
    if len(changed) > 2 + (method == "linear"):
        return None
    if len(shape) in (4, 4 + (method == "linear")) and changed[0] >= 2:
        return g("Resize", x, None, None, shape, **options)
    order, batch = others + changed, math.prod(shape[n] for n in others)
    lead = batch, *[1] * (1 + (len(changed) == 1))
    x = g.reshape(permuted(g, x, order), (*lead, *(axes[n][0] for n in changed)))
    x = g("Resize", x, None, None, (*lead, *(shape[n] for n in changed)), **options)
    x = g.reshape(x, tuple(shape[n] for n in order))
    return permuted(g, x, [order.index(n) for n in range(len(order))])
