"""Ops that make tensors, or move and pick elements without changing them."""
