"""Which host memory is pinned."""

import weakref

_blocks = weakref.WeakValueDictionary()  # by address


def is_memory_pinned(data):
    return any(0 <= data - start < block.nbytes for start, block in list(_blocks.items()))
