"""Nests of lists, tuples, dicts and dataclasses, as users pass tensors around in them."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any


def as_list(items: Any) -> list[Any]:
    """One item, several, or None for none, as a list."""
    if isinstance(items, list | tuple | set):
        return list(items)
    return [] if items is None else [items]


def as_tuple(results: Any) -> tuple[Any, ...]:
    """Return one result, or several, as a tuple."""
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def children(nest: Any) -> Mapping[Any, Any] | None:
    """The items of a container by their keys, or None for anything else."""
    if isinstance(nest, list | tuple):
        return dict(enumerate(nest))
    if isinstance(nest, dict):
        return nest
    if dataclasses.is_dataclass(nest) and not isinstance(nest, type):
        return {field.name: getattr(nest, field.name) for field in dataclasses.fields(nest)}
    return None


def rebuilt(nest: Any, items: Sequence[Any]) -> Any:
    """A new container like this one, with other items."""
    if isinstance(nest, list | tuple):
        return getattr(nest, "_make", type(nest))(items)
    twin = copy.copy(nest)
    for key, item in zip(children(nest) or (), items, strict=True):
        if isinstance(nest, dict):
            twin[key] = item
        else:
            object.__setattr__(twin, key, item)
    return twin


def leaves(nest: Any) -> Iterator[Any]:
    if (parts := children(nest)) is None:
        yield nest
    for part in (parts or {}).values():
        yield from leaves(part)


def mapped(function: Callable[[Any], Any], nest: Any, kind: Any = object) -> Any:
    """A copy of a nest, with a function applied to each leaf of a kind."""
    if (parts := children(nest)) is None:
        return function(nest) if isinstance(nest, kind) else nest
    return rebuilt(nest, [mapped(function, part, kind) for part in parts.values()])
