"""Helpers for Fleet programs."""
