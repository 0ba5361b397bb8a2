"""A table of a network's layers."""

from typing import Any

from paddle.devices.errors import invalid_argument
from paddle.nn import Layer

from .probe import element_count, example_inputs, probe, table, tensors_in


def _shapes(tree: Any) -> Any:
    shapes = [list(x.shape) for x in tensors_in(tree)]
    return shapes[0] if len(shapes) == 1 else shapes


def _megabytes(tree: Any) -> float:
    return sum(element_count(x) * x.dtype.itemsize for x in tensors_in(tree)) / 2**20


def summary(
    net: Layer, input_size: Any = None, dtypes: Any = None, input: Any = None
) -> dict[str, int]:
    """Print each layer's shapes and parameters, for inputs of `input_size` or for `input`."""
    if input_size is None and input is None:
        raise invalid_argument("summary: expected an input_size or an input")
    rows: list[list[Any]] = []
    sizes = {"Input": 0.0, "Output": 0.0, "Params": _megabytes(net.parameters())}

    def run() -> None:
        given = example_inputs(input_size, dtypes) if input is None else input
        sizes["Input"] = _megabytes(given)
        net(*(given if input is None else [given]))

    def visit(layer: Layer, inputs: Any, output: Any) -> None:
        own = layer.parameters(include_sublayers=False)
        if own or not layer.sublayers():
            name = f"{type(layer).__name__}-{len(rows) + 1}"
            rows.append([name, _shapes(inputs), _shapes(output), element_count(own)])
            sizes["Output"] += _megabytes(output)

    probe(net, run, visit)
    total = element_count(net.parameters())
    trainable = element_count([p for p in net.parameters() if not p.stop_gradient])
    notes = [f"Total params: {total:,}", f"Trainable params: {trainable:,}"]
    notes.append(f"Non-trainable params: {total - trainable:,}")
    notes += [f"{name} size (MB): {size:.2f}" for name, size in sizes.items()]
    print(table(["Layer (type)", "Input Shape", "Output Shape", "Param #"], rows, notes))
    return {"total_params": total, "trainable_params": trainable}
