"""Random numbers, as a pure function of a key and each element's position.

Only drawing a key has state. So random ops fuse, a gradient recomputes its mask instead of storing
it, and a seed gives the same numbers in both modes and on every device. The function is the
SplitMix64 generator of Steele, Lea and Flood (2014), started from the key.
"""

import math
import os
from typing import Any, NamedTuple

import numpy as np

from ...devices import Array, DType, dtypes
from ...devices.errors import invalid_type
from ...devices.threadsafe import fork_safe_lock
from ..core.promotion import real_of
from ..core.samples import Input, Sample, at_each
from ..core.sizes import Shape
from ..core.spec import SCALARS
from ..core.table import Operand, composite, primitive
from ..math.arithmetic import remainder, sqrt
from ..math.conversion import cast, convert
from ..math.transcendental import cos, exp, log
from ..shape.creation import iota, normalize_creation
from .seeding import SEEDS

_STRIDE, _MIXERS = 0x9E3779B97F4A7C15, ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_WORD = (1 << 64) - 1
KEY = {"key": (dtypes.int64,)}


def _split_mix(key: Any, position: Any) -> Any:
    """Works alike on Python integers and on unsigned 64-bit arrays."""
    z = (key + (position + 1) * _STRIDE) & _WORD
    for shift, factor in _MIXERS:
        z = ((z ^ (z >> shift)) * factor) & _WORD
    return z ^ (z >> 31)


_drawing = fork_safe_lock()


class GeneratorState(NamedTuple):
    """A place in a stream of keys."""

    seed: int
    drawn: int

    def current_seed(self) -> int:
        return self.seed


class Generator:
    """A stream of keys. Its state is a seed and the number of keys drawn."""

    def __init__(self, seed: int | None = None) -> None:
        self.set_state((int.from_bytes(os.urandom(7)) if seed is None else seed.__index__(), 0))

    def manual_seed(self, seed: int) -> "Generator":
        self.set_state((seed.__index__(), 0))
        if self is GENERATOR:
            SEEDS.note_ours()
        return self

    def initial_seed(self) -> int:
        return self._seed

    def get_state(self) -> GeneratorState:
        return GeneratorState(self._seed, self._drawn)

    def set_state(self, state: tuple[int, int]) -> None:
        self._seed, self._drawn = state[0], state[1]
        self._start = _split_mix(self._seed, 0)

    def start(self) -> int:
        """As an int64, the key from which `random_bits` gives the key at each position."""
        return self._start - (self._start >> 63 << 64)

    def drawn(self) -> int:
        return self._drawn

    def skip_to(self, position: Any) -> None:
        self._drawn = max(self._drawn, int(position))

    def next_key(self) -> int:
        with _drawing:
            position = self._drawn
            self._drawn = position + 1
        return _split_mix(self._start, position) >> 1


GENERATOR = Generator()


@primitive(creates=True, stateful=True, rule=lambda: SCALARS[int], samples=[Sample()])
def next_key(xp: Any) -> Array:
    return GENERATOR.next_key()


def _bits_reference(key: int, position: int, bits: int) -> int:
    """The generator as it is usually written: stepped one number at a time."""
    state = key
    for _ in range(position + 1):
        state = (state + _STRIDE) % 2**64
    state = (state ^ state >> 30) * _MIXERS[0][1] % 2**64
    state = (state ^ state >> 27) * _MIXERS[1][1] % 2**64
    return (state ^ state >> 31) >> 64 - bits


@primitive(
    elementwise=True,
    dtypes=[dtypes.int64],
    samples=[Sample(7, Input(shape, 0, 50), bits=24) for shape in ((19,), (), (0,))],
    reference=at_each(_bits_reference),
)
def random_bits(xp: Any, key: Array, position: Array, *, bits: int) -> Array:
    return (_split_mix(key.astype(xp.uint64), position.astype(xp.uint64)) >> 64 - bits).astype(
        xp.int64
    )


def unit(key: Operand, shape: Shape, dtype: DType = dtypes.float32, stream: int = 0) -> Operand:
    """Uniform in [0, 1), with no more bits than `dtype` holds, so that none rounds up to 1."""
    bits = dtype.finfo.nmant + 1 if dtype in dtypes.FLOAT else 53
    position = iota(shape) + (stream << 48) if stream else iota(shape)
    return cast(random_bits(key, position, bits), dtype.widened) * 2.0**-bits


def unit_reference(key: int, shape: Shape, bits: int = 24, stream: int = 0) -> np.ndarray:
    numbers = [_split_mix(key, n + (stream << 48)) >> 64 - bits for n in range(math.prod(shape))]
    return np.reshape(numbers, shape) / 2**bits


def creation_samples(*parameters: float, dtype: str = "float32") -> list[Sample]:
    return [Sample(7, *parameters, shape=shape, dtype=dtype) for shape in ((3, 19), (), (0,))]


def require_kind(dtype: DType, accepted: tuple[DType, ...]) -> None:
    if dtype not in accepted:
        raise invalid_type(f"got dtype {dtype.label}, expected one of {dtypes.labels(accepted)}")


@composite(
    creates=True,
    operand_dtypes=KEY,
    normalize=normalize_creation,
    samples=creation_samples(-1.0, 3.0),
    reference=lambda key, low, high, shape, dtype: np.interp(
        unit_reference(key, shape), (0, 1), (low, high)
    ),
)
def uniform(key: Operand, low: Operand, high: Operand, *, shape: Shape, dtype: DType) -> Operand:
    require_kind(dtype, dtypes.INEXACT)
    real = real_of(dtype)
    low, high = convert(low, real.widened), convert(high, real.widened)

    def part(stream: int) -> Operand:
        return unit(key, shape, real, stream) * (high - low) + low

    return convert(part(0) if dtype is real else part(0) + part(1) * 1j, dtype)


def _normal_reference(key: int, mean: float, std: float, shape: Shape, dtype: str) -> np.ndarray:
    radius = np.sqrt(-2 * np.log1p(-unit_reference(key, shape)))
    return mean + std * (radius * np.exp(2j * np.pi * unit_reference(key, shape, stream=1))).real


@composite(
    creates=True,
    operand_dtypes=KEY,
    normalize=normalize_creation,
    samples=creation_samples(1.0, 0.5),
    reference=_normal_reference,
)
def normal(key: Operand, mean: Operand, std: Operand, *, shape: Shape, dtype: DType) -> Operand:
    """By the Box-Muller transform. The parts of a complex number have half the variance each."""
    require_kind(dtype, dtypes.INEXACT)
    real = real_of(dtype).widened
    radius = sqrt(-2 * log(1 - unit(key, shape, real)))
    angle = 2 * math.pi * unit(key, shape, real, stream=1)
    direction = exp(angle * 1j) * math.sqrt(0.5) if dtype.kind == "c" else cos(angle)
    return convert(radius * direction * std + mean, dtype)


@composite(
    creates=True,
    operand_dtypes=KEY,
    normalize=normalize_creation,
    samples=creation_samples(-3, 9, dtype="int32"),
    reference=lambda key, low, high, shape, dtype: np.reshape(
        [low + (_split_mix(key, n) >> 1) % (high - low) for n in range(math.prod(shape))], shape
    ),
)
def randint(key: Operand, low: Operand, high: Operand, *, shape: Shape, dtype: DType) -> Operand:
    return convert(remainder(random_bits(key, iota(shape), 63), high - low) + low, dtype)
