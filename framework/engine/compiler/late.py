"""The steps of a plan that Python runs, made again whenever the plan is bound to other sizes."""

from collections.abc import Callable
from typing import Any

from paddle.devices import Device, DType
from paddle.devices.symbolic import later
from paddle.ops import Op, Spec
from paddle.ops.core.promotion import RECORDED_FLOAT

from ..graph.nodes import Call
from ..graph.recorder import resolve
from ..tensor.settings import setting
from .function import compile_alone, graph_of
from .kernels import bind, override_of


def _spec_later(spec: Spec | None) -> Spec | None:
    return spec if not spec or spec.weak else later(Spec, spec.shape, spec.dtype)


def _bind_resized(call: Call, specs: Any, attrs: Any, outputs: Any, *options: Any) -> Any:
    return bind(call.like(specs, attrs, outputs), *options)


def _bind_resolved(op: Op, default: DType, specs: Any, attrs: Any, device: Device) -> Any:
    with setting(RECORDED_FLOAT, default):
        real = resolve(op, specs, attrs)
        if not real.op.composition or override_of(real, device):
            return bind(real, device)
        function = compile_alone(graph_of(real), device)

    def run(*operands: Any) -> Any:
        arrays = [x for x in operands if x is not None]
        results = function.plan_for(arrays).run(*arrays)
        return results if real.returns_tuple else results[0]

    return run


def bind_later(call: Call, device: Device, dense: bool) -> Callable[..., Any]:
    """`bind` for a call whose sizes may vary. A composite is then planned for each set of them."""
    if not (call.is_symbolic or call.op.composition):
        return bind(call, device, dense)
    specs, outputs = (tuple(map(_spec_later, x)) for x in (call.specs, call.outputs))
    if call.op.composition or call.is_deferred:
        return later(_bind_resolved, call.op, call.default_float, specs, call.attrs, device)
    return later(_bind_resized, call, specs, call.attrs, outputs, device, dense)
