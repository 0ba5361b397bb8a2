"""Descriptions of a function's arguments, and the feeds that stand for them."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Program, pytree
from paddle.interop.traced import Traced, flattened
from paddle.ops import Spec
from paddle.static.input import InputSpec

from .loosening import Axes

#: A leaf of one of these kinds stands for a tensor. Any other is a fixed value.
TensorLike = InputSpec | Spec | Operand | np.ndarray


def declare(program: Program, free: Axes, name: str, spec: Any) -> Any:
    """Return an argument with a feed for each leaf that describes a tensor."""
    if (parts := pytree.sorted_children(spec)) is not None:
        names = {key: key if isinstance(key, str) else f"{name}_{key}" for key in parts}
        feeds = {key: declare(program, free, names[key], x) for key, x in parts.items()}
        return pytree.with_children(spec, feeds)
    if not isinstance(spec, TensorLike):
        return spec
    chosen = _name_of(spec)
    if chosen in program.feeds:
        raise invalid_argument(f"got two inputs named {chosen!r}, expected distinct names")
    name = chosen or name
    while name in program.feeds:
        name += "_"
    shape = [None if size == -1 or (name, n) in free else size for n, size in enumerate(spec.shape)]
    feed = program.add_feed(name, shape, spec.dtype)
    feed.stop_gradient = not feed.dtype.is_inexact
    return feed


def _name_of(spec: Any) -> Any:
    return spec.name if isinstance(spec, InputSpec) else None


def completed(given: Any, declared: Any) -> Any:
    """Return a description with what it leaves out taken from a fuller one.

    The items of a dict are matched by key. Those of a shorter list are matched by name if they all
    can be, and else by position.
    """
    some, whole = pytree.children(given), pytree.children(declared)
    if some is None or whole is None or isinstance(given, dict) != isinstance(declared, dict):
        return given
    is_shorter = len(some) < len(whole)
    if is_shorter and not isinstance(given, dict):
        places = {_name_of(x): n for n, x in whole.items() if _name_of(x)}
        named = {places.get(_name_of(x)): x for x in some.values()}
        some = named if None not in named and len(named) == len(some) else some
    if not some.keys() <= whole.keys():
        return given
    items = {key: completed(some[key], x) if key in some else x for key, x in whole.items()}
    return pytree.with_children(declared if is_shorter else given, items)


def feeds_for(given: Any, specs: Sequence[Any], traced: Traced) -> set[str]:
    """Return the names of the feeds that came from `given`, which is a part of `specs`."""
    known = set(map(id, flattened(given, TensorLike)))
    pairs = zip(traced.program.feeds, flattened(specs, TensorLike), strict=True)
    return {name for name, spec in pairs if id(spec) in known}


def drop_idle_feeds(traced: Traced, kept: Collection[str]) -> None:
    """Remove the feeds of which nothing reads the values or the sizes, except for some."""
    program = traced.program
    kept = {*kept, *traced.overwritten, *program.needed_feeds(traced.graph.outputs)}
    program.feeds = {name: x for name, x in program.feeds.items() if name in kept}
