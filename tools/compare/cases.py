"""Concrete arguments for a call: its samples as they stand, and Hypothesis's variations on them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

from paddle.ops import Input, Sample

from .calls import Call

KINDS = ("plain", "ties", "nan", "inf", "large")
_SIZES = (1, 2, 3, 4, 5, 7, 17)
_SHAPE_ATTRS = ("shape", "target")


class Case(NamedTuple):
    operands: list[Any]
    attrs: dict[str, Any]
    kind: str = "plain"
    strided: bool = False

    @property
    def arrays(self) -> list[np.ndarray]:
        return [x for x in self.operands if isinstance(x, np.ndarray)]


def sizes_of(sample: Sample) -> list[int]:
    """The sizes that may change. Axes of one size are taken to belong together."""
    return sorted({n for x in sample.operands if isinstance(x, Input) for n in x.shape if n > 1})


def resized(sample: Sample, sizes: Mapping[int, int]) -> Sample:
    def operand(x: Any) -> Any:
        if not isinstance(x, Input):
            return x
        if x.dtype in ("int32", "int64") and x.high + 1 in sizes:  # an index
            size = sizes[int(x.high) + 1]
            x = x._replace(low=max(x.low, -size), high=size - 1)
        return x._replace(shape=tuple(sizes.get(n, n) for n in x.shape))

    shapes = {
        name: tuple(sizes.get(n, n) for n in value)
        for name, value in sample.attrs.items()
        if name in _SHAPE_ATTRS
    }
    return Sample(*map(operand, sample.operands), **sample.attrs | shapes)


def _array(spec: Input, dtype: str, kind: str, random: np.random.Generator) -> np.ndarray:
    numpy, kind = np.dtype(spec.dtype or dtype), "plain" if spec.dtype else kind
    if numpy.kind in "biu":
        low = max(math.ceil(spec.low), 0) if numpy.kind in "bu" else math.ceil(spec.low)
        high = 1 if numpy.kind == "b" else max(int(spec.high), low)
        values: Any = random.integers(min(low, high), high, spec.shape, endpoint=True)
        if kind == "large" and numpy == np.int64:  # neighbours that float64 cannot tell apart
            values = values + np.sign(values) * 2**53 * random.integers(0, 2, spec.shape)
        return np.asarray(values).astype(numpy)
    values = random.uniform(spec.low, spec.high, spec.shape)
    if kind == "ties":
        values = np.clip(np.round(values), spec.low, spec.high)
    elif kind == "large" and numpy.kind == "f" and spec.low == -spec.high:
        values = values * 30
    if numpy.kind == "c":
        values = values + 1j * random.uniform(-0.4, 0.4, spec.shape)
    elif kind in ("nan", "inf"):
        special = random.choice([np.nan] if kind == "nan" else [np.inf, -np.inf], spec.shape)
        values = np.where(random.random(spec.shape) < 0.2, special, values)
    return np.asarray(values).astype(numpy)


def filled(
    call: Call, sample: Sample, dtype: str, seed: int, kind: str = "plain", strided: bool = False
) -> Case:
    random = np.random.default_rng(seed)
    operands = [
        _array(x, dtype, kind, random) if isinstance(x, Input) else x for x in sample.operands
    ]
    if call.first:
        operands[0] = call.first(operands[0])
    attrs = {name: list(x) if name in _SHAPE_ATTRS else x for name, x in sample.attrs.items()}
    return Case(operands, attrs, kind, strided)


@st.composite
def variations(draw: st.DrawFn, call: Call) -> Case:
    sample = draw(st.sampled_from(call.samples))
    others = st.sampled_from(_SIZES if "empty" in call.without else (*_SIZES, 0))
    sizes = {n: draw(st.just(n) | others) for n in sizes_of(sample)}
    sample = resized(sample, sizes)
    rank = next((len(x.shape) for x in sample.operands if isinstance(x, Input)), 0)
    for name, value in sample.attrs.items():
        if type(value) is bool:
            sample.attrs[name] = draw(st.booleans())
        elif name == "axis" and type(value) is int and rank:
            sample.attrs[name] = draw(st.just(value) | st.integers(-rank, rank - 1))
    dtype = draw(st.sampled_from(call.dtypes))
    kind = draw(st.sampled_from([kind for kind in KINDS if kind not in call.without.split()]))
    return filled(call, sample, dtype, draw(st.integers(0, 2**16)), kind, draw(st.booleans()))
