"""The layers of hybrid parallelism, and their random numbers."""

from .random import *
