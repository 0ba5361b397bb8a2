"""`vmap`."""

import functools
from collections.abc import Callable
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Batch, Batched, Operand, closure, pytree, tensors_in, with_tensors
from paddle.ops.core.sizes import is_known, may_equal
from paddle.tensor import moveaxis

_RANDOMNESS = ("error", "same", "different")


def _axes(dims: Any, tree: Any, name: str) -> list[int | None]:
    """Return the axis of each tensor in a tree. One axis, or None, serves a whole branch."""
    if dims is None or isinstance(dims, int):
        if dims is not None and name == "in_dims" and not tensors_in(tree):
            raise invalid_argument(
                f"vmap: got the axis {dims} for a {type(tree).__name__}, expected None"
            )
        return [dims] * len(tensors_in(tree))
    given, parts = pytree.children(dims), pytree.children(tree)
    if given is None or parts is None or given.keys() != parts.keys():
        raise invalid_argument(
            f"vmap: got {name} {dims!r}, expected axes that are nested as the tensors are"
        )
    return [axis for key, part in parts.items() for axis in _axes(given[key], part, name)]


def _common_size(tensors: list[Operand]) -> Any:
    sizes = [x.dims[0] for x in tensors]
    if not sizes or not all(may_equal(size, sizes[0]) for size in sizes):
        raise invalid_argument(
            f"vmap: got the sizes {sizes} to map over, expected one size for all"
        )
    return sizes[0]


def vmap(
    func: Callable[..., Any],
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """Return a function that applies `func` to each item along an axis, all at once.

    `in_dims` has that axis of each argument, or None for one that the items share, as they share
    all keyword arguments. `out_dims` has where it goes in the results. With `randomness`, items
    draw the "same" random numbers or "different" ones. `chunk_size` items are computed at a time.
    """
    if randomness not in _RANDOMNESS:
        raise invalid_argument(
            f"vmap: got the randomness {randomness!r}, expected one of {_RANDOMNESS}"
        )
    if chunk_size is not None and (chunk_size < 1 or randomness == "same"):
        raise invalid_argument(
            f"vmap: got chunk_size {chunk_size}, expected 1 or more, and no randomness 'same'"
        )

    @functools.wraps(func, updated=())
    def mapped(*args: Any, **kwargs: Any) -> Any:
        given, dims = (
            tensors_in(args),
            in_dims if pytree.children(in_dims) else [in_dims] * len(args),
        )
        axes = _axes(dims, args, "in_dims")
        moving = [
            moveaxis(x, n, 0) if n or not x.ndim else x
            for x, n in zip(given, axes, strict=True)
            if n is not None
        ]
        size = _common_size(moving)

        def on_item(*items: Operand) -> Any:
            rest = iter(items)
            tensors = [x if n is None else next(rest) for x, n in zip(given, axes, strict=True)]
            return func(*with_tensors(args, tensors), **kwargs)

        specs, stopped = (
            [x._spec.like(x.dims[1:]) for x in moving],
            [x.stop_gradient for x in moving],
        )
        recorded = closure("vmap", on_item, moving, specs, stopped)
        placed = _axes(out_dims, recorded.results, "out_dims")

        def run(parts: list[Operand]) -> list[Any]:
            batch = Batch(parts[0].dims[0], randomness)
            results = batch.run(recorded.graph, [*map(Batched, parts), *recorded.captured])
            if any(
                n is None and isinstance(x, Batched) for x, n in zip(results, placed, strict=True)
            ):
                raise invalid_argument(
                    "vmap: got None in out_dims for a result that differs between items"
                )
            return [
                x if n is None else batch.whole(x) for x, n in zip(results, placed, strict=True)
            ]

        if chunk_size and is_known(size) and size > chunk_size:
            chunks = [
                run([x[n : n + chunk_size] for x in moving]) for n in range(0, size, chunk_size)
            ]
            pairs = zip(zip(*chunks, strict=True), placed, strict=True)
            results: list[Any] = [xs[0] if n is None else ops.concat(*xs) for xs, n in pairs]
        else:
            results = run(moving)
        moved = (moveaxis(x, 0, n) if n else x for x, n in zip(results, placed, strict=True))
        return recorded.packed(list(map(ops.copy, moved)))

    return mapped
