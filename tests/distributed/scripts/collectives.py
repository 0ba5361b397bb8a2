"""Run by every rank, in a job of any size: each collective gives what it should."""

import numpy as np
from numpy.testing import assert_array_equal

import paddle
import paddle.distributed as dist
from paddle import ops, static

world = dist.init_parallel_env()
rank, size = dist.get_rank(), dist.get_world_size()
last, everyone = size - 1, np.arange(size)


def full(value, shape=(2,), dtype="float32"):
    return paddle.full(shape, value, dtype)


def firsts(tensors):
    return [x.flatten()[0].item() for x in tensors]


def refuses(error, text, function, *arguments):
    try:
        function(*arguments)
    except error as raised:
        assert text in str(raised), raised
    else:
        raise AssertionError(f"{function.__name__} has not raised")


def reductions():
    for op, function in enumerate([np.sum, np.max, np.min, np.prod, np.mean]):
        for dtype in ["float32", "float16", "bfloat16", "int64"][: 3 if op == 4 else 4]:
            for shape in (), (0,), (3, 5):
                dist.all_reduce(x := full(rank + 1, shape, dtype), op).wait()
                assert_array_equal(x.numpy().astype(float), np.full(shape, function(everyone + 1)))
        dist.reduce_scatter(x := full(0), [full(rank + n + 1) for n in range(size)], op)
        assert firsts([x]) == [function(everyone + rank + 1)]
    dist.all_reduce(x := full(60000, dtype="float16"), dist.ReduceOp.AVG)
    assert firsts([x]) == [60000]
    dist.all_reduce(x := full(2**60 + 1, dtype="int64"))
    assert firsts([x]) == [size * (2**60 + 1)]
    dist.all_reduce(x := full(np.nan if rank == last else 1), dist.ReduceOp.MAX)
    assert x.isnan().all()
    dist.reduce(x := full(1), last)
    assert firsts([x]) == [size if rank == last else 1]
    draws = np.random.default_rng(0).normal(size=(size, 300, 301)).astype("float32")
    dist.all_reduce((x := paddle.to_tensor(draws[rank])).T)
    np.testing.assert_allclose(x, draws.sum(0), atol=1e-5)
    dist.all_gather(copies := [], x)
    assert all(copy.numpy().tobytes() == x.numpy().tobytes() for copy in copies)
    refuses(TypeError, "no avg", dist.all_reduce, full(1, dtype="int32"), dist.ReduceOp.AVG)


def movements():
    dist.broadcast(x := full(rank, (), "bfloat16"), last)
    assert x.item() == last
    dist.all_gather(x := full(0, (size * 2,)), full(rank))
    assert_array_equal(x, everyone.repeat(2))
    dist.gather(full(rank), gathered := [], last)
    assert firsts(gathered) == (list(everyone) if rank == last else [])
    dist.scatter(x := full(-1), [full(n) for n in range(size)] if rank == last else None, last)
    assert firsts([x]) == [rank]
    dist.alltoall(received := [], [full(10 * rank + n) for n in range(size)])
    assert firsts(received) == list(10 * everyone + rank)
    x = full(-1, (size * rank, 3))
    dist.alltoall_single(x, full(rank, (everyone.sum(), 3)), list(everyone), [rank] * size)
    assert_array_equal(x[:, 0], everyone.repeat(rank))
    dist.all_gather_object(objects := ["earlier"], {"rank": "x" * rank})
    assert objects == ["earlier", *({"rank": "x" * n} for n in range(size))]
    dist.broadcast_object_list(objects := [rank, None], last)
    assert objects == [last, None]
    dist.scatter_object_list(objects, list("abcd"[:size]) if rank == 0 else None)
    assert objects == ["abcd"[rank]]
    dist.barrier()
    refuses(ValueError, "expected one of", dist.broadcast, x, size)


def gradients():
    x = full(1)
    x.stop_gradient = False
    (
        ops.all_gather(x, world.team) * (rank + 1) + ops.all_reduce(x, "avg", world.team)
    ).sum().backward()
    assert firsts([x.grad]) == [(everyone + 1).sum() + size]


def between_ranks():
    after, before = (rank + 1) % size, (rank - 1) % size
    large, small = full(-1, (1 << 18,)), full(-1)
    calls = [(dist.irecv, large, before), (dist.isend, full(rank, large.shape), after)]
    tasks = dist.batch_isend_irecv([dist.P2POp(*call) for call in calls])
    dist.send(full(rank + 10), after, sync_op=False)
    dist.recv(small, before)
    assert all(task.wait() for task in tasks) and firsts([large, small]) == [before, before + 10]
    odd = dist.new_group(range(1, size, 2))
    dist.all_reduce(x := full(rank), group=odd)
    assert firsts([x]) == [everyone[1::2].sum() if rank % 2 else rank]
    assert dist.get_rank(odd) == (rank // 2 if rank % 2 else -1)
    refuses(ValueError, "other sizes", dist.all_reduce, full(1, (rank + 1,)))


def mixed(x):
    """Equal calls must not merge, and one whose result is unused must still run."""
    y, z, parts = x * 2, x * 2, []
    dist.all_reduce(y)
    dist.reduce(z, 0)
    dist.barrier()
    dist.all_gather(parts, x)
    return y + parts[last], z if rank == 0 else y


def recorded():
    compiled = paddle.jit.to_static(mixed, full_graph=True)
    for n in 1, 2:
        assert firsts(compiled(full(n + rank))) == firsts(mixed(full(n + rank)))
    expected = firsts(mixed(full(rank)))
    paddle.enable_static()
    results = mixed(static.data("x", [None]))
    feed = {"x": np.full(3, rank, "float32")}
    assert firsts(static.Executor().run(feed=feed, fetch_list=list(results))) == expected
    paddle.disable_static()


for check in reductions, movements, gradients, recorded, *[between_ranks] * (size > 1):
    check()
print("collectives agree")
