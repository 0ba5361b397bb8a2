"""Ops that check values, raise errors or call back into Python."""
