"""Collectives on tensors, and the modules in which Paddle's programs look for them."""
