"""Python's operators, also for numbers that only a run knows: sizes and weak tensors."""

import functools
import operator
from collections.abc import Callable
from types import CellType
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.ops.core.sizes import Size, is_assumed

from ... import mode
from ...graph.contents import computed, formula
from ...runtime import branching
from ...tensor.modes import current_mode
from ...tensor.operand import Operand
from ...tensor.pytree import leaves, mapped
from ..control import aliases
from ..control.tensor_array import TensorArray
from ..refusal import NeedsPath, Unrecordable
from ..stores import content
from . import blocks
from .settings import EXPORTING

BLANK = "<computed number>"
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    **{"Eq": operator.eq, "NotEq": operator.ne, "Lt": operator.lt, "LtE": operator.le},
    **{"Gt": operator.gt, "GtE": operator.ge, "Is": operator.is_, "IsNot": operator.is_not},
    **{"In": lambda x, y: x in y, "NotIn": lambda x, y: x not in y},
}


def is_number(x: Any) -> bool:
    """Return whether it stands for a Python number."""
    return type(x) is Size or (isinstance(x, Operand) and x._spec.weak)


def is_unknown(x: Any) -> bool:
    return type(x) is Size or (isinstance(x, Operand) and not mode.is_eager())


class _Blank:
    """What the text of an exported model has in place of a number that only a run knows."""

    def __repr__(self) -> str:
        return BLANK

    def __format__(self, _: str) -> str:
        return BLANK


def shown(x: Any) -> Any:
    """Prepare a value that is about to be made into text."""
    if EXPORTING.get() and any(map(is_number, leaves(x))):
        return mapped(lambda item: _Blank() if is_number(item) else item, x)
    return x


def has_blanks(x: Any) -> bool:
    """Return whether it is a text that shows a number which only a run knows."""
    return type(x) is str and BLANK in x


def known(x: Any) -> Any:
    if any(is_number(item) or has_blanks(item) for item in leaves(x)):
        raise Unrecordable("needs a number that depends on a tensor or on an unknown size")
    return x


def weak(x: Any) -> Any:
    return current_mode().number(x) if type(x) is Size else x


def as_number(x: Any) -> Any:
    """Return a tensor's only element."""
    if not is_unknown(x) or is_number(x):
        return x
    if x.dtype.kind != "b" and (size := formula(x)) is not None:
        return size
    return branching.item(ops.reshape(x, ()) if x.ndim else x)


def counted(x: Any) -> Any:
    """Turn a bool into an integer, as Python's arithmetic does."""
    return x + 0 if isinstance(x, Operand) and x._spec.weak and x.dtype is dtypes.bool_ else x


def _are_decided(*numbers: Any) -> bool:
    """Return whether they are integers and free sizes, which a trace can compare at once."""
    return all(type(x) in (int, Size) for x in numbers) and is_assumed(*numbers)


def truth(x: Any) -> Any:
    """Return a bool, or a 0-D tensor of one."""
    x = x.count if isinstance(x, TensorArray) else x
    if not is_unknown(x) or _are_decided(x):
        return bool(x)
    x = weak(x)
    x = ops.reshape(x, ()) if x.ndim else x
    return x if x.dtype is dtypes.bool_ else x != 0


def settled(holds: Any) -> Any:
    """Return a truth as a bool if no run can change it, as when known shapes are compared."""
    if type(holds) is bool:
        return holds
    recorder: Any = current_mode()
    found = computed(recorder.current(recorder.identify(holds)), recorder.makers, {})
    found = formula(holds) if found is None else found
    return holds if found is None else bool(found)


def opposite(holds: Any) -> Any:
    return not holds if type(holds) is bool else ops.equal(holds, False)


def pick(holds: Any, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
    if type(holds := settled(holds)) is bool:
        return yes() if holds else no()
    return blocks.select(holds, yes, no, blocks.Variables())


def both(first: Any, second: Callable[[], Any]) -> Any:
    return pick(truth(first), second, lambda: first)


def either(first: Any, second: Callable[[], Any]) -> Any:
    return pick(truth(first), lambda: first, second)


def read(variable: Callable[[], Any]) -> Any:
    """Return the value of a variable that branches or loops may have left without one."""
    name = "".join(variable.__code__.co_freevars)
    try:
        x = variable()
    except NameError:
        x = blocks.UNBOUND
    if type(x) is not blocks.Perhaps:
        return x
    why = "" if x.is_skipped is False else " since a loop has had no iterations"
    error = UnboundLocalError(f"cannot access the variable {name!r}, which has no value{why}")
    if x.is_bound is False:
        raise error
    blocks.fail_if(opposite(x.is_bound), error)
    return x.certain(f"the variable {name!r}")


def is_none(variable: Callable[[], Any]) -> Any:
    """Return `x is None`, for a variable that may be None on only some runs."""
    for x in content((variable.__closure__ or [CellType()])[0]):
        if type(x) is blocks.Perhaps and x.is_bound is True:
            return x.is_none
    return read(variable) is None


def _holds_numbers(x: Any) -> bool:
    return isinstance(x, list | tuple) and any(map(is_number, leaves(x)))


def _equal(a: Any, b: Any) -> Any:
    if _holds_numbers(a) or _holds_numbers(b):
        if not isinstance(a, list | tuple) or not isinstance(b, list | tuple) or a[:0] != b[:0]:
            return False
        return len(a) == len(b) and functools.reduce(operator.and_, map(_equal, a, b), True)
    if _are_decided(a, b) or (type(a) is Size and type(b) is Size and a == b):
        return a == b
    return weak(a) == weak(b)


def _compared(kind: str, a: Any, b: Any) -> Any:
    if kind not in ("Is", "IsNot"):
        known(list(filter(has_blanks, (a, b))))
    if kind in ("Is", "IsNot"):
        if isinstance(a, int) or isinstance(b, int):
            known([x for x in (a, b) if is_number(x)])
        if a is not b and aliases.may_be_one(a, b):
            raise NeedsPath("asks whether two tensors are one, which depends on a branch")
    elif any(is_number(x) or _holds_numbers(x) for x in (a, b)):
        if kind in ("Eq", "NotEq"):
            return _equal(a, b) if kind == "Eq" else opposite(_equal(a, b))
        if kind in ("In", "NotIn"):
            found = functools.reduce(operator.or_, (_equal(a, x) for x in b), False)
            return as_number(found if kind == "In" else opposite(found))
        a, b = (a, b) if _are_decided(a, b) else (weak(a), weak(b))
    elif isinstance(a, TensorArray) or isinstance(b, TensorArray):
        raise Unrecordable("compares a list whose length depends on a tensor")
    return _COMPARISONS[kind](a, b)


def compare(a: Any, kind: str, b: Any, *more: Any) -> Any:
    """Compare. `more` has the rest of a chain: comparisons, and functions that give operands."""
    result = _compared(kind, a, b)
    return both(result, lambda: compare(b, more[0], more[1](), *more[2:])) if more else result
