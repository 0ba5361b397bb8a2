"""Notices when the parameters of a compiled function change, so that they can be frozen."""

import operator
from collections.abc import Sequence
from typing import Any
from weakref import WeakValueDictionary

from ..compiler.freezing import Derived
from ..eager.tensor import Tensor


class Stamps:
    def __init__(self) -> None:
        #: The arrays, their storages' stamps, and what has been made from them.
        self._seen: tuple[list[Any], list[Any], Derived] = [], [], Derived()

    def derived(self, tensors: Sequence[Tensor]) -> Derived:
        """Gives the same as last time only if no tensor can have been written to since."""
        (arrays, stamps, derived), now = self._seen, [x._array for x in tensors]
        is_unwritten = stamps == [x._storage and x._storage.stamp for x in tensors]
        if not (is_unwritten and all(map(operator.is_, arrays, now))):
            derived = Derived()
            self._seen = now, [x._shared_storage().stamped() for x in tensors], derived
        return derived


_SHARED = WeakValueDictionary[tuple[int, ...], Stamps]()


def stamps_for(tensors: Sequence[Tensor]) -> Stamps:
    """Traces that read the same tensors, such as those of a prompt and of a token, share one."""
    return _SHARED.setdefault(tuple(map(id, tensors)), Stamps())
