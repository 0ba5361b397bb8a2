"""What the public namespaces can say about rewriting."""

import logging
from contextvars import ContextVar
from types import CodeType

#: The code of functions, and the names of modules and packages, that run as they are written.
LEFT_ALONE: set[CodeType | str] = set()
#: The containers from which a run may pick a callable by its position.
SEQUENCES: list[type] = [list, tuple]
#: Whether the recording is for a file, which holds no Python.
EXPORTING = ContextVar("exporting", default=False)
#: Gets each function's source as it has been rewritten.
CODE_LOG = logging.getLogger("paddle.jit.code")
CODE_LOG.propagate = False
CODE_LOG.setLevel(logging.WARNING)
