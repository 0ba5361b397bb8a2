"""CuPy loads its compiler at the first call, and so imports without one."""

import os


def getVersion():
    if os.environ.get("CUPY_DOUBLE_NO_TOOLKIT") == "1":
        raise RuntimeError('Failure finding "libnvrtc.so.13"')
    return 13, 0
