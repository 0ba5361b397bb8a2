"""Random choices and distributions. Like those of `generator`, each is a pure function of a key."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices import Array, DType, dtypes
from ...devices.errors import invalid_argument
from ...devices.portable import on_host, special
from ..control.guards import validated
from ..core.samples import Input, Sample
from ..core.sizes import Shape, broadcast_shapes, is_known
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.arithmetic import ceil, maximum, minimum
from ..math.conversion import cast, convert
from ..math.logic import isfinite
from ..math.reduction import cumsum, sum
from ..math.sorting import argsort, searchsorted, sort, top_positions
from ..math.transcendental import log, log1p, tan
from ..shape.creation import iota, normalize_creation
from ..shape.indexing import take_along_axis
from ..shape.movement import WHOLE, slice, zeros_of
from .generator import KEY, creation_samples, random_bits, require_kind, unit, unit_reference

_SHAPES = (3, 19), (), (0,)
_CHANCES = Input((4, 1), 0, 1)
_LAST_COLUMN = WHOLE, (-1, None, None)
#: NumPy refuses a Poisson rate near the largest int64.
_LARGEST_RATE = 9e18


def _key_if(key: Operand, valid: Operand, values: Operand, op: str, message: str) -> Operand:
    return validated(cast(key, dtypes.int64), valid, values, op, message)


def _open_unit(key: Operand, shape: Shape, dtype: DType) -> Operand:
    """Uniform between 0 and 1, and never either."""
    bits = 52 if dtype is dtypes.float64 else 23
    return (cast(random_bits(key, iota(shape), bits), dtype.widened) + 0.5) * 2.0**-bits


def _open_unit_reference(key: int, shape: Shape, bits: int = 52) -> np.ndarray:
    return unit_reference(key, shape, bits) + 2.0 ** -(bits + 1)


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=KEY,
    gradient=False,
    samples=[Sample(7, Input(shape, 0, 1)) for shape in _SHAPES],
    reference=lambda key, x: unit_reference(key, x.shape) < x,
)
def bernoulli(key: Operand, x: Operand) -> Operand:
    message = "got the probability {}, expected 0 to 1"
    key = _key_if(key, (x >= 0) & (x <= 1), x, "bernoulli", message)
    return cast(unit(key, x.dims, x.dtype.widened) < x, x.dtype)


@composite(
    creates=True,
    operand_dtypes=KEY,
    normalize=normalize_creation,
    rule=lambda key, *, shape, dtype: Spec(shape, dtype),
    samples=[Sample(7, shape=(count,), dtype="int32") for count in (19, 0)],
    reference=lambda key, shape, dtype: np.argsort(unit_reference(key, shape)),
)
def randperm(key: Operand, *, shape: Shape, dtype: DType) -> Operand:
    """Sorts words that hold random bits above a position."""
    positions, width = iota(shape), shape[0].bit_length()
    words = random_bits(key, positions, 63 - width) * 2**width + positions
    return cast(sort(words) & (2**width - 1), dtype)


@composite(
    creates=True,
    operand_dtypes=KEY,
    normalize=normalize_creation,
    samples=creation_samples(2.0, dtype="float64"),
    reference=lambda key, rate, shape, dtype: np.log(1 / _open_unit_reference(key, shape)) / rate,
)
def exponential(key: Operand, rate: Operand, *, shape: Shape, dtype: DType) -> Operand:
    require_kind(dtype, dtypes.FLOAT)
    return convert(-log(_open_unit(key, shape, dtype)) / rate, dtype)


@composite(
    creates=True,
    operand_dtypes=KEY,
    normalize=normalize_creation,
    samples=creation_samples(1.0, 2.0, dtype="float64"),
    reference=lambda key, loc, scale, shape, dtype: (
        loc - scale / np.tan(np.pi * _open_unit_reference(key, shape))
    ),
)
def cauchy(key: Operand, loc: Operand, scale: Operand, *, shape: Shape, dtype: DType) -> Operand:
    require_kind(dtype, dtypes.FLOAT)
    return convert(tan(math.pi * (_open_unit(key, shape, dtype) - 0.5)) * scale + loc, dtype)


@composite(
    creates=True,
    operand_dtypes=KEY,
    normalize=normalize_creation,
    gradient=False,
    samples=creation_samples(0.25, dtype="float64"),
    reference=lambda key, chance, shape, dtype: np.sum(
        _open_unit_reference(key, shape)[..., None] < (1 - chance) ** np.arange(200), -1
    ),
)
def geometric(key: Operand, chance: Operand, *, shape: Shape, dtype: DType) -> Operand:
    """The number of trials up to and including the first success."""
    chance, message = convert(chance, dtypes.float64), "got the probability {}, expected (0, 1]"
    key = _key_if(key, (chance > 0) & (chance <= 1), chance, "geometric", message)
    trials = ceil(log(_open_unit(key, shape, dtypes.float64)) / log1p(-chance))
    return cast(maximum(trials, 1), dtype)


def _normalize_multinomial(key: Spec, x: Spec, *, count: Any, replacement: Any) -> dict[str, Any]:
    if x.ndim not in (1, 2) or x.shape[-1] == 0:
        raise invalid_argument(f"got shape {list(x.shape)}, expected a vector or rows of weights")
    if is_known(count) and (type(count) is not int or count < 1):
        raise invalid_argument(f"got num_samples {count!r}, expected a positive integer")
    if not replacement and is_known(count, x.shape[-1]) and count > x.shape[-1]:
        raise invalid_argument(
            f"got num_samples {count}, expected at most the {x.shape[-1]} categories unless they "
            "are replaced"
        )
    return {"replacement": bool(replacement)}


def _multinomial_reference(key: int, x: Any, count: int, replacement: bool = False) -> np.ndarray:
    if not replacement:
        return np.argsort(-np.log(_open_unit_reference(key, x.shape)) / x)[..., :count]
    bounds = np.cumsum(x / x.sum(-1, keepdims=True), -1)[..., None, :]
    return np.argmax(_open_unit_reference(key, (*x.shape[:-1], count))[..., None] < bounds, -1)


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=KEY,
    normalize=_normalize_multinomial,
    samples=[
        Sample(7, Input((3, 5), 0.1, 2), count=9, replacement=True),
        Sample(7, Input((5,), 0.1, 2), count=3),
        Sample(7, Input((0, 2), 0.1, 2), count=2),
    ],
    reference=_multinomial_reference,
)
def multinomial(key: Operand, x: Operand, *, count: int, replacement: bool = False) -> Operand:
    needed = 1 if replacement else count
    message = "got the weight {}, expected a finite one of 0 or more"
    key = _key_if(key, isfinite(x) & (x >= 0), x, "multinomial", message)
    message = "got {} positive weights, expected one, or one for each sample without replacement"
    positive = sum(x > 0, -1)
    key = _key_if(key, positive >= needed, positive, "multinomial", message)
    x = convert(x, dtypes.float64)
    if needed != 1:  # a race between exponential times
        return top_positions(x / -log(_open_unit(key, x.dims, x.dtype)), count)
    bounds = cumsum(x)
    total = slice(bounds, _LAST_COLUMN[-x.ndim :])
    return searchsorted(bounds, _open_unit(key, (*x.dims[:-1], count), x.dtype) * total)


def _top_p_reference(draws: Any, x: Any, mass: Any, least: Any, truncated: bool = True) -> Any:
    ids = []
    for draw, row, limit, floor in zip(draws, x, mass, least, strict=True):
        order = np.argsort(-row, kind="stable")
        kept = [
            n for at, n in enumerate(order) if row[order[:at]].sum() < limit and row[n] >= floor
        ]
        bounds = np.cumsum(row[kept or order[:1]])
        total = min(bounds[-1], limit.item()) if truncated else bounds[-1]
        ids.append([order[np.argmax(bounds >= draw * total)]])
    return np.take_along_axis(x, np.array(ids), 1), ids


@composite(
    dtypes=dtypes.FLOAT,
    gradient=False,
    samples=[
        Sample(_CHANCES, Input((4, 9), 0, 0.3), _CHANCES, Input((4, 1), 0, 0.2), truncated=cut)
        for cut in (True, False)
    ],
    reference=_top_p_reference,
)
def top_p_sampling(
    draws: Operand, x: Operand, mass: Operand, least: Operand, *, truncated: bool = True
) -> tuple[Operand, Operand]:
    """Choose, by a uniform draw for each row, among the likeliest columns that make up `mass`.

    Those below `least` are left out. If `truncated`, the last one has only the mass that remains.
    """
    order = argsort(x, 1, True)
    ordered = convert(take_along_axis(x, order, 1), dtypes.float64)
    bounds = cumsum(ordered, 1)
    kept = sum((bounds - ordered < mass) & (ordered >= least), 1, True)
    last = maximum(kept - 1, 0)
    total = take_along_axis(bounds, last, 1)
    point = draws * (minimum(total, mass) if truncated else total)
    ids = take_along_axis(order, minimum(sum(bounds < point, 1, True), last), 1)
    return take_along_axis(x, ids, 1), ids


def _drawn(xp: Any, draw: Callable[..., Any], key: Any, *parameters: Array) -> Array:
    """Rejection samplers take a varying number of tries, so they run on a generator of NumPy's."""

    def on_arrays(key: Any, *arrays: np.ndarray) -> np.ndarray:
        return np.asarray(draw(np.random.default_rng(int(key)), *arrays))

    return on_host(xp, on_arrays, *map(xp.asarray, (key, *parameters)))


def _require(valid: np.ndarray, values: np.ndarray, what: str, expected: str) -> None:
    if not valid.all():
        raise invalid_argument(f"got the {what} {values[~valid][0]}, expected {expected}")


def _one_at_a_time(method: str) -> Callable[..., np.ndarray]:
    def reference(key: int, *parameters: np.ndarray) -> np.ndarray:
        draw, points = getattr(np.random.default_rng(key), method), np.broadcast(*parameters, 0)
        return np.reshape([draw(*point[:-1]) for point in points], points.shape)

    return reference


@primitive(
    dtypes=dtypes.FLOAT,
    operand_dtypes=KEY,
    gradient=lambda g, out, key, rate: (None, zeros_of(rate)),
    samples=[Sample(7, Input(shape, 0, 30)) for shape in _SHAPES],
    reference=_one_at_a_time("poisson"),
)
def poisson(xp: Any, key: Array, rate: Array) -> Array:
    def draw(generator: np.random.Generator, rate: np.ndarray) -> np.ndarray:
        _require(~(rate < 0), rate, "rate", "0 or more")
        is_usual = rate < _LARGEST_RATE  # NaN, infinity and huge rates come out as they are
        counts = generator.poisson(np.where(is_usual, rate, 0))
        return np.where(is_usual, np.asarray(counts, rate.dtype), rate)

    return _drawn(xp, draw, key, rate)


@primitive(
    dtypes=dtypes.FLOAT,
    operand_dtypes={**KEY, "count": dtypes.REAL},
    rule=lambda key, count, chance: Spec(broadcast_shapes(count.shape, chance.shape), dtypes.int64),
    samples=[Sample(7, Input(x, 0, 99, "int32"), Input(x[-1:], 0, 1)) for x in _SHAPES],
    reference=_one_at_a_time("binomial"),
)
def binomial(xp: Any, key: Array, count: Array, chance: Array) -> Array:
    def draw(generator: np.random.Generator, count: np.ndarray, chance: np.ndarray) -> Any:
        _require((count >= 0) & (count < 2**63), count, "count", "0 up to 2**63")
        _require((chance >= 0) & (chance <= 1), chance, "probability", "0 to 1")
        return generator.binomial(count.astype(np.int64), chance)

    return _drawn(xp, draw, key, count, chance)


def _gamma_slope_reference(alpha: np.ndarray, x: np.ndarray) -> np.ndarray:
    functions, step = special(np), 1e-3
    level = functions.gammainc(alpha, x)
    ends = [functions.gammaincinv(alpha + n * step, level) for n in (-2, -1, 1, 2)]
    return (ends[0] - 8 * ends[1] + 8 * ends[2] - ends[3]) / (12 * step)


@primitive(
    dtypes=dtypes.FLOAT,
    samples=[Sample(*(Input(shape, 1, 4, "float32"),) * 2) for shape in _SHAPES],
    reference=_gamma_slope_reference,
)
def gamma_slope(xp: Any, alpha: Array, x: Array) -> Array:
    """How a gamma sample moves with `alpha` at a fixed quantile, to about eight digits.

    That is the slope of the distribution function in `alpha`, over the density (Figurnov, Mohamed
    and Mnih, 2018). The slope is a central difference of a tail that is not near 1.
    """
    functions, dtype, shape = special(xp), x.dtype, x.shape
    alpha, x = (z.astype(xp.float64).reshape(-1) for z in (alpha, x))
    step, slope = 1e-5 * xp.minimum(alpha, xp.sqrt(alpha)), xp.empty_like(x)
    is_upper = x > alpha + 1
    for side, tail, sign in (is_upper, functions.gammaincc, 1), (~is_upper, functions.gammainc, -1):
        a, z, h = alpha[side], x[side], step[side]
        slope[side] = sign * (tail(a + h, z) - tail(a - h, z)) / (2 * h)
    slope *= xp.exp(functions.gammaln(alpha) + x - (alpha - 1) * xp.log(x))
    return xp.where(x == 0, 0, slope).astype(dtype).reshape(shape)


@primitive(
    dtypes=dtypes.FLOAT,
    operand_dtypes=KEY,
    gradient=lambda g, out, key, alpha: (None, g * gamma_slope(alpha, out)),
    # No float64: a fixed key is no fixed quantile, so finite differences do not give the gradient.
    samples=[Sample(7, Input(shape, 0.3, 5, "float32")) for shape in _SHAPES],
    reference=_one_at_a_time("standard_gamma"),
)
def standard_gamma(xp: Any, key: Array, alpha: Array) -> Array:
    def draw(generator: np.random.Generator, alpha: np.ndarray) -> np.ndarray:
        _require(~(alpha < 0), alpha, "shape parameter", "0 or more")
        least = np.finfo(alpha.dtype).tiny * (alpha > 0)  # so that the logarithm is finite
        return np.maximum(generator.standard_gamma(np.abs(alpha)), least).astype(alpha.dtype)

    return _drawn(xp, draw, key, alpha)
