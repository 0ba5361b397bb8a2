"""Linear maps whose weights alone are stored as 8-bit or 4-bit integers."""

import math

from paddle import ops
from paddle.devices import DTypeLike, dtypes
from paddle.devices.errors import failed_check, invalid_argument, invalid_type
from paddle.engine import Tensor
from paddle.ops.core.sizes import may_equal, may_match
from paddle.ops.nn.quantized import TILE, check_layout, round_half_away, top_level
from paddle.tensor.conventions import public

__all__ = ["weight_dequantize", "weight_only_linear", "weight_quantize"]

_ALGORITHMS = {"weight_only_int8": 8, "weight_only_int4": 4}
_WEIGHT_TYPES = {"int8": 8, "int4": 4, dtypes.int8: 8}
#: The GPU architectures for which Paddle stores weights in the one layout that is supported.
_ARCHITECTURES = (None, 75, 80, 86, 89, 90, 100)


def _bits(choices: dict, name: str, given: object) -> int:
    if given not in choices:
        expected = " or ".join(repr(choice) for choice in choices if isinstance(choice, str))
        raise invalid_argument(f"got {name}={given!r}, expected {expected}")
    return choices[given]


def _check_options(group_size: int, arch: int | None = None) -> None:
    if group_size not in (-1, 64, 128):
        raise failed_check(f"got group_size={group_size!r}, expected -1, 64 or 128")
    if arch not in _ARCHITECTURES:
        raise invalid_argument(
            f"got arch={arch!r}, expected one of {_ARCHITECTURES}, which share a layout"
        )


def _check_matrix(weight: Tensor) -> None:
    if weight.ndim != 2 or 0 in weight.dims:
        raise invalid_argument(
            f"got a weight of shape {list(weight.dims)}, expected a matrix with elements"
        )


def _even_groups(scale: Tensor, weight: Tensor, bits: int, group_size: int) -> Tensor:
    """The scales as [groups, outputs], for groups of one size: the last given may be half full."""
    _check_matrix(weight)
    inputs, outputs = weight.dims[1], weight.dims[0] * 8 // bits
    expected = (outputs,) if group_size == -1 else (-(-inputs // group_size), outputs)
    if not may_match(scale.dims, expected):
        raise invalid_argument(
            f"got scales of shape {list(scale.dims)}, expected {list(expected)} for an int{bits} "
            f"weight of shape {list(weight.dims)} and group_size={group_size}"
        )
    if group_size == -1:
        return scale[None]
    if may_equal(inputs % group_size, 0):
        return scale
    return ops.repeat_interleave(scale, group_size // TILE, 0)[: inputs // TILE]


@public
def weight_quantize(
    x: Tensor, algo: str = "weight_only_int8", arch: int | None = None, group_size: int = -1
) -> tuple[Tensor, Tensor]:
    """Round a weight of shape [inputs, outputs] to integers, and give them with their scales.

    The integers are int8 of shape [outputs, inputs], or [outputs / 2, inputs] for int4, in an order
    that only `weight_dequantize` and `weight_only_linear` read. The scales have `x`'s dtype. There
    is one for each output, or for each `group_size` inputs of each output.
    """
    bits = _bits(_ALGORITHMS, "algo", algo)
    _check_options(group_size, arch)
    _check_matrix(x)
    if x.dtype not in (dtypes.float16, dtypes.bfloat16, dtypes.float32):
        raise invalid_type(f"got {x.dtype.label}, expected float16, bfloat16 or float32")
    (inputs, outputs), top = x.dims, top_level(bits)
    check_layout(inputs, outputs, bits)
    size = inputs if group_size == -1 else group_size
    wide = ops.pad(ops.cast(ops.detach(x), "float32"), 0, ((0, -inputs % size), (0, 0)))
    groups = wide.reshape([-1, size, outputs])
    scale = ops.cast(groups.abs().max(1) / top, x.dtype)
    ratio = groups / ops.cast(scale, "float32")[:, None]
    # Any integer would do where the scale is 0. These are the ones that Paddle stores.
    ratio = ops.where(ops.isnan(ratio), top if bits == 8 else -top, ratio)
    values = ops.cast(round_half_away(ops.clip(ratio, -top, top)), "int8")
    packed = ops.pack_weight(values.reshape([-1, outputs])[:inputs], bits)
    return packed, ops.copy(scale[0]) if group_size == -1 else scale


@public
def weight_dequantize(
    x: Tensor,
    scale: Tensor,
    algo: str = "weight_only_int8",
    out_dtype: DTypeLike = "float16",
    group_size: int = -1,
) -> Tensor:
    """The weight that a result of `weight_quantize` stands for.

    It has the dtype of the scales. As in Paddle, `out_dtype` is deprecated and has no effect.
    """
    bits = _bits(_ALGORITHMS, "algo", algo)
    _check_options(group_size)
    matrix = ops.dequantize_weight(x, _even_groups(scale, x, bits, group_size), bits)
    return ops.convert(matrix, scale.dtype)


@public
def weight_only_linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    weight_scale: Tensor | None = None,
    weight_dtype: DTypeLike = "int8",
    arch: int | None = None,
    group_size: int = -1,
) -> Tensor:
    """`linear` with a weight and scales from `weight_quantize`. The result has `x`'s dtype."""
    bits = _bits(_WEIGHT_TYPES, "weight_dtype", weight_dtype)
    _check_options(group_size, arch)
    if weight_scale is None:
        raise invalid_argument("got no weight_scale, expected the scales from weight_quantize")
    if not x.ndim:
        raise invalid_argument("got an input of shape [], expected at least one axis")
    scale = _even_groups(weight_scale, weight, bits, group_size)
    *batch, inputs = x.dims
    outputs = scale.dims[1]
    if bias is not None and not may_match(bias.dims, (outputs,)):
        raise invalid_argument(f"got a bias of shape {list(bias.dims)}, expected [{outputs}]")
    rows = ops.weight_only_matmul(ops.reshape(x, (math.prod(batch), inputs)), weight, scale, bits)
    result = ops.reshape(rows, (*batch, outputs))
    return result if bias is None else result + ops.convert(bias, result.dtype)
