"""Running Programs, under the older names."""

from paddle.static import Executor, global_scope, scope_guard

__all__ = ["Executor", "global_scope", "scope_guard"]
