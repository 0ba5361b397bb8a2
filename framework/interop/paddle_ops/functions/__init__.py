"""The functions that run Paddle's ops, where no public function takes the same arguments."""

from . import (
    attention,
    creation,
    detection,
    fused,
    gradients,
    indexing,
    layers,
    legacy,
    linalg,
    losses,
    maths,
    norms,
    quantization,
    random,
    reductions,
    resampling,
    sequences,
    updates,
)
from .table import FUNCTIONS, forced, public_function, run
