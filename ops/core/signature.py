"""Checks a call against its entry. Both modes do so here, so they accept and refuse alike."""

import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...devices import DType, dtypes
from ...devices.errors import invalid_argument, invalid_type
from .promotion import Promotion, common_dtype, default_float, default_of
from .sizes import broadcast_shapes, may_match
from .spec import Spec
from .table import Op

Specs = Sequence[Spec | None]  # None is an optional operand that was left out


def spread(values: Iterable[Any], present: Sequence[bool]) -> list[Any]:
    """The next of the values wherever one is present, and None for the operands left out."""
    remaining = iter(values)
    return [next(remaining) if is_there else None for is_there in present]


class naming:
    """Puts an op's or a function's name into the tagged errors raised inside."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: Any, error: BaseException | None, _traceback: Any) -> None:
        if error is not None and isinstance(
            error, ValueError | TypeError | IndexError | RuntimeError
        ):
            add_name(error, self.name)


def add_name(error: Exception, name: str) -> None:
    tag, _, message = str(error).partition(") ")
    if tag.startswith("(") and tag[1:].isalpha():
        error.args = (f"{tag}) {name}: {message}",)
    else:
        error.add_note(f"raised in the op {name!r}")


_FROZEN = frozenset({int, float, bool, str, type(None)})


def freeze(name: str, value: Any) -> Any:
    """An attribute as a value that cannot change, and so can be part of a cache's key."""
    if type(value) in _FROZEN:
        return value
    if hasattr(value, "_spec"):
        value = value._as_attribute()
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    elif isinstance(value, int) and callable(value):  # a tensor's `size`
        value = int(value)
    if isinstance(value, list) or type(value) is tuple:
        return tuple([freeze(name, item) for item in value])
    if value is inspect.Parameter.empty:
        raise invalid_type(f"the attribute {name!r} is missing")
    if type(value).__hash__ is None:
        raise invalid_type(f"got a {type(value).__name__} as {name!r}, expected a hashable value")
    return value


def fingerprint(value: Any) -> Any:
    """What tells apart frozen attributes that compare equal, such as 1 and 1.0, or 0.0 and -0.0."""
    if type(value) in (dict, tuple):
        return tuple(map(fingerprint, value.values() if type(value) is dict else value))
    return repr(value) if type(value) in (float, complex) and not value else type(value)


def _require(dtype: DType, accepted: Sequence[Any] | None, what: str) -> None:
    if accepted is not None and dtype not in accepted:
        raise invalid_type(
            f"got {what} of dtype {dtype.label}, expected one of {dtypes.labels(tuple(accepted))}"
        )


def _accepted(op: Op) -> tuple[Any, ...] | None:
    """An op that takes every dtype as it is, or makes any, does no arithmetic on float8 either."""
    takes_float8 = op.dtypes == dtypes.ALL and (op.creates or not op.widens)
    return dtypes.ALL + dtypes.FLOAT8 if takes_float8 else op.dtypes  # type: ignore[return-value]


def data_positions(op: Op, specs: Specs) -> list[int]:
    """The operands that hold the op's data, as opposed to its indices, masks or keys."""
    return [n for n, spec in enumerate(specs) if spec and op.own_dtypes(n) is None]


def check(op: Op, specs: Specs, attrs: dict[str, Any]) -> dict[str, Any]:
    """Refuse a wrong call, and give the attributes of a right one in their normal form."""
    for position, spec in enumerate(specs):
        name = op.operand_name(position)
        if spec is None:
            if name not in op.optional_operands:
                raise invalid_type(f"got None as {name}, expected a Tensor")
        elif accepted := op.own_dtypes(position):
            _require(spec.dtype, accepted, name)
        elif not (spec.weak or op.promotion):
            _require(spec.dtype, _accepted(op), name)
    if op.promotion:
        data: list[Any] = [specs[n] for n in data_positions(op, specs)]
        if not data:
            raise invalid_argument("got no tensors, expected at least one")
        _require(common_dtype(data), _accepted(op), "operands" if len(data) > 1 else "an operand")
    return attrs | dict((op.normalize and op.normalize(*specs, **attrs)) or {})


def infer(op: Op, specs: Specs, attrs: dict[str, Any]) -> tuple[list[DType | None], Any]:
    """For a kernel: the dtype that it gets each operand in, and the spec or specs of its result.

    The dtype None leaves a number as it is.
    """
    present = [spec for spec in specs if spec]
    is_number = bool(op.elementwise and not op.rule and all(spec.weak for spec in present))
    handed = [None if spec is None or spec.weak else spec.dtype for spec in specs]
    positions, seen = data_positions(op, specs), list(specs)
    if op.promotion:
        data: list[Any] = [specs[n] for n in positions]
        dtype = _promoted(op, data, is_number)
        # A number may be out of a narrow integer's range; an operation on it wraps only at the end.
        outranges = dtype.kind in "iu" and dtype.itemsize < 8 and any(spec.weak for spec in data)
        for n, spec in zip(positions, data, strict=True):
            handed[n] = dtypes.int64 if outranges and op.elementwise else dtype
            seen[n] = spec.like(dtype=dtype)
    for n, given in enumerate(specs):
        if given and op.own_dtypes(n) == (dtypes.bool_,):  # CuPy takes no Python bool as a mask
            handed[n] = dtypes.bool_
    if op.widens:
        handed = [dtype and dtype.widened for dtype in handed]
    if op.rule:
        result = _checked(op.rule(*seen, **attrs))
        if op.elementwise and isinstance(result, Spec):
            shape = broadcast_shapes(*(spec.shape for spec in present))
            if not may_match(result.shape, shape):
                raise invalid_argument(
                    f"its rule says {result}, but an elementwise kernel gives shape {list(shape)}"
                )
        return handed, result
    if not positions:
        raise invalid_argument("the op has no operand to take a shape from, and needs a rule")
    first: Any = seen[positions[0]]
    shape = broadcast_shapes(*(spec.shape for spec in present)) if op.elementwise else first.shape
    result = dtypes.bool_ if op.promotion is Promotion.COMPARE else first.dtype
    return handed, Spec(shape, result, weak=is_number)


def _promoted(op: Op, data: list[Spec], is_number: bool) -> DType:
    dtype = common_dtype(data)
    if op.promotion is Promotion.FLOAT and not dtype.is_inexact:
        return dtypes.float64 if is_number else default_float()
    if op.promotion is Promotion.WIDE and not dtype.is_inexact and dtype.itemsize < 8:
        return dtypes.int64
    only_numbers = all(spec.weak for spec in data)
    return default_of(dtype) if only_numbers and not (is_number or op.creates) else dtype


def _checked(result: Any) -> Any:
    results = result if isinstance(result, tuple | list) else [result]
    if not results or not all(isinstance(spec, Spec) for spec in results):
        raise invalid_type(f"its rule returned {result!r}, expected a Spec or a tuple of them")
    return result
