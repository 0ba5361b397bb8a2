"""Eager mode: tensors that hold arrays, the dispatcher, and the tape."""

from . import tensor as tensor  # It and the tape need each other, and it has to come first.
