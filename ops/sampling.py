"""Random choices, made from the bits of `random`."""

from typing import Any

import numpy as np

from ..devices import Array, DType, dtypes
from ..devices.errors import invalid_argument
from .conversion import cast
from .creation import iota, normalize_creation
from .random import KEY, random_bits, unit, unit_reference
from .samples import Input, Sample, unary
from .search import argsort
from .sizes import Shape
from .table import Operand, composite, primitive


@primitive(dtypes=dtypes.FLOAT, gradient=False, samples=unary(0, 1), reference=lambda x: x)
def probabilities(xp: Any, x: Array) -> Array:
    """The same values, once it is sure that each is from 0 to 1."""
    valid = (x >= 0) & (x <= 1)
    if not valid.all():
        raise invalid_argument(f"got the probability {x[~valid][0]}, expected 0 to 1")
    return x.copy()


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=KEY,
    gradient=False,
    samples=[Sample(7, Input(shape, 0, 1)) for shape in ((3, 19), (), (0,))],
    reference=lambda key, x: unit_reference(key, x.shape) < x,
)
def bernoulli(key: Operand, x: Operand) -> Operand:
    return cast(unit(key, x.dims, x.dtype.widened) < probabilities(x), x.dtype)


@composite(
    creates=True,
    operand_dtypes=KEY,
    normalize=normalize_creation,
    samples=[Sample(7, shape=(count,), dtype="int32") for count in (19, 0)],
    reference=lambda key, shape, dtype: np.argsort(unit_reference(key, shape)),
)
def randperm(key: Operand, *, shape: Shape, dtype: DType) -> Operand:
    return cast(argsort(random_bits(key, iota(shape), 63)), dtype)
