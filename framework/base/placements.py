"""Says how a tensor would lie along an axis of a mesh. Libraries make these on import."""

import enum
from dataclasses import dataclass


class ReduceType(enum.Enum):
    """How the parts of a partial tensor combine."""

    kRedSum, kRedMax, kRedMin, kRedProd, kRedAvg, kRedAny, kRedAll = range(7)


class Placement:
    """The base class of the three ways."""

    def is_replicated(self) -> bool:
        return isinstance(self, Replicate)

    def is_partial(self) -> bool:
        return isinstance(self, Partial)

    def is_shard(self, dim: int | None = None) -> bool:
        return isinstance(self, Shard) and dim in (None, self.dim)


@dataclass(frozen=True)
class Replicate(Placement):
    """Each process has the whole tensor."""


@dataclass(frozen=True)
class Shard(Placement):
    """Each process has a part of one axis."""

    dim: int

    def get_dim(self) -> int:
        return self.dim


@dataclass(frozen=True)
class Partial(Placement):
    """Each process has a term of the tensor."""

    reduce_type: ReduceType = ReduceType.kRedSum
