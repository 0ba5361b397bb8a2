"""`fleet.util`: sharing out files, and collectives on values of the host."""

from typing import Any

import numpy as np

from paddle.devices import ranks
from paddle.devices.errors import invalid_argument, invalid_type

from ...collective import Group, world
from ...communication.tensors import meet
from ...objects import all_gather_object


def _workers(comm_world: str) -> Group:
    if comm_world not in ("worker", "all"):
        raise invalid_argument(f"fleet.util: got {comm_world!r}, expected 'worker' or 'all'")
    return world()


class UtilBase:
    """Its calls run at once, in either mode."""

    def all_gather(self, input: Any, comm_world: str = "worker") -> list[Any]:
        """Return every rank's value."""
        values: list[Any] = []
        all_gather_object(values, input, _workers(comm_world))
        return values

    def all_reduce(self, input: Any, mode: str = "sum", comm_world: str = "worker") -> np.ndarray:
        """Return the "sum", "min" or "max" of the ranks' numbers or arrays."""
        if mode not in ("sum", "min", "max"):
            raise invalid_argument(f"all_reduce: got mode {mode!r}, expected 'sum', 'min' or 'max'")
        return getattr(np, mode)(self.all_gather(np.asarray(input), comm_world), 0)

    def barrier(self, comm_world: str = "worker") -> None:
        """Wait for all ranks."""
        meet(_workers(comm_world).team)

    def get_file_shard(self, files: list[str]) -> list[str]:
        """Return this rank's run of the files. The first ranks take one more of any left over."""
        if not isinstance(files, list):
            raise invalid_type(f"get_file_shard: got a {type(files).__name__}, expected a list")
        return [files[n] for n in np.array_split(range(len(files)), ranks.size())[ranks.rank()]]

    def print_on_rank(self, message: str, rank_id: int) -> None:
        """Print a message if this is that rank."""
        if ranks.rank() == rank_id:
            print(message)


util = UtilBase()
