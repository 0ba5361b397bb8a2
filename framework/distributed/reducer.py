"""Keeps the replicas of parameters equal: one start, and gradients averaged in buckets."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

import paddle
from paddle import ops
from paddle.devices import ranks
from paddle.devices.errors import precondition_not_met
from paddle.engine import Tensor, leaf_of, mode, variables, wrap, write_in_place

from .communication.tensors import join_flat, split_flat

_next_order = itertools.count().__next__


class Averaging(NamedTuple):
    """How gradients are averaged. Sizes are in megabytes."""

    team: ranks.Team
    bucket_size: float = 25
    #: The bucket of the first parameters travels when backward has ended, so it should be small.
    last_bucket_size: float = 1
    finds_unused: bool = False

    def buckets(self, parameters: Iterable[Any]) -> list[list[Any]]:
        """In the order that backward is likely to fill them. Each has one dtype and place."""
        found: list[list[Any]] = []
        filling: dict[Any, tuple[list[Any], float]] = {}
        for p in parameters:
            size, kind = math.prod(p.dims) * p.dtype.itemsize / 2**20, (p.dtype, p._spec.place)
            bucket, room = filling.get(kind, ([], -1))
            if size > room:
                bucket, room = [], self.bucket_size if found else self.last_bucket_size
                found.append(bucket)
            bucket.append(p)
            filling[kind] = bucket, room - size
        return found[::-1]

    def __call__(self, grads: dict[Any, Any]) -> dict[Any, Any]:
        averages: dict[Any, Any] = {}
        with mode.uncast(), paddle.no_grad():
            for bucket in self.buckets(grads):
                flat = ops.all_reduce(join_flat([grads[p] for p in bucket]), "avg", self.team)
                averages.update(
                    zip(bucket, split_flat(flat, [p.dims for p in bucket]), strict=True)
                )
        return averages


def broadcast_start(tensors: Iterable[Any], team: ranks.Team, source: int = 0) -> None:
    """Give variables the values of one of the team: now, or in the startup Program."""
    for x in tensors:
        variables.initialize(x, functools.partial(ops.broadcast_from, x, source, team))


def replicate(parameters: Sequence[Any], averaging: Averaging) -> Reducer:
    """From now on, the parameters' gradients are averaged, in eager mode and in Programs."""
    broadcast_start(parameters, averaging.team)
    for p in parameters:
        if not isinstance(p, Tensor):
            p._averaging = averaging
    return Reducer([p for p in parameters if isinstance(p, Tensor)], averaging)


def _refuse_unused(names: Sequence[str], missing: Sequence[int], flags: np.ndarray) -> None:
    if used := [name for name, n in zip(names, missing, strict=True) if flags[n]]:
        raise precondition_not_met(
            f"DataParallel: {used} have a gradient on other ranks but none on rank {ranks.rank()}; "
            "pass find_unused_parameters=True"
        )


@dataclass
class _Walk:
    """One backward pass on the tape."""

    #: The buckets that have not started, each with the leaves that it waits for.
    waiting: list[tuple[list[Tensor], set[Any]]]
    overlaps: bool
    travelling: list[tuple[list[Tensor], Callable[[], Tensor]]] = field(default_factory=list)


class Reducer:
    """Replaces `grad` with its average over the ranks after each `backward` that reaches it.

    Gradients that have been averaged stay as they are, so accumulating needs no more care.
    """

    def __init__(self, parameters: list[Tensor], averaging: Averaging) -> None:
        self.parameters, self.averaging, self.order = parameters, averaging, _next_order()
        self.is_paused = False
        #: Whether the last forward pass wants averaging, until a backward pass follows it.
        self.is_wanted: bool | None = None
        self._walk: _Walk | None = None
        for p in parameters:
            leaf_of(p).reducer = self

    def __reduce__(self) -> tuple[Any, ...]:
        return Reducer, (self.parameters, self.averaging)

    def _is_due(self) -> bool:
        wanted, self.is_wanted = self.is_wanted, None
        return not self.is_paused if wanted is None else wanted

    def _buckets(self) -> list[list[Tensor]]:
        return self.averaging.buckets(p for p in self.parameters if not p.stop_gradient)

    @staticmethod
    def _pack(bucket: Sequence[Tensor]) -> Tensor:
        """The gradients, and then a flag for each that says whether this rank has it."""
        grads = [p.grad for p in bucket]
        flags = bucket[0]._tensor(np.array([g is not None for g in grads], bucket[0].dtype.numpy))
        filled = [
            ops.full_like(p, 0) if g is None else g for p, g in zip(bucket, grads, strict=True)
        ]
        return join_flat([*filled, flags])

    def _unpack(self, bucket: Sequence[Any], flat: Tensor) -> None:
        """A parameter that has a gradient on no rank gets none, as in one process."""
        *averages, flags = split_flat(flat, [*(p.dims for p in bucket), (len(bucket),)])
        missing = []
        for n, p in enumerate(bucket):
            if p.grad is None:
                missing.append(n)
            else:
                write_in_place(p.grad, averages[n])
        if missing and self.averaging.finds_unused:
            is_used = flags.numpy() != 0
            for n in missing:
                bucket[n].grad = averages[n] if is_used[n] else None
        elif missing:
            names = [bucket[n].name for n in missing]
            ops.host_effect(flags, action=functools.partial(_refuse_unused, names, missing))

    def average(self) -> None:
        with mode.uncast(), paddle.no_grad():
            for bucket in self._buckets():
                self._unpack(bucket, ops.all_reduce(self._pack(bucket), "avg", self.averaging.team))

    def after_backward(self) -> None:
        """For a backward pass that is recorded."""
        if self._is_due():
            self.average()

    @contextmanager
    def during(self, steps: Iterable[Any], overlaps: bool) -> Iterator[None]:
        """Surrounds a backward pass on the tape, which starts each bucket once it is full."""
        if outer := self._walk:  # a PyLayer's backward pass, which may add to what is travelling
            self._collect(outer)
        elif not self._is_due():
            yield
            return
        reached = set(steps)
        waiting = [(b, reached.intersection(map(leaf_of, b))) for b in self._buckets()]
        # Where ranks use different parameters, their buckets would not be full at the same ops.
        walk = self._walk = _Walk(waiting, overlaps and not self.averaging.finds_unused)
        try:
            yield
            while walk.waiting:
                self._start(walk)
            self._collect(walk)
        finally:
            self._walk = outer

    def note_complete(self, leaf: Any) -> None:
        if (walk := self._walk) and walk.overlaps:
            for _, leaves in walk.waiting:
                leaves.discard(leaf)
            while walk.waiting and not walk.waiting[0][1]:
                self._start(walk)

    def _start(self, walk: _Walk) -> None:
        bucket, _ = walk.waiting.pop(0)
        flat = self._pack(bucket)
        device, spec = flat.place.device, flat._spec
        communicator = device.run(ranks.communicator, device, self.averaging.team)
        finish = device.run(communicator.start_all_reduce, flat._array, "avg")
        walk.travelling.append((bucket, lambda: wrap(device.run(finish), spec)))

    def _collect(self, walk: _Walk) -> None:
        while walk.travelling:
            bucket, finish = walk.travelling.pop(0)
            self._unpack(bucket, finish())
