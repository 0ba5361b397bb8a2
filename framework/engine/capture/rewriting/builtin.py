"""Built-in functions, for arguments that only a run knows."""

import copy
import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import current_place

from ... import mode
from ...eager.dispatcher import EAGER
from ...eager.tensor import Parameter, Tensor
from ...tensor.modes import current_mode
from ...tensor.operand import Operand, Trainable
from ...tensor.pytree import children, leaves, mapped
from .. import journal
from ..control import aliases
from ..control.tensor_array import TensorArray
from ..kinds import is_immutable
from ..refusal import Revocable, Unrecordable
from ..spies import SPIES
from . import sequences
from .maths import ON_NUMBERS
from .operators import as_number, has_blanks, is_number, is_unknown, known, weak
from .settings import EXPORTING


def _like(x: Any) -> Any:
    """Return a Python number of the type that `x` stands for. Anything else is like itself."""
    aliases.tell(x)
    return {"b": False, "f": 0.0, "c": 0j}.get(weak(x).dtype.kind, 0) if is_number(x) else x


def _hasattr(x: Any, name: str) -> bool:
    return hasattr(_like(x), name)


def _isinstance(x: Any, kinds: Any) -> bool:
    if isinstance(x, TensorArray):
        return issubclass(x.kind, kinds)
    return isinstance(_like(x), kinds)


def _type(x: Any) -> Any:
    if is_number(x):
        raise Unrecordable("asks for the type of a number that depends on a tensor")
    aliases.tell(x)
    return x.kind if isinstance(x, TensorArray) else x.__class__


def _print(*items: Any, **options: Any) -> None:
    if EXPORTING.get() and all(is_number(x) or not is_unknown(x) for x in leaves(items)):
        return  # a file holds no Python, and no result depends on this
    if options.get("file"):
        raise Unrecordable("prints to a file")
    items = tuple(x if is_unknown(x) or children(x) is not None else str(x) for x in items)
    if not all(is_unknown(x) or is_immutable(x) for x in leaves(items)):
        raise Unrecordable("prints a container of objects")
    values = [weak(x) for x in leaves(items) if is_unknown(x)]
    form = mapped(lambda x: Ellipsis if is_unknown(x) else copy.copy(x), items)
    facts = [(x._spec.weak, x.stop_gradient, isinstance(x, Trainable)) for x in values]
    place = getattr(current_mode().outermost, "place", None)

    def shown(array: Any, is_weak: bool, stop_gradient: bool, is_parameter: bool) -> Any:
        if is_weak:
            return array.item() if hasattr(array, "item") else array
        tensor = EAGER.constant(array, place or current_place())
        tensor.stop_gradient, tensor.__class__ = (
            stop_gradient,
            Parameter if is_parameter else Tensor,
        )
        return tensor

    def action(*arrays: Any) -> None:
        with mode.eagerly():
            found = (shown(x, *fact) for x, fact in zip(arrays, facts, strict=True))
            texts = map(str, mapped(lambda x: next(found, x), form, type(Ellipsis)))
            journal.later(functools.partial(print, *texts, **options))

    ops.host_effect(*values, action=Revocable(action))


def _where_unknown(function: Any, recorded: Any, count: int | None = 1) -> Callable[..., Any]:
    """`recorded` stands in if the first argument, or with no count any item, is unknown."""

    def call(*args: Any, **kwargs: Any) -> Any:
        looked_at = args[:1] if count else leaves(args)
        is_open = any(is_unknown(x) or isinstance(x, TensorArray) for x in looked_at)
        applies = is_open and not kwargs and count in (None, len(args))
        return recorded(*args) if applies else function(*args, **kwargs)

    return call


def _len(x: Any) -> Any:
    if has_blanks(x):
        known(x)
    if type(x) is sequences.Indexed and not x.is_iterator:
        return STAND_INS[max](as_number(x.count), 0)
    return x.__len__() if isinstance(x, Operand | TensorArray) else len(x)


#: What rewritten code calls in place of each function. `paddle.jit` adds some of Paddle's.
STAND_INS: dict[Any, Any] = {
    **{function: _where_unknown(function, x, None) for function, x in ON_NUMBERS.items()},
    isinstance: _where_unknown(isinstance, _isinstance, 2),
    hasattr: _where_unknown(hasattr, _hasattr, 2),
    np.isscalar: lambda x: np.isscalar(_like(x)),
    type: _where_unknown(type, _type),
    len: _len,
    print: _print,
    SPIES["print"]: _print,
    range: sequences.range_,
    enumerate: sequences.enumerate_,
    zip: sequences.zip_,
    itertools.product: sequences.product,
    reversed: sequences.reversed_,
}
