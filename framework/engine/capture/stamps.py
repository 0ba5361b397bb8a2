"""Notices when the parameters of a compiled function change, so that they can be frozen."""

import functools
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..compiler.freezing import Derived
from ..eager.tensor import Tensor

MOST = 256  # lists of tensors


class _Seen(NamedTuple):
    stamps: list[Any]
    derived: Derived
    #: To the arrays. The first of those to go takes this with it.
    references: list[Any]


#: By the `id` of each array.
_SEEN: dict[tuple[int, ...], _Seen] = {}


def derived_for(tensors: Sequence[Tensor]) -> Derived:
    """Gives the same as last time only if no tensor can have been written to since."""
    seen = _SEEN.get(key := tuple([id(x._array) for x in tensors]))
    if seen and seen.stamps == [x._storage and x._storage.stamp for x in tensors]:
        return seen.derived
    for old in list(_SEEN)[: 1 - MOST]:
        _SEEN.pop(old, None)
    stamps = [x._shared_storage().stamped() for x in tensors]
    names = [
        (stamp, x._address(), x._array.strides) for stamp, x in zip(stamps, tensors, strict=True)
    ]
    references = [weakref.ref(x._array, functools.partial(_SEEN.pop, key)) for x in tensors]
    seen = _SEEN[key] = _Seen(stamps, Derived(names), references)
    return seen.derived
