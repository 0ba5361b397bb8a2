"""Attention that has been kept whole."""

import functools
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.backend import Region

from .table import LOWERINGS, Lowering, spread


@LOWERINGS.register(ops.attention)
def _flash_attention(lowering: Lowering, node: Any, result: Region, *operands: Any) -> bool:
    dtype, attrs, (mask, scale) = result.dtype.widened, node.call.attrs, operands[3:5]
    query, key, value = (lowering.with_adjacent_elements(x, dtype) for x in operands[:3])
    (batch, length, heads, _), count = query.layout.shape, key.layout.shape[1]
    if mask:
        mask = spread(mask, (*mask.layout.shape[:-1], count))
        mask = lowering.with_adjacent_elements(
            mask, dtype if mask.dtype.is_inexact else dtypes.bool_
        )
        layout = mask.layout.broadcast_to((batch, heads, length, count)).transpose((0, 2, 1, 3))
        mask = mask._replace(layout=layout)
    template: Any = lowering.backend.attention(length, dtype)
    launch = functools.partial(template.launch, attrs["diagonal"], attrs["cap"])
    inputs = query, key, value, mask, scale and lowering.in_memory(scale, dtype)
    lowering.launch(template._replace(launch=launch), inputs, result, dtype)
    return True
