"""The names under which programs find the parts of hybrid parallelism."""

from . import parallel_layers as parallel_layers
from .parallel_layers.random import *
