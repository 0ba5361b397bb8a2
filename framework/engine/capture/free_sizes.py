"""Lets one trace serve every size of an axis, or value of an argument, that is seen to change.

Such a size is *free*: the function gets a symbol for it. Comparing one goes by its present value,
and the guard then asks the same of later ones; see `ops.core.sizes.Assumptions`. A free float is
an input of the program instead.
"""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from paddle.ops import Spec
from paddle.ops.core.sizes import ASSUMPTIONS, Assumptions, Shape, Size, Symbol

from ..compiler.families import Plans
from ..eager.tensor import Tensor
from .guard import GuardWriter, Subject

#: A free size is at least 2, since broadcasting and empty tensors make 1 and 0 special.
LEAST, MOST = 2, 1 << 31
MOST_PLACES = 4096  # of tensors and numbers that a function's history keeps


class History:
    """What the traces of a function have seen at each place: the first size of each axis, and
    whether it has had another."""

    def __init__(self) -> None:
        self.first: dict[Any, Shape] = {}
        self.changed: set[tuple[Any, int]] = set()
        #: The places of the arguments that are floats and have changed, until `give_up_floats`.
        self.floats: set[Any] = set()
        self._first_floats: dict[Any, float] | None = {}

    def note(self, place: Any, shape: Shape) -> None:
        if place in self.first or len(self.first) < MOST_PLACES:
            pairs = enumerate(zip(self.first.setdefault(place, shape), shape, strict=True))
            self.changed.update((place, axis) for axis, (old, new) in pairs if old != new)

    def note_numbers(self, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        for place, x in (*enumerate(args), *kwargs.items()):
            if type(x) is int:
                self.note(place, (x,))
            elif type(x) is float and (firsts := self._first_floats) is not None:
                self.floats.update([place] * (firsts.setdefault(place, x) != x))

    def give_up_floats(self) -> None:
        self.floats, self._first_floats = set(), None


class _FreeSpec(Spec):
    """Stands on a real tensor while it is traced. Other threads see the real shape."""

    __slots__ = ("_assumptions", "_free", "_real")
    _assumptions: Assumptions
    _free: Shape
    _real: Shape

    @property
    def shape(self) -> Shape:  # type: ignore[override]
        return self._free if ASSUMPTIONS.get() is self._assumptions else self._real


class FreeSizes:
    """Those of one trace. Unless it `frees` any, it only adds to the history."""

    def __init__(self, history: History, frees: bool) -> None:
        self._history, self.frees = history, frees
        self.assumptions = Assumptions()
        #: The guard's code for the value of each symbol.
        self.codes: dict[Symbol, str] = {}
        self._symbols: dict[tuple[int, int], Symbol] = {}
        self._met: Counter[str] = Counter()

    def _is_free(self, place: Any, axis: int, size: int) -> bool:
        return self.frees and (place, axis) in self._history.changed and LEAST <= size < MOST

    def _symbol(self, place: Any, axis: int, value: int, code: str) -> tuple[Size, str]:
        """Return a free size, and a condition on its code.

        Sizes that have always agreed share one.
        """
        key = self._history.first[place][axis], value
        if symbol := self._symbols.get(key):
            return Size.of(symbol), f"{code} == {self.codes[symbol]}"
        symbol = self._symbols[key] = Symbol(f"n{len(self._symbols)}")
        self.codes[symbol] = code
        self.assumptions.add(symbol, value)
        return Size.of(symbol), f"{LEAST} <= {code} < {MOST}"

    def of_integer(self, x: Any, place: Any, code: str, guard: GuardWriter, about: Subject) -> Any:
        """Return what the function gets for an argument: a free size, or the argument."""
        if type(x) is not int or not self._is_free(place, 0, x):
            return x
        size, condition = self._symbol(place, 0, x, code)
        guard.require(f"type({code}) is int and {condition}", about, code)
        return size

    def is_free_float(self, x: Any, place: Any) -> bool:
        return self.frees and type(x) is float and place in self._history.floats

    def of_tensor(self, x: Tensor, code: str, guard: GuardWriter, about: Subject) -> str | None:
        """Give a tensor its free sizes until the trace ends. If it has any, gives its condition."""
        self._met[about.path] += 1
        spec, place = x._spec, (about.path, self._met[about.path], x.ndim)
        self._history.note(place, spec.shape)
        if not any(self._is_free(place, *pair) for pair in enumerate(spec.shape)):
            return None
        names, shape = guard.bind(f"{code}._spec.shape", about, spec.ndim), [*spec.shape]
        conditions = [f"{name} == {size}" for name, size in zip(names, shape, strict=True)]
        for axis, size in enumerate(spec.shape):
            if self._is_free(place, axis, size):
                shape[axis], conditions[axis] = self._symbol(place, axis, size, names[axis])
        free = object.__new__(_FreeSpec)
        free.dtype, free.place, free.weak = spec.dtype, spec.place, False
        free._assumptions, free._free, free._real = self.assumptions, tuple(shape), spec.shape
        x._spec = free
        kind = guard.constant((spec.dtype, spec.place))
        return " and ".join([f"((x := {code}._spec).dtype, x.place) == {kind}", *conditions])

    def check(self) -> Any:
        """Return a function of the symbols' values that says whether the trace fits them."""
        plans = Plans(self.assumptions.hold_for, is_exact=False, varies=True)
        return functools.lru_cache(maxsize=64)(plans)
