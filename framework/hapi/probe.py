"""Running a network once, to see what its layers take and give."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import paddle
from paddle import static
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, pytree
from paddle.nn import Layer


def tensors_in(tree: Any) -> Iterator[Any]:
    """Yield the tensors of a pytree, in which any mapping counts as a container."""
    return pytree.leaves(
        tree, Operand, lambda x: x if isinstance(x, Mapping) else pytree.children(x)
    )


def element_count(tensors: Any) -> int:
    return sum(math.prod(x.shape) for x in tensors_in(tensors))


def _specs(size: Any) -> list[tuple[Sequence[Any], Any]]:
    if hasattr(size, "shape"):
        return [(size.shape, size.dtype)]
    if isinstance(size, int):
        return [([size], None)]
    if all(isinstance(item, int | None) for item in size):
        return [(size, None)]
    return [spec for item in size for spec in _specs(item)]


def example_inputs(input_size: Any, dtypes: Any = None) -> list[Any]:
    """Zeros for a shape, an InputSpec or a list of those. An unknown size becomes 1."""
    specs = _specs(input_size)
    kinds = dtypes if isinstance(dtypes, list | tuple) else [dtypes] * len(specs)
    if len(kinds) != len(specs):
        raise invalid_argument(f"got {len(kinds)} dtypes, expected one for each of {len(specs)}")
    return [
        paddle.zeros([1 if size in (None, -1) else size for size in shape], kind or own)
        for (shape, own), kind in zip(specs, kinds, strict=True)
    ]


def probe(net: Layer, run: Callable[[], Any], visit: Callable[[Layer, Any, Any], None]) -> None:
    """Call `run` in evaluation mode, and `visit(layer, inputs, output)` after each layer."""
    with contextlib.ExitStack() as undo:
        for layer in net.sublayers(include_self=True):
            undo.callback(setattr, layer, "training", layer.training)
            undo.callback(layer.register_forward_post_hook(visit).remove)
        if not paddle.in_dynamic_mode():
            undo.enter_context(static.program_guard(static.Program(), static.Program()))
        undo.enter_context(paddle.no_grad())
        net.eval()
        run()


def table(header: Sequence[str], rows: Sequence[Sequence[Any]], notes: Sequence[str]) -> str:
    cells = [[f"{x:,}" if isinstance(x, int) else str(x) for x in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    head, *body = ("   ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    rule = "-" * (sum(widths) + 3 * (len(widths) - 1))
    return "\n".join([rule, head, rule, *body, rule, *notes])
