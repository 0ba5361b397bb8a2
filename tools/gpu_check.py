"""Proves the CUDA back end on a GPU in one run of under eight minutes, and ends with one table.

It needs no network, and installs the checkout into a temporary folder. The machine must have CuPy
and the required libraries, or `--wheels` must; the benchmarks need PyTorch too.
"""

import argparse
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REQUIRED = ["numpy", "scipy", "ml_dtypes", "llvmlite", "threadpoolctl", "cloudpickle", "cupy"]
OPTIONAL = ["torch", "triton", "cudnn"]
LIMIT = 465  # seconds for all the commands together
#: Of the benchmark's training models. The slowest for `torch.compile` come last.
MODELS = ["MLP", "gating", "ResNet", "Transformer", "LSTM"]
DESCRIBE = """
import cupy, paddle
print(paddle.device.cuda.get_device_name(), "with CuPy", cupy.__version__)
"""
MISSING = """
import importlib.util, sys
print(*(name for name in sys.argv[1:] if not importlib.util.find_spec(name)))
"""
Row = tuple[str, str, str]  # the check; ok, FAILED, MISSED (a target) or skipped; details


class Failed(Exception):
    pass


class Checker:
    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.folder, self.options = folder, options
        self.missing: list[str] = []
        self.deadline = time.monotonic() + LIMIT
        doubles = [ROOT / "tests/doubles", ROOT / "tests/doubles/optional"] * options.rehearse
        paths = [folder, *doubles, os.environ.get("PYTHONPATH")]
        self.environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, filter(None, paths)))
        }

    def python(self, seconds: float, *arguments: object, **variables: str) -> str:
        """The last line that a command prints. All of it goes to the log as well."""
        seconds = max(min(seconds, int(self.deadline - time.monotonic())), 0)
        with tempfile.TemporaryFile("w+") as output:
            process = subprocess.Popen(
                [sys.executable, *map(str, arguments)],
                cwd=self.folder,
                env=self.environment | variables,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            with suppress(subprocess.TimeoutExpired):
                process.wait(None if self.options.rehearse else seconds)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with any workers that it has left
            output.seek(0)
            text = output.read().strip()
        command = " ".join(map(str, arguments)).replace("\n", " ")[:150]
        print(f"\n=== {command}\n{text}", flush=True)
        last = text.rpartition("\n")[2]
        if process.returncode != 0:
            raise Failed(f"not done in {seconds} s" if process.returncode is None else last)
        return last

    def install(self) -> Iterator[Row]:
        """The package is pure Python, so installing it is copying its three folders."""
        for source, target in (
            ("framework", "paddle"),
            ("ops", "paddle/ops"),
            ("devices", "paddle/devices"),
        ):
            shutil.copytree(ROOT / source, self.folder / target)
        self.python(15, "-m", "compileall", "-q", "-j0", "paddle")
        if self.options.wheels:
            wheels = sorted(self.options.wheels.resolve().glob("*.whl"))
            self.python(
                30, "-m", "pip", "install", "-q", "--no-index", "--no-deps", "-t", ".", *wheels
            )
        self.missing = self.python(10, "-c", MISSING, *REQUIRED, *OPTIONAL).split()
        for kind, names, outcome in (
            ("required", REQUIRED, "FAILED"),
            ("optional", OPTIONAL, "skipped"),
        ):
            lacking = ", ".join(name for name in names if name in self.missing)
            yield (
                f"{kind} libraries",
                outcome if lacking else "ok",
                lacking and f"missing: {lacking}",
            )

    def device(self) -> Iterator[Row]:
        described = self.python(15, "-c", DESCRIBE)
        yield "device", "ok", "a test double, not a GPU" if self.options.rehearse else described

    def behaviour(self) -> Iterator[Row]:
        last = self.python(200, "-m", "unittest", "discover", "-s", ROOT / "tests/cuda/on_gpu")
        yield "transfers, streams, graphs and errors", "ok", last

    def cudnn(self, name: str, case: str, seconds: float) -> Iterator[Row]:
        if "cudnn" in self.missing:
            yield name, "skipped", "no cuDNN Frontend, so the compositions ran instead"
        else:
            tests = ROOT / "tests/cuda/with_cudnn"
            yield name, "ok", self.python(seconds, "-m", "unittest", "discover", tests, "-k", case)

    def cudnn_use(self) -> Iterator[Row]:
        return self.cudnn("cuDNN ran for convolution, its gradients and attention", "TestUse", 90)

    def cudnn_results(self) -> Iterator[Row]:
        return self.cudnn("cuDNN overrides, against the references", "TestResults", 200)

    def op_suite(self) -> Iterator[Row]:
        """Each op in one dtype: compiling the kernels takes most of the time."""
        chosen = ["--dtypes", "float32", "--seconds", 190]
        if self.options.rehearse:  # `make cuda-double` runs all of it on the double
            chosen += ["--ops", "tanh", "matmul", "conv"]
        last = self.python(200, ROOT / "tools/op_suite.py", "gpu", *chosen)
        yield "op suite in float32, against the CPU", "ok", last

    def other_dtypes(self) -> Iterator[Row]:
        """An op for each kind of kernel. In float64, gradients are checked too."""
        names = "tanh add sum max cumsum softmax layer_norm batched_matmul gather scatter attention"
        last = self.python(
            *(200, ROOT / "tools/op_suite.py", "gpu", "--dtypes", "bfloat16", "float64", "int64"),
            *("--seconds", 190, "--ops", *names.split()[: 1 if self.options.rehearse else None]),
        )
        yield "core ops in bfloat16, float64 and int64", "ok", last

    def conformance(self) -> Iterator[Row]:
        if folder := self.options.conformance:
            yield "conformance", "ok", self.python(200, folder.resolve() / "run.py")
        else:
            yield "conformance", "skipped", "no --conformance folder"

    def bandwidth(self) -> Iterator[Row]:
        rows = 2 if self.options.rehearse else 1 << 16
        for name, share in json.loads(
            self.python(20, ROOT / "tools/bench/bandwidth.py", rows)
        ).items():
            yield self.against(f"{name}: share of copy bandwidth", share, 0.8)

    def race(self, title: str, sides: list[str]) -> dict[str, float]:
        """Each side's milliseconds a step. A run for each model, so that one failure loses one."""
        models = ["--model", "gating", 4, 8] if self.options.rehearse else ["training"]
        self.python(
            *(90, ROOT / "tools/bench/run.py", "--peers", sys.executable, "--device", "gpu"),
            *("--rounds", 3, "--json", "steps.json", "--sides", *sides),
            *("--only", title, "--parts", *models),
            NVIDIA_TF32_OVERRIDE="0",  # which PyTorch's convolutions use by default
        )
        (part,) = json.loads((self.folder / "steps.json").read_text()).values()
        return part["ms"][title]

    def training(self) -> Iterator[Row]:
        sides = ["Twinblade static", "Twinblade eager"]
        sides += ["PyTorch eager"] * ("torch" not in self.missing)
        sides += ["torch.compile"] * {"torch", "triton"}.isdisjoint(self.missing)
        steps = []
        for title in ["gating 4 8"] if self.options.rehearse else MODELS:
            try:
                steps.append(self.race(title, sides))
            except Failed as error:
                yield f"{title}: ms a step", "FAILED", str(error)
            else:
                times = ", ".join(f"{side} {ms:.3g}" for side, ms in steps[-1].items())
                yield f"{title}: ms a step", "ok", times
        for peer, target in ("PyTorch eager", 2), ("torch.compile", 1):
            if ratios := [times[peer] / times[sides[0]] for times in steps if peer in times]:
                name = f"static mode over {peer}, geometric mean of {len(ratios)}"
                yield self.against(name, statistics.geometric_mean(ratios), target)

    def against(self, name: str, figure: float, target: float) -> Row:
        if self.options.rehearse:
            return name, "skipped", "the double's timings mean nothing"
        return name, "ok" if figure >= target else "MISSED", f"{figure:.2f}, target {target}"


def attempt(step: Callable[[], Iterator[Row]]) -> list[Row]:
    rows: list[Row] = []
    try:
        rows.extend(step())
    except Exception as error:
        rows.append((step.__name__, "FAILED", str(error)))
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = partial(parser.add_argument, type=Path, metavar="FOLDER")
    add("--conformance", help="a folder of Paddle-style test files, with their run.py")
    add("--wheels", help="a folder of wheels that the machine lacks")
    parser.add_argument("--rehearse", action="store_true", help="briefly, on the CuPy test double")
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(Path(folder), parser.parse_args())
        rows = attempt(checker.install) + attempt(checker.device)
        # The tests spend their time compiling on the host, so they run side by side. What is timed
        # has the GPU to itself.
        tests = [checker.behaviour, checker.cudnn_use, checker.cudnn_results]
        tests += [checker.op_suite, checker.other_dtypes, checker.conformance]
        with ThreadPoolExecutor(1 if checker.options.rehearse else len(tests)) as pool:
            rows += [row for found in pool.map(attempt, tests) for row in found]
        rows += attempt(checker.bandwidth) + attempt(checker.training)
    print("\n| Check | Result | Details |\n| --- | --- | --- |")
    for name, outcome, details in rows:
        print(f"| {name} | {outcome} | {details[:200]} |")
    return any(outcome == "FAILED" for _, outcome, _ in rows)


if __name__ == "__main__":
    sys.exit(main())
