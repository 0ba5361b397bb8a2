"""Packs buffers into one block of memory, in the order in which they begin and end."""

import bisect
import itertools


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
