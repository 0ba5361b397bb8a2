"""Convolution and its two gradients."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...device import Array
from ...dtypes import float32
from .plans import Kernel, Plan, Shape, fit


def plan_convolution(op: str, handle: Any, specs: Sequence[Any], attrs: Mapping) -> Kernel | None:
    """cuDNN has no 1-D form, so a line is an image of one row. Shapes tell it the groups."""
    x, other, last = *specs[:2], attrs["last"]
    before, after = zip(*attrs["padding"], strict=True)
    # With uneven padding, some of cuDNN 9.19's engines give a wrong gradient for the weight.
    if not fit(*specs) or x.ndim > 5 or before != after or min(before) < 0:
        return None
    kernel_size = attrs["kernel"] if op == "conv_weight" else other.shape[2:]
    if x.dtype is float32 and kernel_size in ((1, 1), (3, 3)):  # without TF32, products are faster
        return None
    row, rank, gives_weight = [1] * (x.ndim == 3), max(x.ndim, 4), op == "conv_weight"

    def dims(shape: Shape, last: bool) -> list[int]:
        first, channels, *sizes = (shape[0], shape[-1], *shape[1:-1]) if last else shape
        return [first, channels, *row, *sizes]

    plan = Plan(handle, x.dtype, (0, *range(2, rank), 1) if last else range(rank))
    left, right = dims(x.shape, last), dims(other.shape, last and gives_weight)
    operands = plan.operand(left), plan.operand(right)
    window = {
        "pre_padding": [0] * len(row) + [*before],
        "post_padding": [0] * len(row) + [*after],
        "stride": [*row, *attrs["stride"]],
        "dilation": [*row, *attrs["dilation"]],
    }
    if op == "conv":
        result = plan.graph.conv_fprop(*operands, **window)
        plan.result(result, result.get_dim())
    elif gives_weight:
        made = right[1], left[1] // attrs["groups"], *row, *attrs["kernel"]
        plan.result(plan.graph.conv_wgrad(*operands, **window), made)
    else:
        made = left[0], right[1] * attrs["groups"], *row, *attrs["size"]
        plan.result(plan.graph.conv_dgrad(*operands, **window), made)
    plan.build()

    def kernel(xp: Any, x: Array, other: Array, bias: Array = None, **_: Any) -> Array:
        # A weight has to lie as the images do.
        (out,) = plan.run(x, xp.moveaxis(other, 1, -1) if last and not gives_weight else other)
        out = out.squeeze(1 if last else 2) if row else out
        if bias is not None:
            out += bias.reshape(-1, *[1] * (0 if last else out.ndim - 2))
        return xp.moveaxis(out, -1, 1) if last and gives_weight else out

    return kernel
