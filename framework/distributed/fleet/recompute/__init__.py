"""Computing activations again in backward. The function `recompute` hides its module's name."""

from .recompute import recompute as recompute
from .recompute import recompute_sequential as recompute_sequential
