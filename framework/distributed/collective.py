"""Groups of ranks."""

from __future__ import annotations

import datetime
import itertools
import operator
from collections.abc import Iterable

from paddle.devices import current_place
from paddle.devices import ranks as job
from paddle.devices.errors import invalid_argument

_BACKENDS = (None, "auto", "mpi", "gloo", "nccl")
_groups: dict[int, Group] = {}
_next_id = itertools.count(1).__next__


class Group:
    """Some of a job's ranks. `rank` is this process's position among them, or -1."""

    def __init__(self, id: int, ranks: Iterable[int]) -> None:
        self.id, self.team = id, tuple(ranks)
        self.rank = self.get_group_rank(job.rank())
        self.nranks = self.world_size = len(self.team) if self.is_member() else -1

    @property
    def ranks(self) -> list[int]:
        return list(self.team)

    @property
    def name(self) -> str:
        return f"group_{self.id}"

    @property
    def backend(self) -> str:
        return "NCCL" if current_place().is_gpu_place() else "MPI"

    @property
    def process_group(self) -> Group:
        return self

    def is_member(self) -> bool:
        return self.rank >= 0

    def get_group_rank(self, rank: int) -> int:
        """The position of one of the job's ranks, or -1."""
        return self.team.index(rank) if rank in self.team else -1

    def get_global_rank(self, rank: int) -> int:
        """The job's rank that is at a position, or -1."""
        return self.team[rank] if 0 <= rank < len(self.team) else -1

    def position(self, rank: int) -> int:
        if rank not in self.team:
            raise invalid_argument(f"got rank {rank!r}, expected one of {self.ranks}")
        return self.team.index(rank)

    def __repr__(self) -> str:
        return f"Group(id={self.id}, ranks={self.ranks}, rank={self.rank})"


def world() -> Group:
    """The group of all ranks. The first call joins the job."""
    if 0 not in _groups:
        everyone = Group(0, range(job.size()))
        if everyone.nranks > 1 and not job.is_child():
            job.on_host(everyone.team)
        _groups[0] = everyone
    return _groups[0]


def is_available() -> bool:
    """True: one process needs nothing installed."""
    return True


def is_initialized() -> bool:
    """Whether this process has joined its job."""
    return 0 in _groups


def new_group(
    ranks: Iterable[int] | None = None,
    backend: str | None = None,
    timeout: datetime.timedelta = datetime.timedelta(seconds=1800),
    nccl_comm_init_option: int = 0,
    nccl_config: None = None,
) -> Group:
    """A group of ranks, by default of all. Its members must make this call together."""
    everyone = world().team
    team = everyone if ranks is None else tuple(sorted(map(operator.index, ranks)))
    if not team or len(set(team).intersection(everyone)) < len(team):
        raise invalid_argument(
            f"new_group: got ranks {list(team)}, expected distinct ones below {len(everyone)}"
        )
    if backend not in _BACKENDS:
        raise invalid_argument(f"new_group: got backend {backend!r}, expected one of {_BACKENDS}")
    group = Group(_next_id(), team)
    if group.nranks > 1:
        job.on_host(team).timeout = timeout.total_seconds()
    return _groups.setdefault(group.id, group)


def get_group(id: int = 0) -> Group:
    """The group with this id. That of all ranks has 0."""
    if id and id not in _groups:
        raise invalid_argument(f"get_group: got {id!r}, expected one of {list(_groups)}")
    return _groups[id] if id else world()


def get_backend(group: Group | None = None) -> str:
    """The library that moves tensors on the current place: "MPI" or "NCCL"."""
    return (group or world()).backend


def destroy_process_group(group: Group | None = None) -> None:
    """Forget a group, or all of them. Connections last until the process ends."""
    if group is None or group.id == 0:
        _groups.clear()
    else:
        _groups.pop(group.id, None)
