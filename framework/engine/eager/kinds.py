"""Files eager calls that differ only in their sizes together, so that they can share plans."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from paddle.devices import DType, Place
from paddle.ops import Op, Spec
from paddle.ops.core.promotion import RECORDED_FLOAT, default_float
from paddle.ops.core.signature import fingerprint
from paddle.ops.core.table import CACHES

from ..compiler.families import Plans
from ..compiler.function import Strides
from ..graph.nodes import Call
from ..graph.recorder import resolve
from ..tensor.settings import setting

#: The attributes whose integers are sizes or positions.
_SIZED = frozenset({"shape", "size", "index", "indices", "diagonal"})


def _without_sizes(value: Any, sizes: list[int]) -> Any:
    """An attribute with an ellipsis for each integer, which goes to the list."""
    if type(value) is int:
        sizes.append(value)
        return ...
    return tuple([_without_sizes(x, sizes) for x in value]) if type(value) is tuple else value


def _with_sizes(value: Any, sizes: Iterator[int]) -> Any:
    if type(value) is tuple:
        return tuple([_with_sizes(x, sizes) for x in value])
    return next(sizes) if value is ... else value


def _stride_pattern(array: Any, sizes: list[int]) -> tuple[Any, ...] | None:
    """For each axis, the one that it steps over whole, or else None; its stride is then a size."""
    if not hasattr(array, "flags") or array.flags.c_contiguous:
        return None
    axes = enumerate(zip(array.shape, array.strides, strict=True))
    spans = {size * stride: n for n, (size, stride) in axes if size > 1 and stride}
    sizes += [stride // array.itemsize for stride in array.strides if stride not in spans]
    return tuple(map(spans.get, array.strides))


def _strides(spec: Any, pattern: Any, sizes: Iterator[int]) -> tuple[int, ...]:
    if pattern is None:
        return ()
    own = {n: next(sizes) * spec.dtype.itemsize for n, inner in enumerate(pattern) if inner is None}

    def stride(n: int) -> int:
        return own[n] if n in own else stride(pattern[n]) * spec.shape[pattern[n]]

    return tuple(map(stride, range(len(pattern))))


class Kind:
    """Calls of one op with the same dtypes, numbers of axes, parameters' shapes and options."""

    def __init__(
        self, op: Op, place: Place, default: DType, operands: Sequence[Any], attrs: Any, _types: Any
    ) -> None:
        self.op, self.place, self.default = op, place, default
        self._operands, self._attrs = operands, attrs
        self._plans: dict[Any, Plans] = {}

    def call(self, sizes: Iterator[int]) -> Call:
        specs = tuple(
            Spec([next(sizes) for _ in range(x[0])], x[1]) if type(x) is tuple else x
            for x in self._operands
        )
        attrs = {k: _with_sizes(x, sizes) if k in _SIZED else x for k, x in self._attrs}
        with setting(RECORDED_FLOAT, self.default):
            return resolve(self.op, specs, attrs)

    def part(self, sizes: Sequence[int], make: Callable[..., Any], *options: Any) -> Any:
        """What `make(call, place, *options)` gives, for the call that has these sizes."""
        if not (plans := self._plans.get(key := (make, options))):
            plans = self._plans[key] = Plans(
                lambda *sizes: make(self.call(iter(sizes)), self.place, *options), is_exact=True
            )
        return plans(*sizes)

    def strided_part(
        self, sizes: Sequence[int], arrays: Any, at: Any, make: Callable[..., Any], *options: Any
    ) -> Any:
        """The same with the arrays' strides as a last option. They are `at` these positions among
        the operands, the results and the results' gradients."""
        every = list(sizes)
        patterns = tuple([_stride_pattern(array, every) for array in arrays])
        if not (plans := self._plans.get(key := (make, options, patterns))):

            def plan(*sizes: int) -> Any:
                call = self.call(rest := iter(sizes))
                specs = [*call.specs, *call.outputs * 2]
                pairs = zip(at, patterns, strict=True)
                strides: Strides = tuple(_strides(specs[n], x, rest) for n, x in pairs)
                return make(call, self.place, *options, strides)

            plans = self._plans[key] = Plans(plan, is_exact=True)
        return plans(*every)


_kind = functools.lru_cache(maxsize=2048)(Kind)
CACHES.append(_kind.cache_clear)


def kind_of(
    op: Op, specs: Sequence[Any], attrs: dict[str, Any], place: Place, fixed: Sequence[bool]
) -> tuple[Kind, list[int]]:
    """A call's kind and its sizes. The operands that are `fixed` always have the same shape."""
    operands: list[Any] = []
    sizes: list[int] = []
    for spec, is_fixed in zip(specs, fixed, strict=True):
        varies = spec and spec.shape and not is_fixed
        operands.append((len(spec.shape), spec.dtype) if varies else spec and spec.on(None))
        sizes += spec.shape if varies else ()
    items = tuple([(k, _without_sizes(x, sizes) if k in _SIZED else x) for k, x in attrs.items()])
    return _kind(op, place, default_float(), tuple(operands), items, fingerprint(attrs)), sizes
