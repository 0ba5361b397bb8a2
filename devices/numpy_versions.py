"""What differs between NumPy 1.26 and NumPy 2. Nothing here changes NumPy for the user's code."""

import contextvars
from collections.abc import Callable
from typing import Any

import numpy as np

IS_NUMPY_1 = np.__version__.startswith("1.")


class _QuietThread:
    """Stands for a Context in NumPy 1, which keeps its error settings for each thread instead."""

    def copy(self) -> "_QuietThread":
        return self

    def run(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        before = np.geterrobj()
        try:
            np.seterrobj([before[0], 0, None])
            return function(*arguments, **keywords)
        finally:
            np.seterrobj(before)


# `QUIET.copy().run(f, ...)` calls f without NumPy's floating-point warnings, at a twentieth of
# the cost of np.errstate. A Context cannot be entered twice, hence the copy.
QUIET: Any = _QuietThread() if IS_NUMPY_1 else contextvars.Context()
if not IS_NUMPY_1:
    QUIET.run(np.seterr, all="ignore")
