"""Runs a planned function as one CUDA graph.

A graph holds addresses. So inputs that last, such as parameters, are used where they lie, and the
other inputs, the numbers and the outputs are copied to and from arrays that belong to the graph.
"""

import threading
from collections import deque
from collections.abc import Callable, Sequence, Set
from typing import Any

import cupy
import numpy as np

from ..backend import as_word
from . import faults
from .kernels import store_words
from .memory import count_while_alive

KEPT = 16  # graphs; each holds the memory of a whole step


class _Graph:
    def __init__(
        self, run: Callable[..., tuple], inputs: Sequence[Any], passing: Set[int], numbers: Any
    ) -> None:
        self.inputs = {n: cupy.empty_like(inputs[n]) for n in passing}
        inputs = [self.inputs.get(n, x) for n, x in enumerate(inputs)]
        self.words = cupy.empty(len(numbers), np.int64)
        cells = [self.words[n : n + 1].view(x.dtype)[:1].reshape(()) for n, x in enumerate(numbers)]
        # A graph keeps no memory alive. Whatever is freed during capture stays in this pool, which
        # nothing else draws on.
        self.pool = cupy.cuda.MemoryPool()
        # Leaving a `with stream:` block would forget a stream that the user chose with `use`.
        stream, previous = cupy.cuda.Stream(non_blocking=True), cupy.cuda.get_current_stream()
        with cupy.cuda.using_allocator(self.pool.malloc):
            stream.begin_capture()
            try:
                stream.use()
                self.outputs = run(*inputs, *cells)
            finally:
                previous.use()
                self.graph = stream.end_capture()
                self.checks = faults.captured_checks(stream)
        count_while_alive(self, self.pool.total_bytes())

    def launch(self, inputs: Sequence[Any], numbers: Sequence[np.generic]) -> tuple:
        faults.expect(self.checks)
        for n, own in self.inputs.items():
            cupy.copyto(own, inputs[n])
        store_words(self.words, [as_word(x) for x in numbers])
        self.graph.launch(cupy.cuda.get_current_stream())
        return tuple([output.copy() for output in self.outputs])


_lock = threading.Lock()
_kept: deque["Replay"] = deque()


def drop_all() -> None:
    with _lock:
        while _kept:
            _kept.pop().forget()


class Replay:
    """Captures `run` once it is called twice in a row with the same lasting inputs and stream."""

    def __init__(self, run: Callable[..., tuple], passing: Set[int]) -> None:
        """`passing` has the positions of the inputs that are new at each call, and only read."""
        self._run, self._passing, self._can_capture = run, passing, True
        self.forget()

    def forget(self) -> None:
        self._key: Any = None
        self._graph: _Graph | None = None

    def __call__(self, inputs: Sequence[Any], numbers: Sequence[np.generic]) -> tuple:
        lasting = [x.data.ptr for n, x in enumerate(inputs) if n not in self._passing]
        key = cupy.cuda.get_current_stream().ptr, lasting
        with _lock:  # also keeps one call's copies and launch together
            if key != self._key:
                self._key, self._graph = key, None
            elif self._can_capture and not self._graph:
                self._capture(inputs, numbers)
            if self._graph:
                return self._graph.launch(inputs, numbers)
        return self._run(*inputs, *[x.item() for x in numbers])

    def _capture(self, inputs: Sequence[Any], numbers: Sequence[np.generic]) -> None:
        if self not in _kept:
            _kept.append(self)
            if len(_kept) > KEPT:
                _kept.popleft().forget()
        try:
            self._graph = _Graph(self._run, inputs, self._passing, numbers)
        except (RuntimeError, MemoryError):
            # CuPy will not capture a call that waits for the device, such as a complex product.
            # Nothing has run, and the same kernels go on being launched one by one.
            self._can_capture = False
