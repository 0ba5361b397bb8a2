"""Small helpers."""

from . import dlpack, unique_name
