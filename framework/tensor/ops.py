"""Paddle's home for the simplest functions of one tensor."""

from .unary import *  # noqa: F403
