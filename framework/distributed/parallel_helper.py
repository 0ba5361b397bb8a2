"""The name under which programs ask whether to call `init_parallel_env`."""

from .collective import is_initialized

_is_parallel_ctx_initialized = is_initialized
