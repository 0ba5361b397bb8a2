"""Transforms of pure functions, with the signatures of `torch.func`. They nest in any order."""

from .batching import vmap
from .derivatives import grad, grad_and_value, hessian, jacfwd, jacrev, jvp, vjp
from .layers import functional_call, stack_module_state
from .loops import checkpoint, scan

__all__ = [
    "checkpoint", "functional_call", "grad", "grad_and_value", "hessian", "jacfwd", "jacrev", "jvp",
    "scan", "stack_module_state", "vjp", "vmap",
]  # fmt: skip
