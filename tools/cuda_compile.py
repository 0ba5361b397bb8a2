"""Compiles with NVRTC, for an H100, every kernel that the op samples and the benchmark generate.

No GPU is needed: the kernels are collected by planning, in each float dtype, for the CuPy double.
"""

import argparse
import ctypes
import itertools
import multiprocessing
import os
import re
import sys
import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
# Those of devices/cuda/kernels.py, and the one that CuPy adds.
OPTIONS = ["--std=c++17", "--fmad=false", "-ftz=true", "-arch=sm_90"]
FLOATS = "float16", "bfloat16", "float32", "float64"
BATCH = 64  # kernels in one program, which then parses the headers once


@cache
def nvrtc(toolkit: Path) -> ctypes.CDLL:
    ctypes.CDLL(str(next(toolkit.glob("lib/libnvrtc-builtins.so.*"))))
    return ctypes.CDLL(str(next(toolkit.glob("lib/libnvrtc.so.*"))))


def complaint(toolkit: Path, source: str) -> str:
    """NVRTC's log if it refuses a program, and otherwise nothing."""
    library, program = nvrtc(toolkit), ctypes.c_void_p()
    library.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None)
    options = [option.encode() for option in (*OPTIONS, f"-I{toolkit / 'include'}")]
    status = library.nvrtcCompileProgram(
        program, len(options), (ctypes.c_char_p * len(options))(*options)
    )
    size = ctypes.c_size_t()
    library.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    library.nvrtcGetProgramLog(program, log)
    library.nvrtcDestroyProgram(ctypes.byref(program))
    return f"{source}\nNVRTC status {status}: {log.value.decode()}" if status else ""


def refused(toolkit: Path, sources: list[str]) -> list[str]:
    """The kernels must have the same headers, so that none gets one that it lacks."""
    parts = headers(sources[0])
    for n, source in enumerate(sources):
        body = re.sub(r"(?m)^#include.*", "", source)
        parts += [f"namespace n{n} {{", body.replace('extern "C" ', ""), "}"]
    together = complaint(toolkit, "\n".join(parts))
    alone = [complaint(toolkit, source) for source in sources] if together else []
    return list(filter(None, alone)) or [together][: bool(together)]


def headers(source: str) -> list[str]:
    return re.findall(r"(?m)^#include.*", source)


def plan_samples(name: str) -> None:
    """Plan an op's samples, forward and backward. Nothing runs."""
    from paddle import CUDAPlace, ops
    from paddle.devices.dtypes import FLOAT
    from paddle.engine.compiler.function import Function
    from paddle.engine.compiler.simplify import simplify
    from paddle.engine.graph.blocks import wants_gradient
    from paddle.engine.graph.recorder import Tracer
    from paddle.engine.tensor.pytree import as_tuple
    from paddle.engine.transforms.vjp import pullback

    op, device = ops.TABLE[name], CUDAPlace(0).device
    accepted = op.tested_dtypes or op.dtypes or FLOAT
    for dtype in [x for x in accepted if x in FLOAT] or accepted[:1]:
        for sample in op.samples:

            def call(*tensors: Any, sample: Any = sample) -> Any:
                rest = iter(tensors)
                given = (next(rest) if isinstance(x, ops.Input) else x for x in sample.operands)
                return op(*given, **sample.attrs)

            tracer, inputs = Tracer(), [x for x in sample.operands if isinstance(x, ops.Input)]
            values, results = tracer.run(
                call, [ops.Spec(x.shape, x.dtype or dtype) for x in inputs]
            )
            graphs = [tracer.graph(values, as_tuple(results))]
            if any(node.call.is_dynamic for node in tracer.nodes):
                continue  # its kernel is CuPy's own
            last = tracer.nodes[-1]
            if last.tracked and (last.call.op.gradient or last.call.op.composition):
                needed = tuple(bool(x and wants_gradient(x)) for x in last.inputs)
                given = tuple(x.spec.dtype.is_inexact for x in last.outputs)
                graphs.append(pullback(last.call, needed, given).graph)
            for graph in graphs:
                if not any(node.call.is_dynamic for node in graph.nodes):
                    simple = simplify(graph, device, [var.spec for var in graph.inputs])
                    device.run(Function(simple, device, True).plan_for, ())


def run_model(title: str, dtype: str) -> None:
    """The double skips generated kernels here, so the step's results mean nothing."""
    import side_paddle
    from workloads import TRAINING

    name = getattr(side_paddle.paddle, dtype).numpy.name
    for mode in side_paddle.eager, side_paddle.static:
        mode(TRAINING[title]._replace(device="gpu", dtype=name))()


def collect(folder: str, names: list[str] | None) -> None:
    sys.path[:0] = [str(ROOT / "tests/doubles"), str(ROOT / "tools/bench")]
    os.environ |= {"CUPY_DOUBLE_SOURCES": folder, "CUPY_DOUBLE_SKIP_KERNELS": "1"}
    from workloads import TRAINING

    from paddle import ops

    with multiprocessing.get_context("spawn").Pool() as pool:
        pool.map(plan_samples, names or list(ops.TABLE))
        pool.starmap(run_model, [] if names else [(m, t) for m in TRAINING for t in FLOATS], 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("toolkit", type=Path, help="the folder with NVRTC's lib/ and include/")
    parser.add_argument("--ops", nargs="+", metavar="OP", help="only these, and no models")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        collect(folder, options.ops)
        sources = sorted((path.read_text() for path in Path(folder).glob("*.cu")), key=headers)
    groups = [list(group) for _, group in itertools.groupby(sources, headers)]
    batches = [group[n : n + BATCH] for group in groups for n in range(0, len(group), BATCH)]
    with multiprocessing.Pool() as pool:
        failed = [
            x for each in pool.map(partial(refused, options.toolkit), batches, 1) for x in each
        ]
    print(*failed[:3], sep="\n")
    print(f"NVRTC: {len(sources) - len(failed)} passed, {len(failed)} failed")
    return bool(failed) or not sources


if __name__ == "__main__":
    sys.exit(main())
