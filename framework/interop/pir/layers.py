"""Translations of the composites that Paddle has as ops of its own."""

import math
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices.dtypes import int32, uint8
from paddle.engine import Call
from paddle.interop.paddle_ops.functions.sequences import CELLS
from paddle.nn.functional.pooling import _overhang
from paddle.nn.functional.resizing import _scaled
from paddle.ops import Spec
from paddle.ops.core import sizes
from paddle.ops.core.sizes import Shape, Size, atom_of, is_known, symbols
from paddle.ops.nn.average_pooling import extended
from paddle.ops.nn.windows import given_shape, ordered_shape

from .builder import Builder, Wire, result, translates

Padding = Sequence[tuple[Any, Any]]

_MOST_EPSILON = 1e-3  # that Paddle lets a layer or a batch norm have


def _layout(last: bool, name: str = "") -> str:
    """All but two ops go by the names for images, whatever their number of axes."""
    return [["NCHW", "NHWC"], ["NCDHW", "NDHWC"]][name in ("conv3d", "pool3d")][last]


def _planar(g: Builder, x: Wire, last: bool = False) -> Wire:
    """Give a sequence a height of 1, since Paddle slides windows along two axes or three."""
    return g.reshape(x, _planar_shape(x.shape, last))


def _planar_shape(shape: Shape, last: bool) -> Shape:
    return (*shape[: 2 - last], 1, *shape[2 - last :]) if len(shape) == 3 else shape


def _per_axis(values: Sequence[Any], first: Any) -> list[Any]:
    return [first, *values] if len(values) == 1 else list(values)


def _paddings(padding: Padding) -> list[int]:
    pairs = _per_axis(padding, (0, 0))
    is_even = all(before == after for before, after in pairs)
    return [n for pair in pairs for n in pair[is_even:]]


def _fits(padding: Padding, limits: Sequence[float] | None = None) -> bool:
    """Tell whether an op can take this padding as an attribute."""
    pairs = zip(padding, limits or [math.inf] * len(padding), strict=True)
    return all(is_known(n) and 0 <= n < limit for pair, limit in pairs for n in pair)


def _padded(g: Builder, x: Wire, padding: Padding, last: bool, value: float = 0.0) -> Wire:
    g.note_inexact()
    widths = given_shape(((0, 0), (0, 0), *padding), last)
    return g.record(lambda y: ops.pad(y, value, widths), x)


def _slid(g: Builder, name: str, call: Call, x: Wire, last: bool, *args: Any, **attrs: Any) -> Wire:
    """Add a convolution or a pooling whose `name` has `{}` for its number of axes."""
    spec, rank = result(call, x), max(len(x.shape) - 2, 2)
    planar = spec.like(_planar_shape(spec.shape, last))
    y = g(
        name.format(rank),
        planar,
        _planar(g, x, last),
        *args,
        **attrs,
        data_format=_layout(last, name.format(rank)),
    )
    return g.reshape(y, spec.shape)


def _biased(g: Builder, x: Wire, bias: Wire | None, last: bool) -> Wire:
    if bias is None:
        return x
    shape = given_shape((1, *bias.shape, *[1] * (len(x.shape) - 2)), last)
    return g("add", x.spec, x, g.reshape(bias, shape))


def _steps(stride: Any, dilation: Any, groups: int) -> dict[str, Any]:
    return {"strides": _per_axis(stride, 1), "dilations": _per_axis(dilation, 1), "groups": groups}


@translates("conv")
def _conv(
    g: Builder,
    call: Call,
    x: Wire,
    weight: Wire,
    bias: Any,
    *,
    padding: Any,
    last: bool,
    **how: Any,
) -> Wire | None:
    if x.dtype.kind != "f" or len(padding) not in (1, 2, 3):
        return None
    if not _fits(padding):
        x, padding = _padded(g, x, padding, last), [(0, 0)] * len(padding)
    is_depthwise = how["groups"] != 1 and weight.shape[1] == 1 and len(padding) < 3
    name = "depthwise_conv{}d" if is_depthwise else "conv{}d"
    y = _slid(
        g, name, call, x, last, _planar(g, weight), paddings=_paddings(padding), **_steps(**how)
    )
    return _biased(g, y, bias, last)


@translates("conv_transposed")
def _conv_transposed(
    g: Builder, call: Call, x: Wire, weight: Wire, bias: Any, *, size: Shape, **attrs: Any
) -> Wire | None:
    padding, last = attrs.pop("padding"), attrs.pop("last")
    if x.dtype.kind != "f" or len(padding) not in (1, 2, 3):
        return None
    lengths, steps = ordered_shape(x.shape, last)[2:], (attrs["stride"], attrs["dilation"])
    axes = zip(lengths, weight.shape[2:], *steps, strict=True)
    whole = tuple((n - 1) * s + (k - 1) * d + 1 for n, k, s, d in axes)
    cuts = [(a, full - a - n) for full, n, (a, _) in zip(whole, size, padding, strict=True)]
    if _fits(cuts):
        options = {"paddings": _paddings(cuts), **_steps(**attrs)}
        y = _slid(g, "conv{}d_transpose", call, x, last, _planar(g, weight), **options)
        return _biased(g, y, bias, last)
    options = {"size": whole, "padding": ((0, 0),) * len(cuts), "last": last, **attrs}
    y = g.record(lambda *xs: ops.conv_transposed(*xs, **options), x, weight)
    return _biased(g, _padded(g, y, [(-a, -b) for a, b in cuts], last), bias, last)


def _pooled(
    g: Builder, call: Call, x: Wire, last: bool, kernel: Any, stride: Any, padding: Any, **how: Any
) -> Wire:
    window = _per_axis(kernel, 1), _per_axis(stride, 1), _paddings(padding)
    return _slid(g, "pool{}d", call, x, last, *window, **how)


def _can_pool(x: Wire, *sizes: Any) -> bool:
    return x.dtype.kind == "f" and len(x.shape) in (3, 4, 5) and is_known(*sizes)


def _ceil_mode(padding: Padding) -> tuple[Padding, bool]:
    """Take out the unknown overhangs, which Paddle's op adds itself, and return its `ceil_mode`."""
    plain, modes = [], set()
    for before, after in padding:
        if not is_known(after):
            hanging: Any = atom_of(after - after.terms.get(frozenset(), 0))
            if getattr(hanging, "function", None) is not _overhang:
                return padding, False
            _, kernel, stride, _, after, is_ceil = hanging.arguments
            # Paddle would add a window that sees only padding.
            if is_ceil and not (is_known(after) and stride + after <= kernel):
                return padding, False
            modes.add(is_ceil)
        plain.append((before, after))
    is_alike = len(modes) == 1 and not (True in modes and any(is_known(n) for _, n in padding))
    return (plain, modes.pop()) if is_alike else (padding, False)


@translates("max_pool")
def _max_pool(
    g: Builder, call: Call, x: Wire, *, padding: Any, dilation: Any, **window: Any
) -> Any:
    if not _can_pool(x, *window["kernel"], *window["stride"]) or set(dilation) != {1}:
        return None
    plain, is_ceil = _ceil_mode(padding)
    if not _fits(plain, window["kernel"]):
        x = _padded(g, x, padding, window["last"], -math.inf)
        plain, is_ceil = [(0, 0)] * len(padding), False
    return _pooled(g, call, x, padding=plain, **window, pooling_type="max", ceil_mode=is_ceil)


@translates("avg_pool")
def _avg_pool(
    g: Builder,
    call: Call,
    x: Wire,
    *,
    overhang: Shape,
    exclusive: bool,
    divisor: Any,
    **window: Any,
) -> Wire | None:
    """Where only the elements are counted, windows that hang over the end are just more padding."""
    window["padding"], window["ceil_mode"] = _ceil_mode(extended(window["padding"], overhang))
    is_plain = divisor is None and (exclusive or not any(n for n in overhang if is_known(n)))
    if not (_can_pool(x, *window["kernel"], *window["stride"]) and is_plain):
        return None
    if not _fits(window["padding"], window["kernel"]):
        return None
    if not exclusive and any(before != after for before, after in window["padding"]):
        return None  # Paddle's op counts as much padding after the elements as before them
    return _pooled(g, call, x, **window, pooling_type="avg", exclusive=exclusive)


@translates("adaptive_avg_pool")
def _adaptive_avg_pool(g: Builder, call: Call, x: Wire, *, size: Shape, last: bool) -> Wire | None:
    if not _can_pool(x, *size):
        return None
    window = size, [1] * len(size), [(0, 0)] * len(size)
    return _pooled(g, call, x, last, *window, pooling_type="avg", adaptive=True)


def _vector(g: Builder, x: Wire | None) -> Wire | None:
    return x and g.reshape(x, (math.prod(x.shape),))


@translates("batch_norm")
def _batch_norm(
    g: Builder,
    call: Call,
    x: Wire,
    *state: Any,
    training: bool,
    epsilon: float,
    channels_last: bool,
) -> Wire | None:
    if training or len(x.shape) not in (2, 3, 4, 5) or epsilon > _MOST_EPSILON:
        return None
    types = x.spec, *[state[0].spec] * 4, Spec([Size.unknown("size")], uint8)
    options = {"epsilon": epsilon, "data_format": _layout(channels_last)}
    return g.several("batch_norm_", types, x, *state, is_test=True, **options)[0]


@translates("layer_norm")
def _layer_norm(g: Builder, call: Call, x: Wire, *affine: Any, shape: Shape, epsilon: float) -> Any:
    if not 0 < len(shape) < len(x.shape) or epsilon > _MOST_EPSILON:
        return None
    rows, (weight, bias) = x.like(x.shape[: -len(shape)]), (_vector(g, y) for y in affine)
    return g.several("layer_norm", [x.spec, rows, rows], x, weight, bias, epsilon, rows.ndim)[0]


@translates("group_norm")
def _group_norm(
    g: Builder, call: Call, x: Wire, *affine: Any, groups: Any, epsilon: float, channels_last: bool
) -> Wire | None:
    if not (is_known(groups) and groups and len(x.shape) > 2):
        return None
    each, layout = x.like((x.shape[0], groups)), _layout(channels_last)
    return g.several("group_norm", [x.spec, each, each], x, *affine, epsilon, groups, layout)[0]


@translates("softmax log_softmax")
def _softmax(g: Builder, call: Call, x: Wire, *, axis: Any) -> Wire | None:
    is_plain = x.dtype.kind == "f" and x.shape and len(axis) == 1
    return g(call.op.name, x.spec, x, axis[0]) if is_plain else None


@translates("dropout")
def _dropout(
    g: Builder, call: Call, x: Wire, *_: Any, training: bool, upscale: bool, **__: Any
) -> Any:
    return x if upscale and not training else None


@translates("prelu")
def _prelu(g: Builder, call: Call, x: Wire, weight: Wire, *, axis: int) -> Wire | None:
    is_shared, rank = weight.shape in ((), (1,)), len(x.shape)
    if not rank or not (is_shared or (rank > 1 and axis % rank in (1, rank - 1))):
        return None
    layout = _layout(not is_shared and axis % rank != 1)
    return g("prelu", x.spec, x, _vector(g, weight), layout, "all" if is_shared else "channel")


@translates("embedding")
def _embedding(g: Builder, call: Call, index: Wire, table: Wire, *, padding_idx: Any) -> Any:
    if table.dtype.kind != "f" or len(table.shape) != 2 or not index.shape:
        return None
    if padding_idx is None:
        padding_idx = -1
    elif padding_idx < 0:
        padding_idx += table.shape[0]
    return g("embedding", result(call, table), index, table, padding_idx)


@translates("pad")
def _pad(g: Builder, call: Call, x: Wire, value: Wire, *, widths: Padding, mode: str) -> Any:
    if mode != "constant" or not (0 < len(widths) <= 6 and _fits(widths) and x.dtype.kind == "f"):
        return None
    return g("pad", result(call, x), x, [n for pair in widths for n in pair], value)


_INTERPOLATIONS = {
    **{("nearest", rank): "nearest" for rank in (4, 5)},
    **{("linear", 3): "linear", ("linear", 4): "bilinear", ("linear", 5): "trilinear"},
    ("cubic", 4): "bicubic",
}


@translates("resize")
def _resize(
    g: Builder, call: Call, x: Wire, *, shape: Shape, scales: Any, method: str, **how: Any
) -> Wire | None:
    """Take the calls that `interpolate` makes, whose meaning is that of Paddle's op."""
    rank, align = len(shape), how["align"]
    name, scales = _INTERPOLATIONS.get((method, rank)), scales or (None,) * rank
    kept = [old == new and not by for old, new, by in zip(x.shape, shape, scales, strict=True)]
    centred = "centres_or_edge" if name in ("bilinear", "bicubic") else "centres"
    aligns = {"nearest": [centred], "linear": [centred, "corners", "samples"]}
    if not name or how["antialias"] or align not in aligns.get(method, [centred, "corners"]):
        return None
    if x.dtype.kind != "f" or not (kept[0] and (kept[1] or kept[-1])) or symbols(scales):
        return None
    last = not kept[1]
    old, new, by = (ordered_shape(each, last)[2:] for each in (x.shape, shape, scales))
    factors = [ratio[0] / ratio[1] if ratio else 1.0 for ratio in by]
    options: dict[str, Any] = {"out_d": -1, "out_h": -1, "out_w": -1}
    if any(by):
        made = (sizes.apply(_scaled, n, *ratio or (1, 1)) for n, ratio in zip(old, by, strict=True))
        if tuple(made) != tuple(new):
            return None
        options["scale"] = factors
    elif is_known(*new):
        options |= dict(zip(list(options)[5 - rank :], new, strict=True))
    else:
        options["out_size"] = g.cast(g.sizes(new), int32)
    options |= {"align_corners": align == "corners", "align_mode": int(align == "samples")}
    layout = _layout(last)
    return g(f"{name}_interp", x.like(shape), x, data_format=layout, interp_method=name, **options)


@translates("grid_sample")
def _grid_sample(
    g: Builder, call: Call, x: Wire, grid: Wire, *, mode: str, padding: str, align_corners: bool
) -> Wire | None:
    if mode == "bicubic" or len(x.shape) not in (4, 5):
        return None
    return g("grid_sample", result(call, x), x, grid, mode, padding, align_corners)


@translates("deformable_conv")
def _deformable_conv(
    g: Builder, call: Call, x: Wire, *operands: Any, stride: Any, padding: Any, **how: Any
) -> Wire:
    options = stride, padding, how["dilation"], how["deformable_groups"], how["groups"]
    return g("deformable_conv", result(call, x), x, *operands, *options, im2col_step=1)


@translates("recurrent_layer")
def _recurrent_layer(
    g: Builder, call: Call, x: Wire, *operands: Any, cell: str, reverse: bool
) -> Any:
    """Paddle's op gives the last states, and the hidden state of every step."""
    *weights, h, c, projection, live = operands
    if projection or live or x.dtype.kind != "f":
        return None
    g.note_inexact()
    zeros = g.expand(g.cast(0, x.dtype), weights[0].shape[:1])
    states = [g.reshape(y, (1, *y.shape)) for y in (h, c) if y]
    x, steps = g("flip", x.spec, x, [0]) if reverse else x, h.like((x.shape[0], *h.shape))
    scratch, mode = g.cast(0, uint8), next(key for key, name in CELLS.items() if name == cell)
    y, _, last, _ = g.several(
        "rnn",
        [steps, scratch.spec, [state.spec for state in states], scratch.spec],
        *(x, states, [weight or zeros for weight in weights], None, scratch),
        input_size=weights[0].shape[1],
        hidden_size=weights[1].shape[1],
        mode=mode,
        is_test=True,
    )
    y = g("flip", steps, y, [0]) if reverse else y
    return [*(g.reshape(state, h.shape) for state in g.parts(last)), y]
