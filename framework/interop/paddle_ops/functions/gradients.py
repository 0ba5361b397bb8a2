"""Ops that give the gradients of others, which libraries call in their own backward passes."""

import functools
from typing import Any

import paddle
from paddle.engine import GRAD_ENABLED, as_tuple, setting
from paddle.interop.paddle_ops.schema import schemas

from .table import define, run, runs


def _gradients(name: str, wanted: tuple[str, ...], out_grad: Any, **given: Any) -> tuple[Any, ...]:
    """Return the gradients of an op's first result. An operand that is None has none."""
    leaves = {x: given[x].detach() for x in wanted if given[x] is not None}
    for x in leaves.values():
        x.stop_gradient = False
    with setting(GRAD_ENABLED, True):
        y = run(schemas()[name], given | leaves)[0]
        found = as_tuple(paddle.grad(y, list(leaves.values()), out_grad))
    return tuple(map(dict(zip(leaves, found, strict=True)).get, wanted))


@runs("fused_linear_param_grad_add")
def _add_linear_gradients(
    x: Any, dout: Any, dweight: Any, dbias: Any, multi_precision: bool, has_bias: bool
) -> tuple[Any, Any]:
    dtype = dout.dtype.widened if multi_precision else dout.dtype
    x, dout = (y.reshape([-1, y.dims[-1]]).astype(dtype) for y in (x, dout))
    weight, bias = x.t() @ dout, dout.sum(0) if has_bias else None
    weight = weight if dweight is None else dweight + weight
    return weight, bias if dbias is None or bias is None else dbias + bias


_DIFFERENTIATED = {
    "matmul": ("x", "y"),
    "swiglu": ("x", "y"),
    "gather": ("x",),
    "put_along_axis": ("x", "values"),
    "fused_rms_norm_ext": ("x", "scale"),
}

define(
    {
        **{f"{x}_grad": functools.partial(_gradients, x, y) for x, y in _DIFFERENTIATED.items()},
        "reshape_grad flatten_grad": lambda x, out_grad: out_grad.reshape(x.dims),
        "topk_grad": lambda x, indices, out_grad, axis: paddle.put_along_axis(
            paddle.zeros_like(x), indices, out_grad, axis, broadcast=False
        ),
    }
)
