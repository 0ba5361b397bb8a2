"""Seeded Python programs, which must do under `to_static` just what they do in eager mode."""
