"""Data parallelism: each rank trains a replica of one model on its share of each batch."""

import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import paddle
from paddle.devices import current_place, ranks
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.devices.registry import default_index
from paddle.nn.layer.layers import Layer

from . import parallel_helper  # noqa: F401 (programs reach it through this module)
from .collective import Group, is_initialized, world
from .reducer import Averaging, Reducer, broadcast_start, replicate


def get_rank(group: Group | None = None) -> int:
    """This process's rank in the job or in a group. Outside the group, -1."""
    return group.rank if group else ranks.rank()


def get_world_size(group: Group | None = None) -> int:
    """The number of ranks in the job or in a group. Outside the group, -1."""
    return group.nranks if group else ranks.size()


class ParallelEnv:
    """What the launcher has told this process."""

    nrings = 1

    def __init__(self) -> None:
        self.rank = self.local_rank = ranks.rank()  # Paddle's `local_rank` counts over all hosts
        self.world_size = self.nranks = ranks.size()
        self.device_type = kind = current_place().label.partition(":")[0]
        self.device_id = self.dev_id = default_index("gpu" if kind == "cpu" else kind)

    @property
    def current_endpoint(self) -> str:
        return socket.gethostname()


def init_parallel_env(nccl_config: None = None) -> Group:
    """Join the job, and make this rank's accelerator the default place. Gives the whole group."""
    if ranks.is_unconnected_task():
        warnings.warn(
            "init_parallel_env: this is one of several Slurm tasks, but each trains alone on all "
            "the data. To connect them, give srun --mpi=pmi2 or --mpi=pmix",
            stacklevel=2,
        )
    environment = ParallelEnv()
    if environment.nranks > 1 and environment.device_type != "cpu" and not is_initialized():
        paddle.set_device(f"{environment.device_type}:{environment.device_id}")
    return world()


def in_auto_parallel_align_mode() -> bool:
    """Return False: there is no automatic parallelism to align with."""
    return False


def _saved_buffers(model: Layer) -> list[Any]:
    saved = set(model.state_dict(use_hook=False).values())
    return [x for x in model.buffers() if x in saved]


def sync_params_buffers(
    model: Layer,
    comm_group: Group | None = None,
    src_rank: int = 0,
    is_model_parallel: bool = False,
    fuse_params: bool = True,
) -> None:
    """Give a group one rank's parameters and saved buffers, except those marked `no_sync`.

    With `is_model_parallel`, those marked `is_distributed` stay as they are too.
    """
    group = comm_group or world()
    marks = ("no_sync", "is_distributed") if is_model_parallel else ("no_sync",)
    state = (*model.parameters(), *_saved_buffers(model))
    shared = [x for x in state if not any(getattr(x, mark, False) for mark in marks)]
    broadcast_start(shared, group.team, group.position(src_rank))


class DataParallel(Layer):
    """A layer that starts with the first rank's state, and averages gradients over the ranks.

    Gradients travel in buckets of `comm_buffer_size` megabytes. `find_unused_parameters` lets
    ranks use different parameters in one step. The state dict is that of the layer inside.
    """

    _layers: Any

    def __init__(
        self,
        layers: Layer,
        strategy: None = None,
        comm_buffer_size: float = 25,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        if not isinstance(layers, Layer):
            raise invalid_type(f"DataParallel: got a {type(layers).__name__}, expected a Layer")
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers, self.group, self.training = layers, group or world(), layers.training
        self.find_unused_parameters = bool(find_unused_parameters)
        if not self.group.is_member():
            raise invalid_argument(f"DataParallel: rank {ranks.rank()} is not in {self.group}")
        sizes = comm_buffer_size, last_comm_buffer_size
        averaging = Averaging(self.group.team, *sizes, self.find_unused_parameters)
        if self.group.nranks == 1:
            self._reducer = Reducer([], averaging)
        else:
            self._reducer = replicate(layers.parameters(), averaging)
            broadcast_start(_saved_buffers(layers), averaging.team)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if paddle.is_grad_enabled():
            self._reducer.is_wanted = not self._reducer.is_paused
        return self._layers(*inputs, **kwargs)

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        """Forward passes in here add to this rank's gradients alone, until a later one averages."""
        before, self._reducer.is_paused = self._reducer.is_paused, True
        try:
            yield
        finally:
            self._reducer.is_paused = before

    def scale_loss(self, loss: Any) -> Any:
        """The loss as it is, since gradients are averaged and not summed."""
        return loss

    def apply_collective_grads(self) -> None:
        """Average the gradients now."""
        self._reducer.average()

    def _state_dict_impl(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return self._layers._state_dict_impl(*args, **kwargs)
