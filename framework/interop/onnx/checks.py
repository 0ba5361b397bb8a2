"""Assertions and checks of values. ONNX has no op that raises, so a failure reads past an array.

A graph hands the number of its first failure to the graph around it. The outermost has a node for
each, named after its message, which runtimes quote.
"""

from typing import Any

from paddle import ops
from paddle.devices.dtypes import bool_, int64
from paddle.engine import Call, Raise
from paddle.interop.lowering.exporter import Unsupported
from paddle.static.nn.host import _check

from .builder import Builder, Wire
from .table import translates


def _fail_if(g: Builder, bad: Any, message: str) -> None:
    """Note a failure where any element holds."""
    number = g.root.messages.setdefault(message, len(g.root.messages) + 1)
    count = g("ReduceSum", g.cast(g.cast(bad, bool_), int64), keepdims=0)
    g.note_failure(g("Where", count > 0, number, 0))


def enforced(g: Builder, x: Wire) -> Wire:
    """Return `x`, which is computed only if nothing has failed."""
    if g.failure is None:
        return x
    shape = g("Shape", x)
    for message, number in g.messages.items():
        zero = g("Gather", [0], g.cast(g("Equal", g.failure, number), int64))
        g.nodes[-1].name = message
        shape += zero
    return g("Reshape", x, shape, allowzero=1)


@translates("raise_if")
def _raise_if(g: Builder, call: Call, bad: Wire, *, kind: str, message: str) -> Wire:
    _fail_if(g, bad, f"{kind}: {message}")
    return g.constant([], bool_)


@translates("host_effect")
def _host_effect(g: Builder, call: Call, *operands: Wire, action: Any) -> Wire:
    if isinstance(action, Raise):
        _fail_if(g, True, f"{type(action.error).__name__}: {action.error}")
    elif getattr(action, "func", None) is _check:
        _fail_if(g, ~g.cast(operands[0], bool_), "Assert: the condition is false")
    else:
        raise Unsupported("it calls back into Python, as print, Print and py_func do")
    return g.constant([], bool_)


@translates("unless", "refusal")
def _unless(g: Builder, call: Call, x: Wire, *bad: Wire, message: str) -> Wire:
    _fail_if(g, bad[0] if call.op is ops.unless else x, message)
    return x


@translates("validated")
def _validated(g: Builder, call: Call, x: Wire, valid: Wire, _: Any, **attrs: str) -> Wire:
    _fail_if(g, ~g.cast(valid, bool_), f"{attrs['op']}: {attrs['message'].replace('{}', '?')}")
    return x


@translates("checked")
def _checked(g: Builder, call: Call, x: Wire, *, size: Any, what: str, ignored: Any) -> Wire:
    index = g.cast(x, int64)
    bad = (index < 0) | (index >= size)
    bad = bad if ignored is None else bad & ~g("Equal", index, ignored)
    _fail_if(g, bad, f"the {what} is out of range")
    return x
