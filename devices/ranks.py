"""This process's part in a job, and its communicators.

A *team* is a tuple of ranks. Ops name one, and find its communicator here when they run.
"""

import os
from collections.abc import Callable, Sequence
from typing import Any

from .device import Array, Device
from .errors import precondition_not_met

Team = tuple[int, ...]
REDUCTIONS = ("sum", "max", "min", "prod", "avg")

# As set by our launcher, MPICH and Intel MPI, Open MPI, and Slurm's srun.
_LAUNCHERS = (
    ("PADDLE_TRAINERS_NUM", "PADDLE_TRAINER_ID", "PADDLE_LOCAL_RANK"),
    ("PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID"),
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID"),
)
#: The id of the process that has joined the job. Its children inherit its rank, but cannot join.
_MEMBER = "TWINBLADE_RANK_PROCESS"

_on_device: dict[tuple[Device, Team], "Communicator"] = {}


def _setting(column: int, default: int) -> int:
    found = (os.environ.get(row[column]) for row in _LAUNCHERS if row[0] in os.environ)
    return int(next(filter(None, found), default))


def size() -> int:
    return _setting(0, 1)


def rank() -> int:
    return _setting(1, 0)


def local_rank() -> int:
    """The rank among the processes of this host."""
    return _setting(2, rank())


def has_joined() -> bool:
    """Whether this process has connected to others."""
    return os.environ.get(_MEMBER) == str(os.getpid())


def is_child() -> bool:
    """Whether a rank has started this process, as it does a data loader's workers."""
    return os.environ.get(_MEMBER, str(os.getpid())) != str(os.getpid())


def on_host(team: Team) -> Any:
    """A team's communicator for NumPy arrays. The first call joins the job."""
    if is_child():
        raise precondition_not_met("a process that a rank has started cannot communicate")
    from .cpu import communicator  # loads MPI

    os.environ[_MEMBER] = str(os.getpid())
    return communicator.of(team, rank(), size())


class Communicator:
    """Collectives on one device's arrays. These go through the host; a device may do better.

    Each gives a new array. Positions count within the team.
    """

    def __init__(self, device: Device, team: Team) -> None:
        self.device, self.host = device, on_host(team)

    def _through_host(self, function: Callable[..., Any], x: Array, *arguments: Any) -> Array:
        return self.device.from_host(function(self.device.to_host(x), *arguments))

    def all_reduce(self, x: Array, reduction: str) -> Array:
        return self._through_host(self.host.all_reduce, x, reduction)

    def start_all_reduce(self, x: Array, reduction: str) -> Callable[[], Array]:
        """Gives a function that waits for the result. Until then, `x` must not change."""
        future = self.host.in_background(self.host.all_reduce, self.device.to_host(x), reduction)
        return lambda: self.device.from_host(future.result())

    def broadcast(self, x: Array, source: int) -> Array:
        return self._through_host(self.host.broadcast, x, source)

    def all_gather(self, x: Array) -> Array:
        return self._through_host(self.host.all_gather, x)

    def all_to_all(self, x: Array, sent: Sequence[int], received: Sequence[int]) -> Array:
        return self._through_host(self.host.all_to_all, x, sent, received)


def communicator(device: Device, team: Team) -> Communicator:
    if (device, team) not in _on_device:
        kind = Communicator
        if device.xp.__name__ == "cupy":
            from .cuda.communicator import NCCLCommunicator as kind
        _on_device[device, team] = kind(device, team)
    return _on_device[device, team]
