"""Pytrees: the nested lists, tuples, dicts and dataclasses in which users pass tensors around."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from paddle.devices.errors import invalid_argument

#: Gives a container's items by their keys, in the order to visit them, or None for a leaf.
Split = Callable[[Any], Mapping[Any, Any] | None]


def as_list(items: Any) -> list[Any]:
    """Return one item, several, or None for none, as a list."""
    if isinstance(items, list | tuple | set):
        return list(items)
    return [] if items is None else [items]


def as_tuple(results: Any) -> tuple[Any, ...]:
    """Return one result, or several, as a tuple."""
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def children(tree: Any) -> Mapping[Any, Any] | None:
    """Return the items of a container by their keys, or None for anything else."""
    if isinstance(tree, list | tuple):
        return dict(enumerate(tree))
    if isinstance(tree, dict):
        return tree
    if dataclasses.is_dataclass(tree) and not isinstance(tree, type):
        return {field.name: getattr(tree, field.name) for field in dataclasses.fields(tree)}
    return None


def sorted_children(tree: Any) -> Mapping[Any, Any] | None:
    """Return `children`, with a dict's in the order of their keys, and its strings last."""
    if not isinstance(tree, dict):
        return children(tree)
    return {key: tree[key] for key in sorted(tree, key=lambda key: (isinstance(key, str), key))}


def with_children(tree: Any, items: Mapping[Any, Any]) -> Any:
    """Return a new container like this one, with other items under the same keys."""
    is_dict = isinstance(tree, dict)
    if isinstance(tree, list | tuple) or not (is_dict or dataclasses.is_dataclass(tree)):
        return getattr(tree, "_make", type(tree))(list(items.values()))
    twin = copy.copy(tree)
    for key, item in items.items():
        if is_dict:
            twin[key] = item
        else:
            object.__setattr__(twin, key, item)
    return twin


def rebuilt(tree: Any, items: Sequence[Any]) -> Any:
    """Return a new container like this one, with other items in the order of its `children`."""
    return with_children(tree, dict(zip(children(tree) or (), items, strict=True)))


def leaves(tree: Any, kind: Any = object, split: Split = children) -> Iterator[Any]:
    """Yield the leaves of a kind."""
    if (parts := split(tree)) is not None:
        for part in parts.values():
            yield from leaves(part, kind, split)
    elif isinstance(tree, kind):
        yield tree


def mapped(
    function: Callable[[Any], Any], tree: Any, kind: Any = object, split: Split = children
) -> Any:
    """Return a copy of a tree, with a function applied to each leaf of a kind."""
    if (parts := split(tree)) is None:
        return function(tree) if isinstance(tree, kind) else tree
    return with_children(tree, {key: mapped(function, x, kind, split) for key, x in parts.items()})


def map_together(function: Callable[..., Any], *trees: Any) -> Any:
    """Call a function on the matching leaves of trees, and return a tree like the first."""
    parts: list[Any] = list(map(children, trees))
    if parts[0] is None:
        return function(*trees)
    if any(each is None or each.keys() != parts[0].keys() for each in parts):
        raise invalid_argument("got containers that are not all nested alike")
    items = {key: map_together(function, *(each[key] for each in parts)) for key in parts[0]}
    return with_children(trees[0], items)
