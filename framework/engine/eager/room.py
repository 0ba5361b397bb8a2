"""How many shortcuts eager mode keeps. Each holds its plans, about 50 KiB."""

from typing import Any

from paddle.ops import Spec

LEAST, MOST = 1024, 8192


class Room:
    """Grows only for calls that come back after being dropped, so one-off shapes take none."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._dropped: set[int] = set()
        self._returned = 0

    def admits(self, key: tuple[Any, ...], held: int) -> bool:
        """Whether a call fits beside those that are held. If not, the caller drops them all."""
        trace = hash(tuple([(x.shape, x.dtype) if type(x) is Spec else x for x in key]))
        self._returned += trace in self._dropped
        fits = held < min(LEAST + 4 * self._returned, MOST)
        if not fits:
            earlier = self._dropped if len(self._dropped) < 4 * MOST else set()
            self._seen, self._dropped, self._returned = set(), earlier | self._seen, 0
        self._seen.add(trace)
        return fits
