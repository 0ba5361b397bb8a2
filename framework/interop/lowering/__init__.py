"""What the exports to ONNX and to PaddlePaddle share.

`exporter` walks a graph, and takes apart each op that a format has no translation for. `sizes`
turns formulas of sizes into ops. The other modules write some ops in simpler ones.
"""

from . import arrays, elementwise, windows  # noqa: F401 (each adds compositions)
