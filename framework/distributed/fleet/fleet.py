"""Starting a Fleet job, and distributing its model and optimizer."""

from collections.abc import Iterable
from typing import Any

import paddle
from paddle.devices import ranks
from paddle.engine import mode
from paddle.nn.layer.batch_norm import SyncBatchNorm
from paddle.nn.layer.layers import Layer
from paddle.optimizer.optimizer import recording

from ..collective import world
from ..communication.tensors import meet
from ..parallel import DataParallel, init_parallel_env
from ..reducer import Averaging, replicate
from .base.topology import AXES, CommunicateTopology, HybridCommunicateGroup
from .strategy import DistributedStrategy, PaddleCloudRoleMaker
from .utils.log_util import set_log_level

__all__ = [
    "barrier_worker", "distributed_model", "distributed_optimizer", "distributed_scaler", "init",
    "is_first_worker", "is_server", "is_worker", "local_rank", "rank", "worker_index", "worker_num",
    "world_size", "get_hybrid_communicate_group", "Fleet",
]  # fmt: skip

_strategies = [DistributedStrategy()]
_groups: list[HybridCommunicateGroup] = []


def __getattr__(name: str) -> HybridCommunicateGroup:
    """Libraries tell whether `init` has run by whether `_hcg` exists."""
    if name != "_hcg":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return get_hybrid_communicate_group()


class Fleet:
    """The functions of `fleet` as methods. A process is in one job, which all instances share."""

    def __getattr__(self, name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"Fleet has no attribute {name!r}")
        return globals()[name]


def init(
    role_maker: PaddleCloudRoleMaker | None = None,
    is_collective: bool = False,
    strategy: DistributedStrategy | None = None,
    log_level: int | str = "INFO",
) -> Any:
    """Join a collective job. Gives the module `fleet`."""
    if not (role_maker._is_collective if role_maker else is_collective):
        raise NotImplementedError("fleet.init: there are no parameter servers; pass is_collective")
    strategy = strategy or DistributedStrategy()
    strategy.check()
    _strategies[0] = strategy
    set_log_level(log_level)
    sizes = [init_parallel_env().nranks if axis == "data" else 1 for axis in AXES]
    _groups[:] = [HybridCommunicateGroup(CommunicateTopology(AXES, sizes))]
    return paddle.distributed.fleet


def get_hybrid_communicate_group() -> HybridCommunicateGroup:
    """Return the job's groups. Before `init` this is an `AttributeError`, which libraries catch."""
    if not _groups:
        raise AttributeError("fleet has no groups yet: call fleet.init first")
    return _groups[0]


def distributed_model(model: Layer) -> DataParallel:
    """The model as a `DataParallel`, with the strategy's settings."""
    strategy = _strategies[0]
    if strategy.sync_batch_norm:
        model = SyncBatchNorm.convert_sync_batchnorm(model)
    return DataParallel(model, None, *_averaging(strategy)[1:])


def _averaging(strategy: DistributedStrategy) -> Averaging:
    sizes = strategy.fuse_grad_size_in_MB, strategy.last_comm_group_size_MB
    return Averaging(world().team, *sizes, strategy.find_unused_parameters)


def _replicate_others(parameters: Iterable[Any], averaging: Averaging) -> None:
    if len(averaging.team) > 1:
        replicate([p for p in parameters if not mode.averaging_of(p)], averaging)


def distributed_optimizer(optimizer: Any, strategy: DistributedStrategy | None = None) -> Any:
    """The optimizer, which now replicates whatever it trains that no `DataParallel` does."""
    strategy = strategy or _strategies[0]
    strategy.check()
    averaging, local_backward = _averaging(strategy), optimizer.backward

    def backward(loss: Any, startup_program: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(program := getattr(loss, "_recorder", None), paddle.static.Program):
            if strategy.sync_batch_norm and any(
                x.call.attrs.get("training") and x.call.op is paddle.ops.batch_norm
                for x in program.nodes
            ):
                raise NotImplementedError(
                    "fleet: sync_batch_norm cannot change a recorded Program; use nn.SyncBatchNorm"
                )
            with recording(loss, startup_program):
                _replicate_others(program.all_parameters(), averaging)
        return local_backward(loss, startup_program, *args, **kwargs)

    _replicate_others(
        [p for p in optimizer._parameter_list if isinstance(p, paddle.Tensor)], averaging
    )
    optimizer.backward = backward
    return optimizer


def distributed_scaler(scaler: Any) -> Any:
    """The scaler as it is: ranks have the same gradients, so they skip the same steps."""
    return scaler


def barrier_worker() -> None:
    """Wait for all ranks now, in either mode."""
    meet(world().team)


def is_first_worker() -> bool:
    """Whether this is rank 0."""
    return ranks.rank() == 0


def is_worker() -> bool:
    """True: every rank trains."""
    return True


def is_server() -> bool:
    """False: there are no parameter servers."""
    return False


rank = worker_index = ranks.rank
world_size = worker_num = ranks.size
local_rank = ranks.local_rank
