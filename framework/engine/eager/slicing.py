"""`Tensor.__getitem__`, with a short way for integers and slices.

Their values rarely repeat, so a call prepared for each would cost more than it saves.
"""

import functools
from typing import Any

from paddle import ops
from paddle.ops import Spec
from paddle.ops.core.interpreter import CURRENT
from paddle.ops.shape.movement import WHOLE

from ..tensor.operand import Operand
from .dispatcher import EAGER
from .tensor import Storage, Tensor

_PLAIN = frozenset({int, type(None)})
_current, _shortcuts, _new, _slice = CURRENT.get, EAGER.prepared, object.__new__, ops.slice.entry()


@functools.lru_cache(maxsize=1024)
def _resized(spec: Spec, shape: tuple[int, ...]) -> Spec:
    return Spec(shape, spec.dtype, spec.place)


def _getitem(self: Tensor, subscript: Any) -> Any:
    items = subscript if type(subscript) is tuple else (subscript,)
    index: tuple[Any, ...] = ()
    for item in items:
        if type(item) is slice:
            start, stop, step = item = item.start, item.stop, item.step
            if type(start) not in _PLAIN or type(stop) not in _PLAIN or type(step) not in _PLAIN:
                return Operand.__getitem__(self, subscript)
        elif type(item) is not int:
            return Operand.__getitem__(self, subscript)
        index += (item,)
    if self._edge is not None or _current().prepared is not _shortcuts:
        rest = len(self._spec.shape) - len(index)
        if rest < 0:
            return Operand.__getitem__(self, subscript)
        return _slice(self, index + (WHOLE,) * rest)
    try:  # the ellipsis keeps a single element an array
        array = self._array[subscript if type(subscript) is slice else items + (...,)]
    except (IndexError, ValueError):
        array = None
    if array is None:  # the op has the better message
        return Operand.__getitem__(self, subscript)
    out = _new(Tensor)
    out._array = array
    out._spec = _resized(self._spec, array.shape)
    out._edge = None
    storage = out._storage = self._storage
    if storage is None:
        storage = out._storage = self._storage = Storage()
    # If this tensor is a view whose edge is out of date, so is the new one's.
    out._view = self, subscript, storage.rewrites if self._view is None else self._view[2]
    return out


Tensor.__getitem__ = _getitem  # type: ignore[method-assign]
