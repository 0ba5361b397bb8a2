"""Run by every rank: each way to train reaches the weights of one process on whole batches."""

import copy

import numpy as np

import paddle
import paddle.distributed as dist
from paddle import nn, static
from paddle.distributed import fleet

fleet.init(is_collective=True)
paddle.set_default_dtype("float64")
rank, size = dist.get_rank(), dist.get_world_size()
BATCHES = np.random.default_rng(0).normal(size=(4, 8, 4))
TINY = {"comm_buffer_size": 2e-4, "last_comm_buffer_size": 1e-4}  # several buckets


class Net(nn.Layer):
    def __init__(self, seed, norm=nn.Identity):
        super().__init__()
        paddle.seed(seed)
        self.first, self.norm, self.unused = nn.Linear(4, 4), norm(4), nn.Linear(4, 4)
        self.last, self.extra = nn.Linear(4, 1), nn.Linear(4, 1)

    def forward(self, x, extra=False):
        y = self.last(self.first(self.norm(self.first(x)).tanh())).square()
        return (y + self.extra(x).square() if extra else y).mean()


def optimizer_of(net):
    return paddle.optimizer.Momentum(0.1, parameters=net.parameters(), weight_decay=0.1)


def weights(net):
    return np.concatenate([np.ravel(paddle.engine.variables.read(p)) for p in net.parameters()])


def own(batch):
    return np.split(batch, size)[rank]


def train(net, share=own, backward=lambda net, x: net(x).backward(), wrap=lambda step: step):
    optimizer = optimizer_of(net)

    @wrap
    def step(x):
        backward(net, x)
        optimizer.step()
        optimizer.clear_grad()

    for batch in BATCHES:
        step(paddle.to_tensor(share(batch)))
    return weights(net)


def check(name, got, expected):
    np.testing.assert_allclose(got, expected, rtol=1e-9, atol=1e-12, err_msg=name)
    dist.all_gather_object(copies := [], got.tobytes())
    assert len(set(copies)) == 1, f"{name}: the ranks differ"


def compiled(function):
    return paddle.jit.to_static(function, full_graph=True)


def in_halves(net, x):
    with net.no_sync():
        (net(x[::2]) / 2).backward()
    (net(x[1::2]) / 2).backward()


def train_program(make, distribute):
    paddle.enable_static()
    with static.program_guard(main := static.Program(), startup := static.Program()):
        net = make()
        loss = net(static.data("x", [None, 4], "float64"))
        distribute(optimizer_of(net)).minimize(loss)
    executor = static.Executor()
    executor.run(startup)
    for batch in BATCHES:
        executor.run(main, {"x": own(batch)})
    if rank == 0:  # evaluation waits for no other rank
        executor.run(main.clone(for_test=True), {"x": BATCHES[0]}, [loss])
    paddle.disable_static()
    return weights(net)


def synced():
    return Net(rank, nn.SyncBatchNorm)


def parallel(net, **options):
    return paddle.DataParallel(net, **TINY, **options)


def with_batch_norm():
    expected = train(Net(0, nn.BatchNorm1D), share=np.array)
    check("eager", train(parallel(synced())), expected)
    check("compiled model", train(compiled(parallel(synced()))), expected)
    check("compiled step", train(parallel(synced()), wrap=compiled), expected)
    check("Program", train_program(lambda: parallel(synced()), lambda x: x), expected)
    check("Fleet's Program", train_program(synced, fleet.distributed_optimizer), expected)
    x, edges = paddle.to_tensor(BATCHES[0]), [0, 0, 3, 4][:size] + [8]
    rows = slice(edges[rank], edges[rank + 1])  # unequal, and none for rank 0
    np.testing.assert_allclose(nn.SyncBatchNorm(4)(x[rows]), nn.BatchNorm1D(4)(x)[rows])


def with_accumulation():
    expected = train(Net(0), share=np.array)
    check("no_sync", train(parallel(Net(rank)), backward=in_halves), expected)
    check("compiled no_sync", train(parallel(Net(rank)), own, in_halves, compiled), expected)
    check("a copy", train(copy.deepcopy(fleet.distributed_model(Net(rank)))), expected)
    net = parallel(Net(rank))
    with net.no_sync():
        net(paddle.to_tensor(own(BATCHES[0]))).backward()
    dist.all_gather_object(local := [], net._layers.last.bias.grad.item())
    assert len(set(local)) == size
    assert list(net.state_dict()) == list(Net(0).state_dict())


class Recomputed(paddle.autograd.PyLayer):
    """Its backward pass runs another, inside the first."""

    @staticmethod
    def forward(context, x, layer):
        context.x, context.layer = x.detach(), layer
        return layer(x)

    @staticmethod
    def backward(context, grad):
        context.x.stop_gradient = False
        with paddle.enable_grad():
            context.layer(context.x).backward(grad)
        return context.x.grad


def with_nested_backward():
    def backward(net, x):
        inner = net._layers if isinstance(net, paddle.DataParallel) else net
        inner.last(Recomputed.apply(inner.first(x), inner.extra).tile([1, 4])).mean().backward()

    expected = train(Net(0), np.array, backward)
    check("nested", train(parallel(Net(rank)), backward=backward), expected)


def with_unused_parameters():
    def as_all_ranks(net, x):
        sum(net(part, n == 1) / size for n, part in enumerate(x.split(size))).backward()

    expected = train(Net(0), np.array, as_all_ranks)
    net = parallel(Net(rank), find_unused_parameters=True)
    check("unused", train(net, backward=lambda net, x: net(x, rank == 1).backward()), expected)
    assert net._layers.unused.weight.grad is None
    message = ""
    try:
        paddle.DataParallel(Net(0))(paddle.ones([1, 4]), rank == 1).backward()
    except RuntimeError as error:
        message = str(error)
    assert ("find_unused_parameters=True" in message) == (rank != 1)


def by_hand():
    groups = fleet.get_hybrid_communicate_group()
    assert (groups.get_data_parallel_rank(), groups.get_model_parallel_group().ranks) == (
        rank,
        [rank],
    )
    net = Net(rank)
    dist.parallel.sync_params_buffers(net, src_rank=1)
    np.testing.assert_array_equal(net.last.weight, Net(1).last.weight)
    (net.last.bias * rank).sum().backward()
    fleet.utils.hybrid_parallel_util.fused_allreduce_gradients(net.parameters(), groups)
    assert net.last.bias.grad.item() == (size - 1) / 2
    assert fleet.util.all_reduce([rank, -rank], "max").tolist() == [size - 1, 0]


by_hand()
with_batch_norm()
with_accumulation()
with_nested_backward()
with_unused_parameters()
print("training agrees")
