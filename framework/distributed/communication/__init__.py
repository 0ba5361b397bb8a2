"""Collectives on tensors."""
