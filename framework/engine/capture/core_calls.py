"""The core is not watched line by line. These are its calls that a trace must refuse or guard."""

import functools
import operator
from types import CodeType, FrameType, FunctionType
from typing import Any

from paddle.devices import ranks
from paddle.devices.places import set_current_place
from paddle.ops.core.promotion import set_default_float
from paddle.ops.core.sizes import Size, is_assumed
from paddle.ops.core.table import register_op
from paddle.ops.random.generator import Generator

from .. import mode
from ..eager.tensor import Tensor
from ..eager.transfer import transfer
from ..graph.value import Value
from ..tensor import shapes
from ..tensor.names import unique_name
from ..variables import create, prepare
from . import spies
from .refusal import Unrecordable
from .state import Made, State
from .trust import Author, author_at

#: Parts of the core that run ops at once, or that act on devices or on the process.
_OUTSIDE = {
    **dict.fromkeys(["engine.eager.dispatcher", "engine.runtime.executor"], "runs an op at once"),
    "engine.runtime.scope": "uses a scope",
    "tensor.to_string": "makes text of a tensor, or sets how that is done",
    **dict.fromkeys(["devices.cpu", "devices.cuda"], "uses a device directly"),
}
_SETTERS = set_default_float, set_current_place, register_op, mode.set_static, mode.divert
_READS = "reads a tensor's values"
#: Members of `Tensor` that are recorded, or whose answers the guard of any tensor covers.
_RECORDED = {
    *("place", "stop_gradient", "detach", "detach_", "grad", "backward", "clear_gradient"),
    *("clear_grad", "__getitem__", "_is_initialized"),
}


def _codes(member: Any) -> list[CodeType]:
    parts = [member, *(getattr(member, name, None) for name in ("fget", "fset", "func"))]
    return [x.__code__ for x in parts if isinstance(x, FunctionType)]


@functools.cache
def _refused() -> dict[CodeType, str]:
    """Return what each function of the core does that a trace cannot."""
    found = {}
    for name, member in vars(Tensor).items():
        is_read = name in ("numpy", "item", "tolist", "_host") or name.startswith("__")
        for code in () if name in _RECORDED else _codes(member):
            found[code] = _READS if is_read else f"uses a tensor's {name}"
    found.pop(vars(Tensor)["data"].fget.__code__, None)
    for member in vars(Generator).values():
        found |= dict.fromkeys(_codes(member), "uses the state of a random generator")
    found |= {x.__code__: "changes a setting of the process" for x in _SETTERS}
    found[Value._unreadable.__code__] = _READS
    found[ranks.on_host.__code__] = "exchanges Python objects with other processes"
    return found


#: These would answer for the formula and not for the value, or for the trace and not for the call.
_REFUSED_TO_USERS = {
    Value.__repr__.__code__: "makes text of a tensor",
    unique_name.__code__: "draws a new name",
    **dict.fromkeys(_codes(vars(Value)["name"])[:1], "reads a name that each call makes anew"),
    **{
        method.__code__: "needs a size that depends on a tensor's values"
        for method in (Size.__eq__, Size.__hash__, Size.__repr__, vars(Size)["__class__"].fget)
    },
}
#: A recorded value has its own, so these may have been replaced without being called.
_OPERATORS = "__getitem__", "__bool__"
#: Questions about a tensor that its spec does not answer.
_FACTS = {
    code: operator.methodcaller(name) if name == "is_contiguous" else operator.attrgetter(name)
    for name in ("is_contiguous", "is_leaf", "_is_view")
    for code in _codes(vars(Tensor)[name])
}


def is_for_user(frame: FrameType | None, *passages: str) -> bool:
    """Return whether the user's code is running, or library code or these modules at its call."""
    while frame and (
        author_at(frame) in (Author.LIBRARY, Author.PURE)
        or frame.f_globals.get("__name__", "").startswith(
            (shapes.__name__, spies.__name__, *passages)
        )
    ):
        frame = frame.f_back
    return frame is not None and author_at(frame) is Author.USER


def _is_decided(frame: FrameType) -> bool:
    """Return whether it is a comparison of free sizes, which the guard repeats."""
    if frame.f_code is not Size.__eq__.__code__:
        return False
    size, other = frame.f_locals["self"], frame.f_locals["other"]
    return type(other) in (int, Size) and is_assumed(size, other)


def check_call(state: State, frame: Any) -> bool:
    """Hear of a call that is about to run. Gives whether later ones of its function matter too."""
    code = frame.f_code
    part = ".".join(frame.f_globals.get("__name__", "").split(".")[1:4])
    if code is create.__code__ or code is prepare.__code__:
        refusal = Unrecordable("makes a parameter or an optimizer's state", is_passing=True)
        refusal.remedy = frame.f_locals["make"] if code is prepare.__code__ else None
        raise refusal
    if code is Value.is_contiguous.__code__:  # which follows from the layouts of all inputs
        state.assumes_dense = True
    elif ask := _FACTS.get(code):
        if (x := frame.f_locals["self"]) not in state.tensors:
            raise Unrecordable("uses a tensor that cannot be reached from its arguments or globals")
        state.require(x, f"{state.guard.constant(ask)}({{}}) is {ask(x)}")
    elif code is transfer.__code__:
        if frame.f_locals["x"].place != frame.f_locals["place"]:
            raise Unrecordable("moves a tensor to another place")
    elif what := _refused().get(code):
        raise Unrecordable(what)
    elif what := _REFUSED_TO_USERS.get(code):
        # Rewritten code has helpers call `str` or `set` for it, though they compare for themselves.
        helpers = [f"{__package__}.rewriting", "paddle.jit.stand_ins"] * (
            code.co_name in ("__repr__", "__hash__")
        )
        if is_for_user(frame.f_back, *helpers) and not _is_decided(frame):
            raise Unrecordable(what)
    elif what := _OUTSIDE.get(part) or _OUTSIDE.get(part.rpartition(".")[0]):
        if not part.startswith("devices") or frame.f_back.f_trace:
            raise Unrecordable(what)
    else:
        state.note_names([code.co_name] if code.co_name in _OPERATORS else [], Made(Tensor))
        return False
    return True
