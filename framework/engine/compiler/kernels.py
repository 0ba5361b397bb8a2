"""An op's kernel as a function of arrays, with the conversions and checks that every kernel needs."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle.devices import Array, Device, DType
from paddle.devices.errors import invalid_argument
from paddle.devices.ir import xp as ir
from paddle.devices.ir.expr import Expr, NotFusable
from paddle.devices.ir.nest import Level, NestBuilder
from paddle.ops.signature import add_name
from paddle.ops.sizes import may_match

from ..graph.nodes import Call


def _definition(call: Call, xp: Any, overrides: Any = ()) -> Callable[..., Any]:
    kernel = overrides[call.op.name] if call.op.name in overrides else call.op.kernel
    return (
        getattr(xp, kernel)
        if isinstance(kernel, str)
        else functools.partial(kernel, xp, **call.attrs)
    )


def _may_round(call: Call, got: np.dtype, dtype: DType) -> bool:
    """Whether a result of another dtype is converted, as opposed to being the kernel's fault."""
    same_kind = got.kind.replace("u", "i") == dtype.kind.replace("u", "i")
    return same_kind and (dtype.is_half or not call.op.rule)


def _conversions(call: Call, xp: Any) -> list[tuple[int, Callable[[Any], Array]]]:
    def conversion(weak: bool, dtype: np.dtype) -> Callable[[Any], Array]:
        if weak and dtype.kind in "fc":
            return lambda x: xp.asarray(x, dtype)
        return lambda x: xp.asarray(x).astype(dtype)

    return [
        (n, conversion(spec.weak, dtype.numpy))
        for n, (spec, dtype) in enumerate(zip(call.specs, call.handed, strict=False))
        if spec and dtype and (spec.weak or spec.dtype is not dtype)
    ]


def bind(call: Call, device: Device, dense: bool = False) -> Callable[..., Any]:
    """A function of the operands' arrays. Weak operands and results are Python numbers.

    Unless the op is a view, each result is dense and shares memory with no operand. `dense`
    promises that the operands are, which may spare every wrapper.
    """
    op, xp = call.op, device.xp
    kernel, conversions = _definition(call, xp, device.overrides), _conversions(call, xp)
    first = call.outputs[0]
    if op.view:
        return kernel
    if dense and isinstance(op.kernel, str) and first.shape:
        # NumPy's functions give Python floats the array's dtype by themselves.
        natural = first.dtype.kind == "b" or call.handed[0] is first.dtype
        if natural and all(
            call.specs[n].weak and call.handed[n].kind == "f" for n, _ in conversions
        ):  # type: ignore[union-attr]
            if not any(dtype and dtype.is_half for dtype in call.handed):
                return kernel

    def finish(result: Any, position: int, arrays: Sequence[Any]) -> Any:
        spec = call.outputs[position]
        if spec.weak:
            return result.item() if hasattr(result, "item") else result
        result = xp.asarray(result, order="C")
        if result.dtype != spec.dtype.numpy and _may_round(call, result.dtype, spec.dtype):
            result = result.astype(spec.dtype.numpy)
        if result.dtype != spec.dtype.numpy or not may_match(result.shape, spec.shape):
            raise invalid_argument(
                f"its kernel returned {result.dtype.name}{list(result.shape)}, but its rule says {spec}"
            )
        shared = result.base is not None and any(xp.may_share_memory(result, x) for x in arrays)
        if shared or any(result is x for x in arrays) or (xp is np and not result.flags.writeable):
            return result.copy()
        return result

    shape, dtype = first.shape, first.dtype.numpy
    # A built-in kernel that returns an array of its own, of the right type, needs no more checks.
    usual = type(xp.empty(0)) if op.is_built_in and dense and not call.returns_tuple else None

    def run(*arrays: Any) -> Any:
        try:
            if conversions:
                converted = list(arrays)
                for position, convert in conversions:
                    converted[position] = convert(arrays[position])
                result = kernel(*converted)
            else:
                result = kernel(*arrays)
            if type(result) is usual and result.base is None and not first.weak:
                if result.dtype is dtype and result.shape == shape and result.flags.c_contiguous:
                    return result
            if not call.returns_tuple:
                return finish(result, 0, arrays)
            if not isinstance(result, tuple | list) or len(result) != len(call.outputs):
                raise invalid_argument(
                    f"its kernel did not return a tuple of {len(call.outputs)}, as its rule does"
                )
            results: list[Any] = []
            for position, item in enumerate(result):
                results.append(finish(item, position, [*arrays, *results]))
            return tuple(results)
        except Exception as error:
            add_name(error, op)
            raise

    return run


def fold(call: Call, numbers: Sequence[Any]) -> Any:
    """The one value of an elementwise result whose operands each have one value."""
    arrays = [
        np.asarray(number, spec.dtype.numpy).astype(dtype.numpy) if spec and dtype else number
        for number, spec, dtype in zip(numbers, call.specs, call.handed, strict=True)
    ]
    return np.asarray(_definition(call, np)(*arrays)).astype(call.outputs[0].dtype.numpy).item()


def on_elements(call: Call, *operands: Expr) -> Expr:
    """Describe an elementwise call to the builder that its operands belong to."""
    dtype = call.outputs[0].dtype
    handed = [t or spec.dtype for t, spec in zip(call.handed, call.specs, strict=True) if spec]
    converted = (
        x.astype(t.numpy).astype(t.widened.numpy) for x, t in zip(operands, handed, strict=True)
    )
    result = _definition(call, ir)(*converted)
    if not isinstance(result, Expr):
        raise NotFusable
    if result.dtype not in (dtype.numpy, dtype.widened.numpy) and not _may_round(
        call, result.dtype, dtype
    ):
        raise NotFusable
    return result.astype(dtype.numpy)


def is_fusable(call: Call) -> bool:
    """Whether an elementwise kernel keeps to what the IR has. The way to know is to try."""
    if "fusable" not in call.derived:
        builder = NestBuilder()
        try:
            specs: Any = enumerate(call.specs)
            on_elements(
                call, *(builder.add("load", x.dtype.numpy, n, Level.ELEMENT) for n, x in specs)
            )
            call.derived["fusable"] = not call.returns_tuple
        except Exception:  # the kernel then runs on arrays, where a real fault shows
            call.derived["fusable"] = False
    return call.derived["fusable"]
