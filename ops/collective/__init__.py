"""Ops that several processes run together."""
