"""Static mode: record a Program once, then run it compiled."""

from paddle.engine.compiler.scope import Scope
from paddle.engine.graph.program import Program
from paddle.engine.graph.value import Value as Variable

from .backward import append_backward, gradients
from .executor import Executor, global_scope, scope_guard
from .program import data, default_main_program, default_startup_program, program_guard
