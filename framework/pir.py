"""Programs and their values, under the names of Paddle's PIR."""

from paddle.engine import Node as Operation
from paddle.engine import Type, Value
from paddle.static import Program

Block = Program

__all__ = ["Block", "Operation", "Program", "Type", "Value"]
