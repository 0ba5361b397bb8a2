"""Writes a graph in PaddlePaddle's own ops, as its runtimes read them.

`builder` makes each op from its schema, and `program` the whole. The other modules have the
translations of our ops.
"""

# Each adds translations.
from . import algebra, arrays, control, elementwise, layers, selection  # noqa: F401
