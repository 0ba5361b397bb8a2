"""The CUDA communicator on the CuPy double, with MPI in NCCL's place. This is not GPU testing."""

import collections
import ctypes
import types

import cupy
import numpy as np
from numpy.testing import assert_array_equal

import paddle
import paddle.distributed as dist

dist.init_parallel_env()
rank, calls, requests = dist.get_rank(), collections.Counter(), []
MPI = paddle.devices.cpu.communicator.MPI
UINT8, FLOAT32, SUM, AVG = 1, 7, 0, 4


def memory(address, count, kind):
    return np.ctypeslib.as_array(
        ({UINT8: ctypes.c_uint8, FLOAT32: ctypes.c_float}[kind] * count).from_address(address)
    )


class NcclCommunicator:
    def __init__(self, count, name, position):
        assert (count, name, position, cupy.cuda.Device().id) == (2, b"id of 0", rank, rank)

    def allReduce(self, source, target, count, kind, op, stream):
        calls["allReduce"] += 1
        MPI.COMM_WORLD.Allreduce(memory(source, count, kind), out := memory(target, count, kind))
        out /= {SUM: 1, AVG: 2}[op]

    def broadcast(self, source, target, count, kind, root, stream):
        memory(target, count, kind)[:] = MPI.COMM_WORLD.bcast(memory(source, count, kind), root)

    def allGather(self, source, target, count, kind, stream):
        MPI.COMM_WORLD.Allgather(memory(source, count, kind), memory(target, 2 * count, kind))

    def send(self, address, count, kind, peer, stream):
        requests.append(MPI.COMM_WORLD.Isend(memory(address, count, kind), peer))

    def recv(self, address, count, kind, peer, stream):
        requests.append(MPI.COMM_WORLD.Irecv(memory(address, count, kind), peer))


cupy.cuda.nccl = types.SimpleNamespace(
    available=True,
    get_unique_id=lambda: b"id of %d" % rank,
    NcclCommunicator=NcclCommunicator,
    groupStart=requests.clear,
    groupEnd=lambda: MPI.Request.Waitall(requests),
    **{"NCCL_UINT8": UINT8, "NCCL_FLOAT32": FLOAT32, "NCCL_SUM": SUM, "NCCL_AVG": AVG},
)

x = paddle.to_tensor([[1.0, 2.0], [3.0, 4.0]] if rank else [[0.0, 0.0], [0.0, 9.0]])
assert x.place == paddle.CUDAPlace(rank)
dist.alltoall_single(swapped := paddle.to_tensor(x), x)
assert_array_equal(swapped, [[0, 9], [3, 4]] if rank else [[0, 0], [1, 2]])
dist.all_gather(both := [], x)
assert [y.tolist()[1] for y in both] == [[0, 9], [3, 4]]
dist.all_reduce(x, dist.ReduceOp.MAX)
dist.all_reduce(x)
assert_array_equal(x, [[2, 4], [6, 18]])
start = paddle.nn.initializer.Constant(rank + 1)
net = paddle.DataParallel(paddle.nn.Linear(2, 1, start, bias_attr=False))
net(both[rank]).backward()
assert_array_equal(net._layers.weight, [[1], [1]])
assert_array_equal(net._layers.weight.grad, [[2], [7.5]])
assert calls == {"allReduce": 2}
print("the double agrees")
