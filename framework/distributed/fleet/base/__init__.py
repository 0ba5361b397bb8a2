"""How a Fleet job is laid out."""

from . import topology as topology
