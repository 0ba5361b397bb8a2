"""A short way to the small tensors that loops make again and again: a copy of the last one."""

import functools
import math
from typing import Any

from paddle.devices import Place, current_place
from paddle.ops import Op
from paddle.ops.core.interpreter import CURRENT
from paddle.ops.core.table import CACHES

from .dispatcher import EAGER
from .tensor import wrap

MOST_ELEMENTS = 2048

_current, _shortcuts = CURRENT.get, EAGER.prepared


@functools.lru_cache(maxsize=256, typed=True)
def _kept(
    op: Op, place: Place, text: str, shape: tuple[int, ...], dtype: Any, *numbers: Any
) -> Any:
    """`text` tells 0.0 from -0.0."""
    is_small = all(type(size) is int for size in shape) and math.prod(shape) <= MOST_ELEMENTS
    return op(*numbers, shape, dtype) if is_small and place.is_cpu_place() else None


CACHES.append(_kept.cache_clear)


def from_numbers(op: Op, shape: tuple[Any, ...], dtype: Any, *numbers: Any) -> Any:
    """Return `op(*numbers, shape, dtype)`, for an op that depends on nothing else."""
    if _current().prepared is _shortcuts:
        kept = _kept(op, current_place(), repr(numbers[0]), shape, dtype, *numbers)
        if kept is not None:
            return wrap(kept._array.copy(), kept._spec)
    return op(*numbers, shape, dtype)
