"""The functions that run Paddle's ops, where no public function takes the same arguments."""

from . import creation, detection, indexing, layers, losses, maths, sequences, updates
from .table import FUNCTIONS, forced, public_function, run
