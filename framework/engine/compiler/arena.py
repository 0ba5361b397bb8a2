"""Packs buffers into one block of memory, in the order in which they begin and end.

a in steps 0 to 1, b in 1 to 2, c in 2 to 3      a and c at offset 0, b after them
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from paddle.devices.symbolic import computed, hint_of, is_symbolic


class Lifetime(NamedTuple):
    """The first and the last step that a buffer is needed in, and its size."""

    first: int
    last: int
    nbytes: int


class Arena:
    def __init__(self) -> None:
        self.size = 0
        self._clock = itertools.count()
        #: The gaps as (size, age, offset), sorted; and each by its start and by its end.
        self._gaps: list[tuple[int, int, int]] = []
        self._starting: dict[int, tuple[int, int, int]] = {}
        self._ending: dict[int, tuple[int, int, int]] = {}

    def take(self, size: int) -> int:
        """From the smallest gap that holds it, the latest first, which may still be in cache."""
        position = bisect.bisect_left(self._gaps, (size,))
        gap = self._gaps[position] if position < len(self._gaps) else self._ending.get(self.size)
        room, offset = self._close(gap) if gap else (0, self.size)
        if room > size:
            self.release(offset + size, room - size)
        self.size = max(self.size, offset + size)
        return offset

    def release(self, offset: int, size: int) -> None:
        for neighbour in self._ending.get(offset), self._starting.get(offset + size):
            if neighbour:
                room, start = self._close(neighbour)
                offset, size = min(offset, start), size + room
        gap = self._starting[offset] = self._ending[offset + size] = (
            size,
            -next(self._clock),
            offset,
        )
        bisect.insort(self._gaps, gap)

    def _close(self, gap: tuple[int, int, int]) -> tuple[int, int]:
        size, _, offset = gap
        del self._gaps[bisect.bisect_left(self._gaps, gap)]
        del self._starting[offset], self._ending[offset + size]
        return size, offset


class Slots:
    """For sizes that vary, where no gap can be split: each slot is as large as its largest user."""

    def __init__(self) -> None:
        self.users: list[dict[int, None]] = []
        #: Each free slot as (size for now, age, number), sorted.
        self._free: list[tuple[int, int, int]] = []
        self._clock = itertools.count()

    def take(self, size: int) -> int:
        """The smallest slot that holds it, or else the largest, which then grows."""
        position = bisect.bisect_left(self._free, (hint_of(size),))
        if not self._free:
            self._free.append((0, 0, len(self.users)))
            self.users.append({})
        *_, slot = self._free.pop(min(position, len(self._free) - 1))
        self.users[slot][size] = None
        return slot

    def release(self, slot: int, _size: int) -> None:
        bisect.insort(self._free, (max(map(hint_of, self.users[slot])), -next(self._clock), slot))


def _padded(nbytes: int) -> int:
    """Whole cache lines. Large buffers get a few more, to fall in different cache sets."""
    return nbytes + -nbytes % 64 + 320 * (nbytes >= 4096)


def _edges(slots: Sequence[Sequence[int]]) -> tuple[int, ...]:
    return tuple(itertools.accumulate(map(_padded, map(max, slots)), initial=0))


def _places(
    lifetimes: Sequence[Lifetime], memory: Arena | Slots, room: Callable[[int], int]
) -> list[int]:
    places, now, ending = [], 0, defaultdict[int, list[tuple[int, int]]](list)
    for first, last, nbytes in lifetimes:
        for step in range(now, first):
            for taken in ending.pop(step, ()):
                memory.release(*taken)
        now = first
        places.append(memory.take(room(nbytes)))
        ending[last].append((places[-1], room(nbytes)))
    return places


def pack(lifetimes: Sequence[Lifetime]) -> tuple[list[int], int]:
    """The offset of each buffer, and the size of the whole. They come in the order of `first`."""
    if not is_symbolic(lifetimes):
        arena = Arena()
        return _places(lifetimes, arena, _padded), arena.size
    slots = Slots()
    places = _places(lifetimes, slots, lambda nbytes: nbytes)
    edges = computed(_edges, tuple(map(tuple, slots.users)))
    return [edges[slot] for slot in places], edges[-1]
