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

# The variables for the size, the rank and the local rank, from our launcher, Open MPI, those that
# speak PMI (MPICH, Intel MPI, srun --mpi=pmi2) and srun.
_OURS = "PADDLE_TRAINERS_NUM", "PADDLE_TRAINER_ID", "PADDLE_LOCAL_RANK"
_OPEN_MPI = "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"
_PMI = "PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID"
_SLURM = "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID"
#: The id of the process that has joined the job. Its children inherit its rank, but cannot join.
_MEMBER = "TWINBLADE_RANK_PROCESS"

_on_device: dict[tuple[Device, Team], "Communicator"] = {}


def _is_in_slurm_shell() -> bool:
    """Whether this was started from the prompt of `srun --pty bash`, which has a rank's variables.

    Only a task with a terminal leads a session, and only an interactive shell puts its commands in
    process groups of their own.
    """
    if "SLURM_PTY_PORT" not in os.environ or os.environ.get("SLURM_PROCID") != "0":
        return False
    try:
        task = int(os.environ["SLURM_TASK_PID"])
        return os.getsid(task) == task != os.getpgrp()
    except (KeyError, ProcessLookupError):
        return True


def _launchers() -> list[tuple[str, str, str]]:
    """Slurm's tasks are ranks only if srun connects them, which it does through PMI or PMIx."""
    if _is_in_slurm_shell():
        return [_OURS, _OPEN_MPI, _PMI] if "MPI_LOCALRANKID" in os.environ else [_OURS, _OPEN_MPI]
    is_connected = "PMI_SIZE" in os.environ or "PMIX_RANK" in os.environ
    return [_OURS, _OPEN_MPI, _PMI, _SLURM] if is_connected else [_OURS, _OPEN_MPI, _PMI]


def _setting(column: int, default: int) -> int:
    found = (os.environ.get(row[column]) for row in _launchers() if row[0] in os.environ)
    return int(next(filter(None, found), default))


def is_unconnected_task() -> bool:
    """Whether srun has started this as one of several tasks, with no means to reach the others."""
    has_launcher = any(row[0] in os.environ for row in _launchers())
    return os.environ.get(_SLURM[0], "1") != "1" and not (has_launcher or _is_in_slurm_shell())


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
