"""The AMP lists, as they follow from the op table and from a user's own lists."""

import functools
from collections.abc import Collection, Iterable

from paddle.devices import DType, DTypeLike, as_dtype
from paddle.devices.dtypes import bfloat16, float16
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Policy
from paddle.interop.paddle_ops.schema import names_of, ops_named
from paddle.ops.core.table import CACHES, TABLE

LEVELS = ("OD", "O1", "O2")
_HALVES = {"float16": float16, "bfloat16": bfloat16}

OpNames = Collection[str] | None


def half_dtype(caller: str, dtype: DTypeLike) -> DType:
    """float16 or bfloat16, whichever is meant."""
    label = dtype.lower() if isinstance(dtype, str) else as_dtype(dtype).label
    if label not in _HALVES:
        raise invalid_argument(f"{caller}: got dtype {dtype!r}, expected float16 or bfloat16")
    return _HALVES[label]


def checked_level(caller: str, level: str) -> str:
    """A level's name in capitals."""
    if (name := str(level).upper()) not in ("O0", *LEVELS):
        raise invalid_argument(f"{caller}: got level {level!r}, expected O0, OD, O1 or O2")
    return name


def _names(caller: str, names: OpNames) -> frozenset[str]:
    if names is None:
        return frozenset()
    is_collection = isinstance(names, Iterable) and not isinstance(names, str)
    listed = list(names) if is_collection else []
    if not is_collection or not all(isinstance(name, str) for name in listed):
        raise invalid_type(f"{caller}: got the custom list {names!r}, expected a list of op names")
    return frozenset(listed)


def make_policy(
    caller: str, dtype: DTypeLike, level: str, white: OpNames, black: OpNames, promote: bool = True
) -> Policy:
    """The one Policy object for these settings."""
    lists = _names(caller, white), _names(caller, black)
    return _policy(caller, half_dtype(caller, dtype), level, *lists, bool(promote))


@functools.lru_cache(maxsize=256)
def _policy(
    caller: str,
    dtype: DType,
    level: str,
    white: frozenset[str],
    black: frozenset[str],
    promote: bool,
) -> Policy:
    def meaning(name: str) -> object:
        return frozenset(ops_named([name])) or name

    blacks = set(map(meaning, black))
    if both := sorted(name for name in white if meaning(name) in blacks):
        raise invalid_argument(
            f"{caller}: custom_white_list overlaps custom_black_list in {both}, "
            "expected each op in one list at most"
        )
    return Policy(dtype, level, names_of, white, black, promote)


CACHES.append(_policy.cache_clear)


def names_on(wanted: str | None, policy: Policy) -> set[str]:
    """Every name, new or legacy, on a policy's "white" list, its "black" list or neither."""
    entries = list(TABLE.values())
    # A name that several ops go by belongs to the one that has it as its own, else to the first.
    lists = {name: policy.list_of(op) for op in reversed(entries) for name in names_of(op)}
    lists |= {op.name: policy.list_of(op) for op in entries}
    lists |= dict.fromkeys(policy.white, "white") | dict.fromkeys(policy.black, "black")
    return {name for name, listed in lists.items() if listed == wanted}


def _default_lists(wanted: str) -> dict[str, dict[str, set[str]]]:
    return {
        label: {level: names_on(wanted, Policy(dtype, level, names_of)) for level in LEVELS}
        for label, dtype in _HALVES.items()
    }


def white_list() -> dict[str, dict[str, set[str]]]:
    """The ops that run in half precision, by dtype and then level. Changing it changes nothing."""
    return _default_lists("white")


def black_list() -> dict[str, dict[str, set[str]]]:
    """The ops that run in float32, by dtype and then level. Changing it changes nothing."""
    return _default_lists("black")
