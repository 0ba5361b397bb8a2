"""The engine's front door. The public namespaces import these names, and nothing deeper.

Inside, each part imports only those before it: `tensor`, `graph`, `transforms`, `compiler`,
`runtime`, `eager`, `functional`, then `mode` and `variables`, which span both modes, and last
`capture`.
"""

from typing import TYPE_CHECKING, Any

from . import mode, variables
from .capture import control
from .capture.control.tensor_array import TensorArray
from .capture.eager_program import EagerProgram
from .compiler.freezing import Derived, Freezing
from .compiler.function import Function
from .compiler.simplify import simplify
from .eager import memory
from .eager.autograd import HookHandle, draw_history, leaf_of
from .eager.creating import from_numbers
from .eager.dispatcher import EAGER
from .eager.pending import settle
from .eager.saved import SAVE_HOOKS, Hook
from .eager.tensor import Parameter, Tensor, wrap
from .eager.transfer import transfer
from .functional.batching import Batch, Batched
from .functional.closures import closure, tensors_in, with_tensors
from .functional.linear import Linearized, linearize, transposed
from .functional.loops import scanned
from .graph import contents
from .graph.blocks import Block, wants_gradient
from .graph.nodes import Call, Graph, Node, Var, interpret, makers_of, prune
from .graph.program import Program
from .graph.recorder import Tracer, compose, replay, resolve, widened
from .graph.text import dot_label, one_line
from .graph.value import ParameterValue, Type, Value
from .mode import eagerly
from .runtime import scan
from .runtime.scope import SCOPE, Scope, Variable
from .runtime.stages import Stages
from .tensor import pytree, subscripts
from .tensor.hostdata import host_array, typed_array
from .tensor.modes import current_mode
from .tensor.names import NAME_GENERATOR, NameGenerator, unique_name
from .tensor.operand import Operand, Trainable, size_is, write_in_place
from .tensor.pytree import as_list, as_tuple
from .tensor.settings import GRAD_ENABLED, setting
from .tensor.shapes import Size
from .transforms.amp import Policy
from .transforms.vjp import differentiable

__all__ = [
    # Tensors
    "Operand", "Parameter", "ParameterValue", "Size", "Tensor", "TensorArray", "Trainable", "Type",
    "Value", "contents", "from_numbers", "host_array", "memory", "size_is", "subscripts",
    "transfer", "typed_array", "variables", "wrap", "write_in_place",
    # Modes and settings
    "EAGER", "NAME_GENERATOR", "NameGenerator", "Policy", "control", "current_mode", "eagerly",
    "mode", "setting", "settle", "unique_name", "watch",
    # Gradients
    "GRAD_ENABLED", "SAVE_HOOKS", "Hook", "HookHandle", "differentiable", "draw_history",
    "leaf_of",
    # Transforms of functions
    "Batch", "Batched", "Linearized", "closure", "linearize", "scanned", "tensors_in", "transposed",
    "with_tensors",
    # Graphs
    "Block", "Call", "EagerProgram", "Graph", "Node", "Program", "Tracer", "Var", "compose",
    "has_mixed_precision", "interpret", "makers_of", "prune", "recast", "replay", "resolve",
    "scan", "wants_gradient", "widened",
    # Running graphs
    "Derived", "Freezing",
    "SCOPE", "Function", "Inspector", "Scope", "Stages", "Variable", "run_program", "simplify",
    # Capturing eager code
    "JIT_LOG", "Cache", "FallbackWarning", "Frozen", "Raise", "Unrecordable", "Wrapper",
    "exporting", "journal", "rewriting",
    # Containers and text
    "as_list", "as_tuple", "dot_label", "one_line", "pytree",
]  # fmt: skip

if TYPE_CHECKING:
    from .capture import exporting, journal, rewriting
    from .capture.cache import JIT_LOG, Cache, FallbackWarning
    from .capture.kinds import Frozen, Wrapper
    from .capture.refusal import Raise, Unrecordable
    from .eager.watching import watch
    from .runtime.executor import Inspector, run_program
    from .transforms.recast import has_mixed_precision, recast
else:
    # These are imported on first use, which keeps `import paddle` quick.
    _LAZY = {
        "capture": ("exporting", "journal", "rewriting"),
        "capture.cache": ("JIT_LOG", "Cache", "FallbackWarning"),
        "capture.kinds": ("Frozen", "Wrapper"),
        "capture.refusal": ("Raise", "Unrecordable"),
        "eager.watching": ("watch",),
        "runtime.executor": ("Inspector", "run_program"),
        "transforms.recast": ("has_mixed_precision", "recast"),
    }
    _HOMES = {name: module for module, names in _LAZY.items() for name in names}

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.{_HOMES[name]}", fromlist=[name]), name)
