"""Programs and their values, under the names of Paddle's PIR."""

from paddle.engine.graph.program import Program
from paddle.engine.graph.value import Value

__all__ = ["Program", "Value"]
