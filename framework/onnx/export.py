"""`paddle.onnx.export`. The onnx library is imported when it is called."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Graph, variables
from paddle.jit.tracing import trace

#: The oldest operator set that has all that the translations use.
OPSET = 18


def export(
    layer: Any,
    path: str | os.PathLike[str],
    input_spec: Sequence[Any] | None = None,
    opset_version: int = 9,
    **configs: Any,
) -> None:
    """Write a layer or a function, in eval mode, to `path` + ".onnx". Sizes of None stay free.

    `opset_version` is raised to 18 if it is lower.
    """
    from paddle.interop.onnx.files import write_model
    from paddle.interop.onnx.translate import to_model

    name = os.fspath(path)
    if not os.path.basename(name):
        raise invalid_argument(f"export: got the path {name!r}, expected one with a file's name")
    if unknown := sorted(configs.keys() - {"enable_onnx_checker"}):
        raise invalid_type(f"export: got the options {unknown}, which are not supported")
    if opset_version < OPSET and opset_version != 9:
        warnings.warn(f"export: writing opset {OPSET}, not {opset_version}", stacklevel=2)
    traced = trace(layer, input_spec)
    if traced.updates or not traced.fetches:
        raise invalid_argument(
            f"export: the model returns {len(traced.fetches)} tensors and changes "
            f"{list(traced.updates)}; an ONNX model returns some, and keeps nothing between runs"
        )
    graph: Graph = traced.graph
    graph = graph._replace(outputs=graph.outputs[: len(traced.fetches)])  # inputs are read-only
    weights = {key: variables.read(x) for key, x in traced.tensors.items()}
    names = list(traced.program.feeds), list(traced.fetches)
    model, arrays = to_model(graph, *names, weights, max(opset_version, OPSET))
    write_model(model, arrays, name.removesuffix(".onnx") + ".onnx")
