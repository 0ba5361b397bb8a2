"""SciPy's special functions with CuPy's choice of loop for the half types."""

import numpy as _np
import scipy.special as _special
from cupy._namespace import forwarder as _forwarder


def _kernel(function):
    narrow = function.__name__ in ("erfinv", "erfcinv", "ndtri")
    loops = {"bfloat16": _np.float32, "float16": _np.float32 if narrow else _np.float64}

    def widen(x):
        return x.astype(loops.get(x.dtype.name, x.dtype)) if hasattr(x, "dtype") else x

    return lambda *args, **options: function(*map(widen, args), **options)


__getattr__ = _forwarder(globals(), _special, _kernel)
