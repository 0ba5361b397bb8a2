"""Layers as functions, and control flow."""

from .control_flow import *
