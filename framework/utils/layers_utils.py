"""Nests: lists, tuples and dicts of leaves, to any depth. A dict is walked in order of its keys."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from paddle.devices.errors import invalid_argument, invalid_type


def is_sequence(seq: Any) -> bool:
    """Whether this is a nest, and not a leaf. Text is a leaf."""
    return isinstance(seq, dict | Sequence) and not isinstance(seq, str | bytes)


def _children(nest: Any) -> Sequence[Any]:
    return [nest[key] for key in sorted(nest)] if isinstance(nest, dict) else nest


def flatten(nest: Any) -> list[Any]:
    """The leaves, in a list."""
    return [x for child in _children(nest) for x in flatten(child)] if is_sequence(nest) else [nest]


def _refilled(nest: Any, leaves: Iterator[Any]) -> Any:
    if not is_sequence(nest):
        return next(leaves)
    children = [_refilled(child, leaves) for child in _children(nest)]
    if not isinstance(nest, dict):
        return getattr(nest, "_make", type(nest))(children)
    result = nest.copy()
    result.update(zip(sorted(nest), children, strict=True))
    return result


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    """A nest like `structure` with these leaves: the inverse of `flatten`."""
    if not is_sequence(flat_sequence):
        raise invalid_type(
            f"pack_sequence_as: got a {type(flat_sequence).__name__}, expected a list"
        )
    if len(flat_sequence) != (count := len(flatten(structure))):
        raise invalid_argument(
            f"pack_sequence_as: got {len(flat_sequence)} leaves, expected {count}"
        )
    return _refilled(structure, iter(flat_sequence))


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    """Raise unless two nests differ only in their leaves, and in types if those are not checked."""
    first, second = (
        (set(x) if isinstance(x, dict) else len(x)) if is_sequence(x) else "a leaf"
        for x in (nest1, nest2)
    )
    if first != second:
        raise invalid_argument(f"got nests that differ in length or keys: {first} and {second}")
    if is_sequence(nest1):
        if check_types and type(nest1) is not type(nest2):
            raise invalid_type(f"got nests of types {type(nest1)} and {type(nest2)}, expected one")
        for pair in zip(_children(nest1), _children(nest2), strict=True):
            assert_same_structure(*pair, check_types=check_types)


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    """A nest like the first, of what `func` gives for the matching leaves of all the nests."""
    results = [func(*leaves) for leaves in zip(*map(flatten, structure), strict=True)]
    return pack_sequence_as(structure[0], results)
