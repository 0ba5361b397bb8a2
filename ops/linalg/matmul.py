"""Matrix products."""

import math
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument
from ..core.promotion import Promotion, promote_types
from ..core.samples import Sample
from ..core.sizes import broadcast_shapes, may_equal, may_match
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


def _matmul_reference(x: Any, y: Any, transpose_x: bool = False, transpose_y: bool = False) -> Any:
    return np.matmul(x.mT if transpose_x else x, y.mT if transpose_y else y)


@composite(
    dtypes=dtypes.NUMBER,
    flops=_flops,
    amp="white",
    legacy_names=["matmul_v2", "mul"],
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
    legacy_names=["linear_v2", "fused_gemm_epilogue", "matmul", "matmul_v2"],
    samples=[Sample((2, 3, 4), (4, 5), (5,)), Sample((4,), (4, 2)), Sample((0, 4), (4, 2), (2,))],
    reference=lambda x, weight, bias=None: np.dot(x, weight) + (0 if bias is None else bias),
)
def linear(x: Operand, weight: Operand, bias: Operand = None) -> Operand:
    product = matmul(x, weight)
    return product if bias is None else product + bias
