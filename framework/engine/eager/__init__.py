"""Eager mode: tensors that hold arrays, the dispatcher, and the tape."""
