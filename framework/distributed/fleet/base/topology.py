"""The ranks of a job as a grid, with an axis for each kind of parallelism."""

import collections
import math
from collections.abc import Sequence
from functools import partialmethod
from typing import Any

import numpy as np

from paddle.devices import ranks
from paddle.devices.errors import invalid_argument

from ...collective import Group, new_group, world

__all__ = ["CommunicateTopology", "HybridCommunicateGroup", "ParallelMode"]

AXES = ("data", "pipe", "sharding", "sep", "context", "model")


class ParallelMode:
    DATA_PARALLEL, TENSOR_PARALLEL, PIPELINE_PARALLEL, SHARDING_PARALLEL, SEGMENT_PARALLEL = range(
        5
    )


class CommunicateTopology:
    """Numbers the points of a grid with named axes. The last axis changes fastest."""

    def __init__(
        self, hybrid_group_names: Sequence[str] = AXES, dims: Sequence[int] = (1,) * len(AXES)
    ) -> None:
        if len(hybrid_group_names) != len(dims):
            raise invalid_argument(
                f"CommunicateTopology: got the sizes {list(dims)}, expected one for each of "
                f"{list(hybrid_group_names)}"
            )
        self._names, self._grid = list(hybrid_group_names), np.arange(math.prod(dims)).reshape(dims)
        self.coordinate: Any = collections.namedtuple("Coordinate", self._names)  # type: ignore[misc]

    def get_hybrid_group_names(self) -> list[str]:
        return list(self._names)

    def world_size(self) -> int:
        return self._grid.size

    def get_dim(self, axis_name: str) -> int:
        return self._grid.shape[self._names.index(axis_name)]

    get_dim_size = get_dim

    def get_rank(self, **args: int) -> int:
        """Return the rank that has these coordinates."""
        return int(self._grid[self.coordinate(**args)])

    def get_coord(self, rank: int) -> Any:
        """Return a rank's coordinates, as a named tuple."""
        return self.coordinate(*map(int, np.unravel_index(rank, self._grid.shape)))

    def get_axis_list(self, axis_name: str, index: int) -> list[int]:
        """Return the ranks that are at one position of an axis."""
        return self._grid.take(index, self._names.index(axis_name)).ravel().tolist()

    def get_comm_list(self, axis_name: str) -> list[list[int]]:
        """Return each line of ranks along an axis."""
        lines = np.moveaxis(self._grid, self._names.index(axis_name), -1)
        return lines.reshape(-1, lines.shape[-1]).tolist()

    def get_rank_from_stage(self, global_rank: int, **kwargs: int) -> int:
        """Return the rank that differs from another only in these coordinates."""
        return self.get_rank(**self.get_coord(global_rank)._asdict() | kwargs)


class HybridCommunicateGroup:
    """This rank's group along each axis. All ranks must make it together."""

    def __init__(self, topology: CommunicateTopology) -> None:
        self.global_rank, self.nranks, self._topo = ranks.rank(), ranks.size(), topology
        names = topology.get_hybrid_group_names()
        if topology.world_size() != self.nranks:
            raise invalid_argument(
                f"HybridCommunicateGroup: got a grid of {topology.world_size()} ranks, "
                f"expected {self.nranks}"
            )
        self._groups: dict[str, Group] = {}
        for axis in AXES:
            lines = topology.get_comm_list(axis) if axis in names else [[self.global_rank]]
            line = next(x for x in lines if self.global_rank in x)
            self._groups[axis] = world() if len(line) == self.nranks else new_group(line)
        self.stage_id = self.get_stage_id()
        self.is_first_stage = self.stage_id == 0
        self.is_last_stage = self.stage_id == self.get_pipe_parallel_world_size() - 1

    def topology(self) -> CommunicateTopology:
        return self._topo

    def get_global_rank(self) -> int:
        return self.global_rank

    def get_rank_from_stage(self, stage_id: int, **kwargs: int) -> int:
        return self._topo.get_rank_from_stage(self.global_rank, pipe=stage_id, **kwargs)

    def _group(self, axis: str) -> Group:
        return self._groups[axis]

    def _rank(self, axis: str) -> int:
        return self._groups[axis].rank

    def _size(self, axis: str) -> int:
        return self._groups[axis].nranks

    def _first(self, axis: str) -> int:
        return self._groups[axis].team[0]

    get_data_parallel_group = partialmethod(_group, "data")
    get_data_parallel_rank = partialmethod(_rank, "data")
    get_data_parallel_world_size = partialmethod(_size, "data")
    get_data_parallel_group_src_rank = partialmethod(_first, "data")
    get_model_parallel_group = partialmethod(_group, "model")
    get_model_parallel_rank = partialmethod(_rank, "model")
    get_model_parallel_world_size = partialmethod(_size, "model")
    get_model_parallel_group_src_rank = partialmethod(_first, "model")
    get_sharding_parallel_group = partialmethod(_group, "sharding")
    get_sharding_parallel_rank = partialmethod(_rank, "sharding")
    get_sharding_parallel_world_size = partialmethod(_size, "sharding")
    get_sharding_parallel_group_src_rank = partialmethod(_first, "sharding")
    get_sep_parallel_group = partialmethod(_group, "sep")
    get_sep_parallel_rank = partialmethod(_rank, "sep")
    get_sep_parallel_world_size = partialmethod(_size, "sep")
    get_sep_parallel_group_src_rank = partialmethod(_first, "sep")
    get_pipe_parallel_group = partialmethod(_group, "pipe")
    get_stage_id = partialmethod(_rank, "pipe")
    get_pipe_parallel_world_size = partialmethod(_size, "pipe")
