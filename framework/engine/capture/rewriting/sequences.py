"""What a recorded loop can walk through: ranges, tensors and tensor arrays, alone or together."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument, invalid_type

from ...tensor.operand import Operand
from ..control.tensor_array import TensorArray
from ..refusal import Unrecordable
from .blocks import fail_if
from .operators import as_number, is_unknown, truth, weak

_CONTAINER_MODULES = (
    "builtins",
    "collections",
    "numpy",
    Operand.__module__,
    TensorArray.__module__,
    "paddle.nn.",
)


class Indexed:
    """A sequence whose length a run decides."""

    def __init__(self, count: Any, item: Callable[[Any], Any], is_iterator: bool = False) -> None:
        self.count, self.item = count, item
        self.is_iterator, self._is_spent = is_iterator, False

    def has(self, n: Any) -> Any:
        return truth(n < weak(self.count))

    def walked(self) -> "Indexed":
        """Return itself, for a loop to start on. Where an iterator would go on is not recorded."""
        if self._is_spent:
            raise Unrecordable("walks twice through an iterator whose length depends on a tensor")
        self._is_spent = self.is_iterator
        return self

    def __iter__(self) -> Any:
        raise invalid_type(
            "only a for statement, a list comprehension or a generator expression can walk a "
            "length that depends on a tensor or on a free size"
        )


class Fresh:
    """An iterator over containers that a `for` statement has just made, so nothing else has it."""

    def __init__(self, iterator: Any) -> None:
        self.iterator = iterator


def can_look_ahead(items: Any) -> bool:
    """Return whether items can be taken unnoticed before Python would ask for them."""
    kind = type(items)
    owner = next((base for base in kind.__mro__ if "__iter__" in vars(base)), None)
    is_container = owner and not hasattr(kind, "__next__")
    return kind is Fresh or bool(is_container and owner.__module__.startswith(_CONTAINER_MODULES))


def fresh(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Make a call in the head of a `for` statement."""
    iterator = function(*(x.iterator if type(x) is Fresh else x for x in args), **kwargs)
    is_known = any(function is x for x in (enumerate_, zip_, reversed_, iter))
    parts = (*args, *kwargs.values())
    is_fresh = is_known and all(isinstance(x, int) or can_look_ahead(x) for x in parts)
    return Fresh(iterator) if is_fresh else iterator


def _item_unless_resized(items: TensorArray, count: Any, n: Any) -> Any:
    if items.count != count:
        raise Unrecordable("changes the length of a list while it walks through it")
    return items[n]


def indexed(x: Any) -> Any:
    if type(x) is range:
        return Indexed(max(0, -((x.start - x.stop) // x.step)), lambda n: x.start + n * x.step)
    if isinstance(x, TensorArray):
        return Indexed(x.count, functools.partial(_item_unless_resized, x, x.count))
    if isinstance(x, Operand) and x.ndim:
        return Indexed(x.dims[0], x.__getitem__)
    return x if type(x) is Indexed else None


def is_open(x: Any) -> bool:
    """Return whether only a run knows how many items it has."""
    return (sequence := indexed(x)) is not None and type(sequence.count) is not int


def range_(*bounds: Any) -> Any:
    if not any(map(is_unknown, bounds)):
        return range(*bounds)
    if any(x.dtype.is_inexact if isinstance(x, Operand) else type(x) is float for x in bounds):
        raise invalid_type("range got a float, expected integers")
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    start, step = weak(as_number(start)), weak(as_number(step))
    if is_unknown(step):
        fail_if(step == 0, ValueError("range() arg 3 must not be zero"))
    elif not step:
        raise invalid_argument("range got a step of 0")
    if isinstance(stop, Operand) and not stop._spec.weak:
        stop = ops.cast(ops.reshape(stop, ()), "int64")
    if (start == 0) is True and (step == 1) is True:
        return Indexed(stop, lambda n: n)
    return Indexed(-((start - weak(stop)) // step), lambda n: start + n * step)


def enumerate_(iterable: Any, start: Any = 0) -> Any:
    if not is_open(iterable):
        return enumerate(iterable, start)
    items = indexed(iterable).walked()
    return Indexed(items.count, lambda n: (start + n, items.item(n)), is_iterator=True)


def mapped_over(iterable: Any, function: Callable[[Any], Any]) -> Indexed:
    """Do what `map` does, for an open sequence."""
    items = indexed(iterable).walked()
    return Indexed(items.count, lambda n: function(items.item(n)), is_iterator=True)


def _walked_together(iterables: Any) -> list[Indexed]:
    parts = [indexed(TensorArray.of(x) if isinstance(x, list | tuple) else x) for x in iterables]
    if None in parts:
        raise Unrecordable("pairs an iterator with a sequence whose length depends on a tensor")
    return [part.walked() for part in parts]


def zip_(*iterables: Any, **options: Any) -> Any:
    if not any(map(is_open, iterables)):
        return zip(*iterables, **options)  # noqa: B905
    parts = _walked_together(iterables)
    counts = [weak(part.count) for part in parts]
    least = functools.reduce(_least, counts)
    for count in counts if options.get("strict") else ():
        fail_if(truth((count != least) & (count > 0)), ValueError("zip() got unequal lengths"))
    return Indexed(least, lambda n: tuple(part.item(n) for part in parts), is_iterator=True)


def _least(a: Any, b: Any) -> Any:
    return ops.minimum(a, b) if is_unknown(a) or is_unknown(b) else min(a, b)


def product(*iterables: Any, repeat: int = 1) -> Any:
    if not any(map(is_open, iterables)):
        return itertools.product(*iterables, repeat=repeat)
    parts = _walked_together(iterables) * repeat
    counts = [ops.maximum(weak(as_number(x.count)), 0) if is_open(x) else x.count for x in parts]

    def item(n: Any) -> tuple[Any, ...]:
        spans = (math.prod(counts[k + 1 :]) for k in range(len(parts)))
        return tuple(
            x.item(n // span % count) for x, span, count in zip(parts, spans, counts, strict=True)
        )

    return Indexed(math.prod(counts), item, is_iterator=True)


def reversed_(sequence: Any) -> Any:
    if not is_open(sequence):
        return reversed(sequence)
    items = indexed(sequence)
    last = weak(as_number(items.count)) - 1
    return Indexed(items.count, lambda n: items.item(last - n), is_iterator=True)
