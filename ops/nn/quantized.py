"""Rounding to signed integers, and matrices of 8-bit or 4-bit weights as Paddle stores them.

A matrix of k terms by n columns is stored as int8 of shape [n * bits / 8, k]. With I = 16 / bits,
its fields, low nibble first, have the shape [n / I, k / 64, I, 8 / I, 8, I] in memory. The field
at [c, tile, i, block, u, f] belongs to column I * c + i and term 64 * tile + 8 * I * block + 8 * f
+ u, and holds the value plus 2^(bits - 1). Scales are [groups, n]. A group is made of whole tiles.
"""

from typing import Any

import numpy as np

from ...devices import DType, dtypes
from ...devices.errors import invalid_argument
from ..core.samples import Input, Sample
from ..core.sizes import Dim, is_known, may_equal
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..linalg.matmul import batched_matmul
from ..math.arithmetic import clip, round, trunc
from ..math.conversion import convert
from ..math.logic import where
from ..shape.movement import reshape, stack, transpose

#: The terms of a column that are stored together.
TILE = 64

_FLOATS = dtypes.float16, dtypes.bfloat16, dtypes.float32
_STORED = {"weight": (dtypes.int8,), "scale": _FLOATS}


def top_level(bits: int) -> int:
    """The largest signed integer of so many bits."""
    return (1 << bits - 1) - 1


def round_half_away(x: Operand) -> Operand:
    """The nearest whole numbers, with ties away from zero. Adding a half would itself round."""
    return trunc(x * 2) - trunc(x)


def _in_steps(x: Operand, limit: Operand, bits: int) -> Operand:
    """`x` in units of which `limit` is the top level. A limit of 0 makes everything 0."""
    limit = convert(limit, x.dtype.widened)
    return convert(x, limit.dtype) * where(limit > 0, top_level(bits) / limit, 0)


_LIMITS = {"limit": dtypes.FLOAT}
_ROUNDED = (3, 19), Input((19,), 1, 2, "float32")


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=_LIMITS,
    gradient=False,
    amp="neutral",
    samples=[
        Sample(*_ROUNDED, bits=8, dtype=dtypes.int8),
        Sample(*_ROUNDED, bits=4, dtype=dtypes.float32),
    ],
    reference=lambda x, limit, bits, dtype: np.rint(x / limit * top_level(bits)).clip(
        -top_level(bits) - 1, top_level(bits)
    ),
)
def quantize_linear(x: Operand, limit: Operand, *, bits: int, dtype: DType) -> Operand:
    """The nearest signed integers, of which the largest stands for `limit`. Ties go to even."""
    top, steps = top_level(bits), _in_steps(x, limit, bits)
    return convert(round(where(steps < -top - 1, -top - 1, where(steps > top, top, steps))), dtype)


def _fake_reference(x: Any, limit: Any, bits: int) -> Any:
    step = limit / top_level(bits)
    return np.sign(x) * np.floor(np.minimum(abs(x), limit) / step + 0.5) * step


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=_LIMITS,
    gradient=False,
    amp="neutral",
    samples=[Sample(*_ROUNDED, bits=8), Sample(*_ROUNDED, bits=3)],
    reference=_fake_reference,
)
def fake_quantize(x: Operand, limit: Operand, *, bits: int) -> Operand:
    """The values of the nearest levels from -`limit` to `limit`. Ties go away from zero."""
    top = top_level(bits)
    levels = round_half_away(clip(_in_steps(x, limit, bits), -top, top))
    return convert(levels * (convert(limit, levels.dtype) / top), x.dtype)


def check_layout(terms: Dim, columns: Dim, bits: int) -> None:
    if bits not in (4, 8):
        raise invalid_argument(f"got bits={bits}, expected 4 or 8")
    if not (may_equal(terms % TILE, 0) and may_equal(columns % (16 // bits), 0)):
        raise invalid_argument(
            f"got a matrix of {terms} inputs by {columns} outputs, expected multiples of {TILE} "
            f"and {16 // bits}, which is all that the layout of int{bits} weights can hold"
        )


def _check_matrix(x: Spec, name: str) -> None:
    if x.ndim != 2:
        raise invalid_argument(f"got {name} of shape {list(x.shape)}, expected a matrix")


def _pack_rule(values: Spec, *, bits: int) -> Spec:
    _check_matrix(values, "a weight")
    terms, columns = values.shape
    check_layout(terms, columns, bits)
    return values.like((columns * bits // 8, terms))


def _dequantize_rule(weight: Spec, scale: Spec, *, bits: int) -> Spec:
    _check_matrix(weight, "a weight")
    _check_matrix(scale, "scales")
    terms, columns = weight.shape[1], weight.shape[0] * (2 if bits == 4 else 1)
    check_layout(terms, columns, bits)
    groups = scale.shape[0]
    has_groups = not is_known(groups) or groups > 0
    if not (has_groups and may_equal(terms % (TILE * groups), 0)) or not may_equal(
        scale.shape[1], columns
    ):
        raise invalid_argument(
            f"got scales of shape {list(scale.shape)} for {terms} inputs by {columns} outputs, "
            f"expected [groups, {columns}], with a multiple of {TILE} inputs in each group"
        )
    return Spec((terms, columns), dtypes.float32)


def _matmul_rule(x: Spec, weight: Spec, scale: Spec, *, bits: int) -> Spec:
    _check_matrix(x, "an input")
    terms, columns = _dequantize_rule(weight, scale, bits=bits).shape
    if not may_equal(x.shape[1], terms):
        raise invalid_argument(f"got {x.shape[1]} features for a weight of {terms} inputs")
    return x.like((x.shape[0], columns))


def _places(terms: int, columns: int, bits: int) -> np.ndarray:
    """For references: where in memory each element's field is."""
    term, column = np.indices((terms, columns))
    side = 16 // bits
    start = (column // side * terms + term // TILE * TILE) * side + column % side * TILE
    return start + term % TILE // (8 * side) * 8 * side + term % 8 * side + term // 8 % side


def _pack_reference(values: Any, bits: int) -> Any:
    fields = np.zeros(values.size, int)
    fields[_places(len(values), values.shape[1], bits)] = values + (1 << bits - 1)
    octets = fields if bits == 8 else fields[::2] + 16 * fields[1::2]
    return octets.astype(np.int8).reshape(-1, len(values))


def _dequantize_reference(weight: Any, scale: Any, bits: int) -> Any:
    terms = weight.shape[1]
    places = _places(terms, scale.shape[1], bits) * bits
    fields = (weight.astype(int).ravel()[places // 8] >> places % 8) % (1 << bits)
    return (fields - (1 << bits - 1)) * np.repeat(scale, terms // len(scale), 0)


def _stored(terms: int, columns: int, bits: int, groups: int) -> tuple[Input, Input]:
    """A weight and its scales, for samples."""
    weight = Input((columns * bits // 8, terms), -128, 127, "int8")
    return weight, Input((groups, columns), 0.001, 0.01, "float32")


@composite(
    dtypes=(dtypes.int8,),
    rule=_pack_rule,
    samples=[Sample(Input((128, 6), -128, 127), bits=8), Sample(Input((192, 8), -8, 7), bits=4)],
    reference=_pack_reference,
)
def pack_weight(values: Operand, *, bits: int) -> Operand:
    """Store a matrix of integers that fit in `bits`."""
    (terms, columns), side = values.dims, 16 // bits
    fields = reshape(values, (terms // TILE, 8 // side, side, 8, columns // side, side))
    fields = transpose(fields, (4, 0, 5, 1, 3, 2))
    if bits == 4:
        pairs = reshape(fields, (columns // 2, terms, 2))
        fields = pairs[..., 1] * 16 + (pairs[..., 0] + 8)
    return reshape(fields ^ -128, (columns * bits // 8, terms))


@composite(
    operand_dtypes=_STORED,
    dtypes=(dtypes.float32,),
    rule=_dequantize_rule,
    samples=[Sample(*_stored(128, 6, 8, 1), bits=8), Sample(*_stored(192, 8, 4, 3), bits=4)],
    reference=_dequantize_reference,
)
def dequantize_weight(weight: Operand, scale: Operand, *, bits: int) -> Operand:
    """The float32 matrix that a stored weight stands for."""
    terms, (groups, columns), side = weight.dims[1], scale.dims, 16 // bits
    fields = weight ^ -128
    if bits == 4:
        fields = stack((weight & 15) - 8, fields >> 4, axis=-1)
    fields = reshape(fields, (columns // side, terms // TILE, side, 8 // side, 8, side))
    values = reshape(transpose(fields, (1, 3, 5, 4, 0, 2)), (groups, terms // groups, columns))
    scale = reshape(convert(scale, dtypes.float32), (groups, 1, columns))
    return reshape(convert(values, dtypes.float32) * scale, (terms, columns))


@composite(
    dtypes=_FLOATS,
    operand_dtypes=_STORED,
    stays_whole=True,
    rule=_matmul_rule,
    work=lambda x, weight, scale: x.size * scale.shape[1] // 8,
    flops=lambda out, x, *_, **__: 2 * out.size * x.shape[1],
    amp="white",
    samples=[
        Sample((3, 128), *_stored(128, 6, 8, 1), bits=8),
        Sample((1, 256), *_stored(256, 18, 8, 2), bits=8),
        Sample((5, 192), *_stored(192, 20, 4, 3), bits=4),
        Sample((1, 128), *_stored(128, 4, 4, 1), bits=4),
        Sample((0, 64), *_stored(64, 2, 8, 1), bits=8),
    ],
    reference=lambda x, weight, scale, bits: x @ _dequantize_reference(weight, scale, bits),
)
def weight_only_matmul(x: Operand, weight: Operand, scale: Operand, *, bits: int) -> Operand:
    """A matrix times a stored weight. The sums are float32, and the result has `x`'s dtype."""
    matrix = dequantize_weight(weight, scale, bits=bits)
    return convert(batched_matmul(convert(x, dtypes.float32), matrix), x.dtype)
