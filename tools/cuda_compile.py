"""Compiles with NVRTC, for an H100, every kernel that the op samples and the benchmark generate.

No GPU is needed. The kernels are collected while the op suite runs on the CuPy double, which also
executes them through its host shim.
"""

import argparse
import ctypes
import multiprocessing
import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Those of devices/cuda/kernels.py, and the one that CuPy adds.
OPTIONS = ["--std=c++17", "--fmad=false", "-ftz=true", "-arch=sm_90"]
MODELS = """
import side_paddle, workloads
for dtype in "float16", "bfloat16", "float32", "float64":
    dtype = getattr(side_paddle.paddle, dtype).numpy
    for model in workloads.TRAINING.values():
        for mode in side_paddle.eager, side_paddle.static:
            side_paddle.paddle.disable_static()
            mode(model._replace(device="gpu", dtype=dtype.name))()
"""


@cache
def nvrtc(toolkit: Path) -> ctypes.CDLL:
    ctypes.CDLL(str(next(toolkit.glob("lib/libnvrtc-builtins.so.*"))))
    return ctypes.CDLL(str(next(toolkit.glob("lib/libnvrtc.so.*"))))


def complaint(toolkit: Path, source: Path) -> str:
    """NVRTC's log if it refuses a kernel, and otherwise nothing."""
    library, program = nvrtc(toolkit), ctypes.c_void_p()
    library.nvrtcCreateProgram(
        ctypes.byref(program), source.read_bytes(), b"kernel.cu", 0, None, None
    )
    options = [option.encode() for option in (*OPTIONS, f"-I{toolkit / 'include'}")]
    status = library.nvrtcCompileProgram(
        program, len(options), (ctypes.c_char_p * len(options))(*options)
    )
    size = ctypes.c_size_t()
    library.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    library.nvrtcGetProgramLog(program, log)
    library.nvrtcDestroyProgram(ctypes.byref(program))
    return f"{source.read_text()}\nNVRTC status {status}: {log.value.decode()}" if status else ""


def collect(folder: str, suite: list[str]) -> None:
    paths = os.pathsep.join(str(ROOT / path) for path in ("tests/doubles", "tools/bench"))
    environment = os.environ | {"PYTHONPATH": paths, "CUPY_DOUBLE_SOURCES": folder}
    command = [sys.executable, str(ROOT / "tools/op_suite.py"), "gpu", *suite]
    subprocess.run(command, env=environment, check=True)
    skipping = environment | {"CUPY_DOUBLE_SKIP_KERNELS": "1"}  # too large to execute
    subprocess.run([sys.executable, "-c", MODELS], env=skipping, check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to op_suite.py.")
    parser.add_argument("toolkit", type=Path, help="the folder with NVRTC's lib/ and include/")
    options, suite = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        collect(folder, suite)
        sources = sorted(Path(folder).glob("*.cu"))
        with multiprocessing.Pool() as pool:
            refused = list(filter(None, pool.map(partial(complaint, options.toolkit), sources)))
    print(*refused[:3], sep="\n")
    print(f"NVRTC: {len(sources) - len(refused)} passed, {len(refused)} failed")
    return bool(refused) or not sources


if __name__ == "__main__":
    sys.exit(main())
