"""Small helpers."""

from . import unique_name
