"""Attention and its gradient, in kernels that never hold all the scores."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ... import dtypes
from ...device import Array
from .plans import Kernel, Plan, data_type, fit, frontend

_ORDER = 0, 2, 1, 3


def _masking(specs: Sequence[Any], attrs: Mapping) -> dict[str, Any] | None:
    """cuDNN's options for which keys a query sees, or None for a call that it cannot make."""
    query, key, value, mask, scale, seed, _ = specs
    length, count, diagonal = query.shape[1], key.shape[1], attrs["diagonal"]
    if diagonal is not None and diagonal >= count - 1:  # nothing is hidden
        diagonal = None
    if (
        not (query.dtype.is_half and fit(query, key, value))
        or mask
        or (scale and not scale.weak)
        or (seed and attrs["training"])
        or attrs["cap"]
        or attrs["with_weights"]
        or diagonal not in (None, 0, max(count - length, 0))
        or count == 1
    ):
        return None
    alignment = frontend().diagonal_alignment
    return {
        "diagonal_alignment": alignment.BOTTOM_RIGHT if diagonal else alignment.TOP_LEFT,
        "diagonal_band_right_bound": None if diagonal is None else 0,
    }


def _dims(spec: Any) -> list[int]:
    return [spec.shape[axis] for axis in _ORDER]


def _number(plan: Plan) -> Any:
    return plan.operand([1] * 4, data_type=data_type(dtypes.float32), is_pass_by_value=True)


def _forward(handle: Any, specs: Sequence[Any], masking: Mapping, with_totals: bool) -> Plan:
    """The totals are the logarithm of each softmax's divisor."""
    plan = Plan(handle, specs[0].dtype, _ORDER)
    operands = [plan.operand(_dims(x)) for x in specs[:3]]
    out, totals = plan.graph.sdpa(
        *operands, attn_scale=_number(plan), generate_stats=with_totals, **masking
    )
    plan.result(out, out.get_dim())
    if with_totals:
        plan.result(totals, [*out.get_dim()[:3], 1], dtypes.float32, adjacent=True)
    plan.build()
    return plan


def _positive_scale(query: Array, scale: Any) -> tuple[int, Array, np.ndarray]:
    """cuDNN may scale after it has masked and found each row's maximum, so the sign of the scale
    moves to the query. Gives the sign, that query and the rest of the scale."""
    # A scale that changes between replays is on the device. Reading it ends the capture.
    factor = query.shape[3] ** -0.5 if scale is None else float(scale)
    sign = (factor > 0) - (factor < 0)
    return sign, _signed(query, sign), np.array([abs(factor) or 1], np.float32)


def _signed(x: Array, sign: int) -> Array:
    return x if sign == 1 else -x if sign else x - x


def plan_attention(op: str, handle: Any, specs: Sequence[Any], attrs: Mapping) -> Kernel | None:
    if (masking := _masking(specs, attrs)) is None:
        return None
    plan = _forward(handle, specs, masking, False)

    def kernel(xp: Any, query: Array, key: Array, value: Array, *rest: Any, **_: Any) -> Array:
        _sign, query, scale = _positive_scale(query, rest[1])
        return plan.run(query, key, value, scale)[0]

    return kernel


def plan_gradient(op: str, handle: Any, given: Sequence[Any], attrs: Mapping) -> Kernel | None:
    """For `gradient_of` attention. It runs forward again, which saves keeping the totals."""
    remaining, needed = iter(given), attrs["needed"]
    specs: list[Any] = [
        next(remaining) if is_there else None for is_there in attrs["present"][: len(needed)]
    ]
    if (masking := _masking(specs, dict(attrs["attrs"]))) is None:
        return None
    forward, plan = _forward(handle, specs, masking, True), Plan(handle, specs[0].dtype, _ORDER)
    operands = [plan.operand(_dims(x)) for x in (*specs[:3], given[-1], given[-1])]
    rows = [*_dims(specs[0])[:3], 1]
    operands.append(plan.operand(rows, adjacent=True, data_type=data_type(dtypes.float32)))
    grads = plan.graph.sdpa_backward(
        *operands, attn_scale=_number(plan), use_deterministic_algorithm=True, **masking
    )
    for grad, spec in zip(grads, specs, strict=False):
        plan.result(grad, _dims(spec))
    plan.build()

    def kernel(xp: Any, query: Array, key: Array, value: Array, *rest: Any, **_: Any) -> tuple:
        sign, query, scale = _positive_scale(query, rest[0] if specs[4] else None)
        out, totals = forward.run(query, key, value, scale)
        by_query, *others = plan.run(query, key, value, out, rest[-1], totals, scale)
        return tuple(itertools.compress([_signed(by_query, sign), *others], needed))

    return kernel
