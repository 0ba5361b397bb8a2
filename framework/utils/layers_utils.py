"""Nests: lists, tuples and dicts of leaves, to any depth. A dict is walked in order of its keys."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import pytree


def is_sequence(seq: Any) -> bool:
    """Whether this is a nest, and not a leaf. Text is a leaf."""
    return isinstance(seq, dict | Sequence) and not isinstance(seq, str | bytes)


def _children(tree: Any) -> Mapping[Any, Any] | None:
    """Split as Paddle does, for which any sequence is a container and a dataclass is a leaf."""
    if isinstance(tree, dict):
        return pytree.sorted_children(tree)
    return dict(enumerate(tree)) if is_sequence(tree) else None


def flatten(nest: Any) -> list[Any]:
    """The leaves, in a list."""
    return list(pytree.leaves(nest, split=_children))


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
    remaining = iter(flat_sequence)
    return pytree.mapped(lambda _: next(remaining), structure, split=_children)


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    """Raise unless two nests differ only in their leaves, and in types if those are not checked."""
    first, second = (
        (set(x) if isinstance(x, dict) else len(x)) if is_sequence(x) else "a leaf"
        for x in (nest1, nest2)
    )
    if first != second:
        raise invalid_argument(f"got nests that differ in length or keys: {first} and {second}")
    if (parts := _children(nest1)) is not None:
        if check_types and type(nest1) is not type(nest2):
            raise invalid_type(f"got nests of types {type(nest1)} and {type(nest2)}, expected one")
        for key, part in parts.items():
            assert_same_structure(part, nest2[key], check_types)


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    """A nest like the first, of what `func` gives for the matching leaves of all the nests."""
    results = [func(*leaves) for leaves in zip(*map(flatten, structure), strict=True)]
    return pack_sequence_as(structure[0], results)
