"""Matrix products."""

import math
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument, invalid_type
from ..core.promotion import Promotion, promote_types
from ..core.samples import Input, Sample
from ..core.sizes import broadcast_shapes, is_known, may_equal, may_match
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.conversion import convert
from ..shape.movement import broadcast_to, reshape, swap_last_axes


def _rule(x: Spec, y: Spec) -> Spec:
    same_batch = x.ndim >= 2 and x.ndim == y.ndim and may_match(x.shape[:-2], y.shape[:-2])
    if not (same_batch and may_equal(x.shape[-1], y.shape[-2])):
        raise invalid_argument(
            f"got shapes {list(x.shape)} and {list(y.shape)}, expected [..., M, K] and [..., K, N]"
        )
    return x.like(x.shape[:-1] + y.shape[-1:])


def _flops(out: Spec, x: Spec, *_: Any, transpose_x: bool = False, **__: Any) -> int:
    return 2 * out.size * x.shape[-2 if transpose_x and x.ndim > 1 else -1]


@primitive(
    dtypes=dtypes.NUMBER,
    promotion=Promotion.COMMON,
    rule=_rule,
    work=lambda x, y: x.size * y.shape[-1] // 8,
    flops=_flops,
    gradient=lambda g, out, x, y: (
        batched_matmul(g, swap_last_axes(y)),
        batched_matmul(swap_last_axes(x), g),
    ),
    samples=[Sample((7, 5), (5, 19)), Sample((2, 1, 3, 4), (2, 1, 4, 2)), Sample((3, 0), (0, 2))],
    reference=lambda x, y: (x[..., None] * y[..., None, :, :]).sum(-2),
)
def batched_matmul(xp: Any, x: Array, y: Array) -> Array:
    """Products of matrices that have the same batch axes."""
    return xp.matmul(x, y)


#: The most products of a byte and a signed byte whose sum always fits in int32.
MOST_BYTE_TERMS = (1 << 31) // (255 * 128)


def _wide_product(xp: Any, x: Array, y: Array) -> Array:
    """Integers are summed in float64, where BLAS does it exactly."""
    if x.dtype.kind not in "iu":
        return xp.matmul(x, y)
    return xp.matmul(x.astype(xp.float64), y.astype(xp.float64)).astype(xp.int32)


def _wide_rule(x: Spec, y: Spec) -> Spec:
    result = _rule(x, y)
    if x.dtype.is_half and x.dtype is y.dtype:
        return result.like(dtype=dtypes.float32)
    if x.dtype.is_half or y.dtype is not dtypes.int8:
        raise invalid_type(
            f"got {x.dtype.label} and {y.dtype.label}, expected one half type, or bytes and int8"
        )
    if is_known(x.shape[-1]) and x.shape[-1] > MOST_BYTE_TERMS:
        raise invalid_argument(
            f"got {x.shape[-1]} terms in each sum, expected at most {MOST_BYTE_TERMS}"
        )
    return result.like(dtype=dtypes.int32)


@primitive(
    dtypes=(dtypes.float16, dtypes.bfloat16, dtypes.uint8, dtypes.int8),
    tested_dtypes=(dtypes.float16, dtypes.bfloat16, dtypes.int8),
    rule=_wide_rule,
    work=lambda x, y: x.size * y.shape[-1] // 8,
    flops=_flops,
    amp="neutral",
    gradient=lambda g, out, x, y: (
        batched_matmul(g, swap_last_axes(y)),
        batched_matmul(swap_last_axes(x), g),
    ),
    samples=[
        Sample((7, 5), (5, 19)),
        Sample(Input((2, 3, 8), 0, 255, "uint8"), Input((2, 8, 2), -128, 127, "int8")),
        Sample((3, 0), (0, 2)),
    ],
    reference=lambda x, y: (x[..., None] * 1.0 * y[..., None, :, :]).sum(-2),
)
def wide_matmul(xp: Any, x: Array, y: Array) -> Array:
    """`batched_matmul` that gives its sums as they are made: in float32, or for bytes in int32."""
    return _wide_product(xp, x, y)


def _panel_rule(x: Spec, y: Spec, *, columns: int) -> Spec:
    *batch, count, words, width, terms = y.shape
    if is_known(count, width) and not count * width - width < columns <= count * width:
        raise invalid_argument(f"got {columns} columns, expected those of {count} panels")
    result = _rule(x, y.like((*batch, words * terms, columns)))
    return result.like(dtype=x.dtype.widened if x.dtype.kind == "f" else dtypes.int32)


def _from_panels(y: Any, columns: int) -> Any:
    *batch, count, words, width, terms = y.shape
    moved = y.swapaxes(-1, -2).swapaxes(-4, -3).swapaxes(-3, -2)
    return moved.reshape(*batch, words * terms, count * width)[..., :columns]


@primitive(
    dtypes=(*dtypes.FLOAT, dtypes.uint8, dtypes.int8, dtypes.int16),
    tested_dtypes=(dtypes.float32, dtypes.float64, dtypes.int16),
    rule=_panel_rule,
    work=lambda x, y: x.shape[-2] * y.size // 8,
    flops=_flops,
    amp="neutral",
    gradient=False,
    samples=[Sample((7, 6), (2, 3, 4, 2), columns=7)],
    reference=lambda x, y, columns: np.einsum(
        "mkt,pkwt->mpw", x.reshape(len(x), -1, y.shape[-1]) * 1.0, y
    ).reshape(len(x), -1)[:, :columns],
)
def panel_matmul(xp: Any, x: Array, y: Array, *, columns: int) -> Array:
    """`wide_matmul` with y as [..., panels, words, width, terms]. The compiler writes it."""
    return _wide_product(xp, x, _from_panels(y, columns))


def _matmul_reference(x: Any, y: Any, transpose_x: bool = False, transpose_y: bool = False) -> Any:
    return np.matmul(
        x.swapaxes(-2, -1) if transpose_x else x, y.swapaxes(-2, -1) if transpose_y else y
    )


@composite(
    dtypes=dtypes.NUMBER,
    flops=_flops,
    amp="white",
    samples=[
        Sample((2, 3, 4), (4, 5)),
        Sample((4, 3), (2, 1, 5, 4), transpose_x=True, transpose_y=True),
        Sample((4,), (4,)),
        Sample((4,), (2, 4, 3)),
        Sample((2, 3, 4), (4,)),
        Sample((0, 3, 4), (4, 2)),
    ],
    reference=_matmul_reference,
)
def matmul(
    x: Operand, y: Operand, *, transpose_x: bool = False, transpose_y: bool = False
) -> Operand:
    given = f"got shapes {list(x.dims)} and {list(y.dims)}"
    if not (x.ndim and y.ndim):
        raise invalid_argument(f"{given}, expected at least one axis in each")
    dtype = promote_types(x.dtype, y.dtype)
    x = convert(swap_last_axes(x) if transpose_x and x.ndim > 1 else x, dtype)
    y = convert(swap_last_axes(y) if transpose_y and y.ndim > 1 else y, dtype)
    columns = y.dims[-1:] if y.ndim > 1 else ()
    y = y if columns else reshape(y, (*y.dims, 1))
    if not may_equal(x.dims[-1], y.dims[-2]):
        raise invalid_argument(f"{given}, whose inner sizes {x.dims[-1]} and {y.dims[-2]} differ")
    if y.ndim == 2:  # one tall product, so that y's gradient is one product too
        rows = reshape(x, (math.prod(x.dims[:-1]), x.dims[-1]))
        return reshape(batched_matmul(rows, y), x.dims[:-1] + columns)
    batch = broadcast_shapes(x.dims[:-2], y.dims[:-2])
    left = broadcast_to(x, batch + (x.dims[-2:] if x.ndim > 1 else (1, *x.dims)))
    product = batched_matmul(left, broadcast_to(y, batch + y.dims[-2:]))
    return reshape(product, batch + x.dims[-2:-1] + columns)


@composite(
    dtypes=dtypes.NUMBER,
    flops=_flops,
    amp="white",
    samples=[Sample((2, 3, 4), (4, 5), (5,)), Sample((4,), (4, 2)), Sample((0, 4), (4, 2), (2,))],
    reference=lambda x, weight, bias=None: np.dot(x, weight) + (0 if bias is None else bias),
)
def linear(x: Operand, weight: Operand, bias: Operand = None) -> Operand:
    product = matmul(x, weight)
    return product if bias is None else product + bias
