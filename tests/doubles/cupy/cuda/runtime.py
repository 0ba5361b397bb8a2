"""Two devices that look like H100s."""

import os
import threading

CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_16BF = 0, 1, 2, 14
streamCaptureModeGlobal, streamCaptureModeThreadLocal, streamCaptureModeRelaxed = range(3)

_MEMORY = 8 << 30
_ERRORS = {
    35: "cudaErrorInsufficientDriver: CUDA driver version is insufficient for CUDA runtime version",
    101: "cudaErrorInvalidDevice: invalid device ordinal",
    400: "cudaErrorInvalidResourceHandle: invalid resource handle",
    401: "cudaErrorIllegalState: the operation cannot be performed in the present state",
    900: "cudaErrorStreamCaptureUnsupported: operation not permitted when stream is capturing",
    901: "cudaErrorStreamCaptureInvalidated: operation failed due to a previous error in capture",
    905: "cudaErrorStreamCaptureIsolation: dependency created on uncaptured work",
    906: "cudaErrorStreamCaptureImplicit: the legacy stream would depend on a capturing stream",
}
_thread = threading.local()


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(_ERRORS[status])
        self.status = status

    def __reduce__(self):
        return type(self), (self.status,)


def getDeviceCount():
    if os.environ.get("CUPY_DOUBLE_NO_DRIVER") == "1":
        raise CUDARuntimeError(35)
    return 2


def _checked(device):
    if not 0 <= device < getDeviceCount():
        raise CUDARuntimeError(101)
    return device


def getDevice():
    return getattr(_thread, "device", 0)


def setDevice(device):
    _thread.device = _checked(device)


def getDeviceProperties(device):
    _checked(device)
    return {
        "name": b"CuPy test double",
        "major": 9,
        "minor": 0,
        "totalGlobalMem": _MEMORY,
        "multiProcessorCount": 132,
        "maxThreadsPerBlock": 1024,
        "maxThreadsPerMultiProcessor": 2048,
        "sharedMemPerBlock": 48 << 10,
        "l2CacheSize": 50 << 20,
        "warpSize": 32,
    }


def runtimeGetVersion():
    return 13000


def driverGetVersion():
    return 13000
