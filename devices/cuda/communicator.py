"""Collectives on CuPy arrays, through NCCL. MPI starts it, and does what it lacks."""

import itertools
import math
from collections.abc import Callable, Sequence

import cupy
from cupy.cuda import nccl

from ..device import Array, Device
from ..errors import precondition_not_met
from ..ranks import Communicator, Team
from . import faults

_TYPES = ("float16", "bfloat16", "float32", "float64", "int8", "uint8", "int32", "int64")
# Others go through the host, where a maximum is sure to keep NaN.
_REDUCTIONS = ("sum", "avg")


def _constant(name: str) -> int:
    return getattr(nccl, f"NCCL_{name.upper()}")


def _outgoing(x: Array) -> Array:
    """An array that is fit to send. Other ranks cannot see this one's faults."""
    faults.raise_unread()
    return x if x.flags.c_contiguous else x.copy()


def _stream() -> int:
    return cupy.cuda.get_current_stream().ptr


class NCCLCommunicator(Communicator):
    """The host checks each call first, since NCCL hangs on calls that do not match."""

    def __init__(self, device: Device, team: Team) -> None:
        super().__init__(device, team)
        if not nccl.available:
            raise precondition_not_met(
                "CuPy has found no NCCL; install nvidia-nccl-cu12 or nvidia-nccl-cu13"
            )
        self._count, position = len(team), self.host.position
        own = b"" if position else nccl.get_unique_id()
        name = self.host.exchange_bytes([own] * self._count)[0]
        self._nccl = device.run(nccl.NcclCommunicator, self._count, name, position)
        self._side = device.run(lambda: cupy.cuda.Stream(non_blocking=True))

    def all_reduce(self, x: Array, reduction: str) -> Array:
        return self.start_all_reduce(x, reduction)()

    def start_all_reduce(self, x: Array, reduction: str) -> Callable[[], Array]:
        if x.dtype.name not in _TYPES or reduction not in _REDUCTIONS or not x.size:
            return super().start_all_reduce(x, reduction)
        self.host.agree(f"all_reduce ({reduction}) on {x.dtype}{list(x.shape)} on a GPU")
        # The arrays belong to the current stream's pool, so they are held until it has waited.
        arrays = _outgoing(x), self.device.empty(x.shape, x.dtype)
        self._side.wait_event(cupy.cuda.get_current_stream().record())
        how = _constant(x.dtype.name), _constant(reduction)
        self._nccl.allReduce(*(y.data.ptr for y in arrays), x.size, *how, self._side.ptr)
        done = self._side.record()

        def finish() -> Array:
            cupy.cuda.get_current_stream().wait_event(done)
            return arrays[1]

        return finish

    def broadcast(self, x: Array, source: int) -> Array:
        self.host.agree(f"broadcast from position {source} on {x.dtype}{list(x.shape)} on a GPU")
        x, result = _outgoing(x), self.device.empty(x.shape, x.dtype)
        addresses = x.data.ptr, result.data.ptr
        self._nccl.broadcast(*addresses, x.nbytes, nccl.NCCL_UINT8, source, _stream())
        return result

    def all_gather(self, x: Array) -> Array:
        self.host.agree(f"all_gather on {x.dtype}{list(x.shape)} on a GPU")
        x, result = _outgoing(x), self.device.empty((self._count, *x.shape), x.dtype)
        self._nccl.allGather(x.data.ptr, result.data.ptr, x.nbytes, nccl.NCCL_UINT8, _stream())
        return result

    def all_to_all(self, x: Array, sent: Sequence[int], received: Sequence[int]) -> Array:
        call = f"all_to_all on rows of {x.dtype}{list(x.shape[1:])} on a GPU"
        self.host.agree(call, sent, received)
        x, result = _outgoing(x), self.device.empty((sum(received), *x.shape[1:]), x.dtype)
        row = math.prod(x.shape[1:]) * x.dtype.itemsize
        nccl.groupStart()
        for move, array, counts in (self._nccl.send, x, sent), (self._nccl.recv, result, received):
            starts = itertools.accumulate(counts, initial=0)
            for peer, (count, start) in enumerate(zip(counts, starts, strict=False)):
                if count * row:
                    address = array.data.ptr + start * row
                    move(address, count * row, nccl.NCCL_UINT8, peer, _stream())
        nccl.groupEnd()
        return result
