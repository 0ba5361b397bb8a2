"""An op's kernel as a function of arrays, with the conversions and checks that all need."""

import functools
import operator
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import Array, Device, DType, dtypes
from paddle.devices.errors import invalid_argument
from paddle.devices.numpy_versions import HAS_WEAK_NUMBERS, with_typed_scalars
from paddle.devices.places import CPUPlace
from paddle.devices.symbolic import hint_of
from paddle.devices.tile import xp as ir
from paddle.devices.tile.expr import Expr, NotFusable
from paddle.devices.tile.nest import Level, NestBuilder
from paddle.ops import Spec
from paddle.ops.core.signature import add_name
from paddle.ops.core.sizes import may_match
from paddle.ops.core.spec import SCALARS

from ..graph.nodes import Call, resized

#: For these, Python's own arithmetic is NumPy's.
_ON_FLOATS = {ops.add: operator.add, ops.subtract: operator.sub, ops.multiply: operator.mul}


def override_of(call: Call, device: Device) -> Callable[..., Any] | None:
    """The device's own kernel for a call. It is asked once, so that every pass has one answer."""
    if device not in call.derived:
        call.derived[device] = device.override(call.op.name, call.specs, call.attrs)
    return call.derived[device]


def has_override(call: Call, device: Device) -> bool:
    """Where sizes vary, the present ones decide. `bind_later` serves those that have none."""
    return override_of(resized(call, hint_of) if call.is_symbolic else call, device) is not None


def _definition(call: Call, xp: Any, override: Any = None) -> Callable[..., Any]:
    kernel: Any = override or call.op.kernel
    if isinstance(kernel, str):
        return getattr(xp, kernel)
    if not call.attrs:
        return MethodType(kernel, xp)  # the quickest way to bind one argument
    return functools.partial(kernel, xp, **call.attrs)


def _for_scalars(call: Call, kernel: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel as it is run on NumPy's 0-D arrays. A lone ufunc has no numbers of its own."""
    is_formula = call.op.elementwise and not isinstance(call.op.kernel, str)
    return with_typed_scalars(kernel, call.outputs[0].ndim) if is_formula else kernel


def _may_round(call: Call, got: np.dtype, dtype: DType) -> bool:
    """Whether a result of another dtype is converted, as opposed to being the kernel's fault."""
    same_kind = got.kind.replace("u", "i") == dtype.kind.replace("u", "i")
    return same_kind and (dtype.is_half or not call.op.rule)


def _astype(array: Array, dtype: np.dtype) -> Array:
    return array.astype(dtype)


def _conversions(call: Call, device: Device) -> list[tuple[int, Callable[..., Array], np.dtype]]:
    return [
        (n, device.scalar if spec.weak else _astype, dtype.numpy)
        for n, (spec, dtype) in enumerate(zip(call.specs, call.handed, strict=False))
        if spec and dtype and (spec.weak or spec.dtype is not dtype)
    ]


def _needs_no_wrapper(call: Call) -> bool:
    """Whether the array module's own function, given dense operands, does all that `bind` asks."""
    result = call.outputs[0]
    if not (isinstance(call.op.kernel, str) and result.shape):
        return False
    return all(
        # A Python number takes a float array's dtype by itself.
        (HAS_WEAK_NUMBERS and dtype.kind == "f" if spec.weak else spec.dtype is dtype)
        and not dtype.is_half
        and result.dtype in (dtype, dtypes.bool_)
        for spec, dtype in zip(call.specs, call.handed, strict=True)
        if spec and dtype
    )


def _finish(result: Any, spec: Spec, call: Call, xp: Any, others: Sequence[Any]) -> Any:
    if spec.weak:
        return result.item() if hasattr(result, "item") else result
    result, dtype = xp.asarray(result, order="C"), spec.dtype.numpy
    if result.dtype != dtype and _may_round(call, result.dtype, spec.dtype):
        result = result.astype(dtype)
    if result.dtype != dtype or not may_match(result.shape, spec.shape):
        got = f"{result.dtype.name}{list(result.shape)}"
        raise invalid_argument(f"its kernel returned {got}, but its rule says {spec}")
    is_view = result.base is not None
    arrays = [x for x in others if type(x) is type(result)]
    is_shared = any(result is x or (is_view and xp.may_share_memory(result, x)) for x in arrays)
    return result.copy() if is_shared or (xp is np and not result.flags.writeable) else result


def _finish_all(results: Any, call: Call, xp: Any, operands: Sequence[Any]) -> Any:
    if not call.returns_tuple:
        return _finish(results, call.outputs[0], call, xp, operands)
    if not isinstance(results, tuple | list) or len(results) != len(call.outputs):
        raise invalid_argument(
            f"its kernel did not return a tuple of {len(call.outputs)}, as its rule does"
        )
    finished: list[Any] = []
    for result, spec in zip(results, call.outputs, strict=True):
        finished.append(_finish(result, spec, call, xp, [*operands, *finished]))
    return tuple(finished)


class _Checked:
    """A kernel between the conversions of its operands and the checks of its results."""

    __slots__ = (
        "array_type",
        "call",
        "conversions",
        "device",
        "dtype",
        "kernel",
        "scalar_type",
        "shape",
    )

    def __init__(self, call: Call, kernel: Callable[..., Any], device: Device) -> None:
        spec, self.call, self.kernel, self.device = call.outputs[0], call, kernel, device
        self.conversions = _conversions(call, device) or ()
        self.shape, self.dtype = spec.shape, spec.dtype.numpy
        is_usual = call.op.is_built_in and device.xp is np and any(call.specs) and not spec.weak
        #: The types of results that need no more than a glance.
        self.array_type = np.ndarray if is_usual else None
        self.scalar_type = self.dtype.type if is_usual and not spec.shape else None

    def run(self, *arrays: Any) -> Any:
        kernel = self.kernel
        try:
            if self.conversions:
                converted = list(arrays)
                for position, convert, target in self.conversions:
                    converted[position] = convert(arrays[position], target)
                result = kernel(*converted)
            else:
                result = kernel(*arrays)
            if type(result) is self.scalar_type:
                return np.asarray(result)
            if (
                type(result) is self.array_type
                and result.base is None
                and result is not arrays[0]
                and result.dtype is self.dtype
                and result.shape == self.shape
                and result.flags.c_contiguous
            ):
                return result
            return _finish_all(result, self.call, self.device.xp, arrays)
        except Exception as error:
            op = self.call.op
            add_name(error, self.call.attrs["user"] if op is ops.index_check else op.name)
            raise

    def run_and_wait(self, *arrays: Any) -> Any:
        result = self.run(*arrays)
        self.device.raise_pending(result)  # the host learns its shape, which values have decided
        return result


def bind(call: Call, device: Device, dense: bool = False) -> Callable[..., Any]:
    """A function of the operands' arrays. Weak operands and results are Python numbers.

    Unless the op is a view, each result is dense and shares memory with no operand. `dense`
    promises that the operands are dense, which saves some checks.
    """
    op, spec = call.op, call.outputs[0]
    if spec is SCALARS[float] and op in _ON_FLOATS and all(x and x.weak for x in call.specs):
        return _ON_FLOATS[op]
    if spec.weak and op.stateful is True and op.is_built_in:
        return _definition(call, np)
    # Numbers are worked out on the host.
    device = CPUPlace().device if spec.weak and not op.takes_device else device
    xp = device.xp
    if op.elementwise and op.is_built_in and spec.size == 0:
        return lambda *_: device.empty(spec.shape, spec.dtype.numpy)
    dense = dense and xp is np
    override = override_of(call, device)
    kernel = _definition(call, device if op.takes_device else xp, override)
    if op.view or (dense and not override and _needs_no_wrapper(call)):
        return kernel
    if dense and (find := device.small_kernels.get(op.name)):
        alike = [x.shape for x in call.specs if x and not x.weak and x.dtype is spec.dtype]
        if len(alike) == len(call.specs) and (small := find(alike, spec.dtype, **call.attrs)):
            return small
    if xp is np and any(x and not x.shape for x in call.specs):
        kernel = _for_scalars(call, kernel)
    checked = _Checked(call, kernel, device)
    return checked.run_and_wait if call.is_dynamic and device.fault_flag else checked.run


def fold(call: Call, numbers: Sequence[Any]) -> Any:
    """The one value of an elementwise result whose operands each have one value."""
    arrays = [
        np.asarray(number, spec.dtype.numpy).astype(dtype.numpy) if spec and dtype else number
        for number, spec, dtype in zip(numbers, call.specs, call.handed, strict=True)
    ]
    kernel = _for_scalars(call, _definition(call, np))
    return np.asarray(kernel(*arrays)).astype(call.outputs[0].dtype.numpy).item()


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
    if result.dtype != dtype.numpy and not _may_round(call, result.dtype, dtype):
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
