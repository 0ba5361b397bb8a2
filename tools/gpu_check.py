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
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REQUIRED = ["numpy", "scipy", "ml_dtypes", "llvmlite", "threadpoolctl", "cloudpickle", "cupy"]
OPTIONAL = ["torch", "triton"]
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
        paths = [folder, *[ROOT / "tests/doubles"] * options.rehearse, os.environ.get("PYTHONPATH")]
        self.environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, filter(None, paths)))
        }

    def python(self, seconds: float, *arguments: object) -> str:
        """The last line that a command prints. All of it goes to the log as well."""
        with tempfile.TemporaryFile("w+") as output:
            process = subprocess.Popen(
                [sys.executable, *map(str, arguments)],
                cwd=self.folder,
                env=self.environment,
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
        print(text[-4000:], flush=True)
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
        last = self.python(90, "-m", "unittest", "discover", "-s", ROOT / "tests/cuda/on_gpu")
        yield "transfers, streams, graphs and errors", "ok", last

    def op_suite(self) -> Iterator[Row]:
        chosen = ["--dtypes", "float32", "bfloat16", "float64", "int64", "--seconds", 140]
        if self.options.rehearse:  # `make cuda-compile` runs all of it on the double
            chosen = ["--dtypes", "float32", "--ops", "tanh", "sum", "matmul"]
        yield (
            "op suite, against the CPU",
            "ok",
            self.python(150, ROOT / "tools/op_suite.py", "gpu", *chosen),
        )

    def conformance(self) -> Iterator[Row]:
        if folder := self.options.conformance:
            yield "conformance", "ok", self.python(50, folder.resolve() / "run.py")
        else:
            yield "conformance", "skipped", "no --conformance folder"

    def bandwidth(self) -> Iterator[Row]:
        rows = 2 if self.options.rehearse else 1 << 16
        for name, share in json.loads(
            self.python(20, ROOT / "tools/bench/bandwidth.py", rows)
        ).items():
            yield self.against(f"{name}: share of copy bandwidth", share, 0.8)

    def training(self) -> Iterator[Row]:
        sides = ["Twinblade static", "Twinblade eager"]
        sides += ["PyTorch eager"] * ("torch" not in self.missing)
        sides += ["torch.compile"] * {"torch", "triton"}.isdisjoint(self.missing)
        models = ["--model", "gating", 4, 8] if self.options.rehearse else ["training"]
        self.python(
            *(125, ROOT / "tools/bench/run.py", "--peers", sys.executable, "--device", "gpu"),
            *("--rounds", 3, "--json", "steps.json", "--sides", *sides, "--parts", *models),
        )
        steps = json.loads((self.folder / "steps.json").read_text())
        steps = next(iter(steps.values()))["ms"]
        for title, times in steps.items():
            yield (
                f"{title}: ms a step",
                "ok",
                ", ".join(f"{side} {times[side]:.3g}" for side in sides),
            )
        for peer, target in ("PyTorch eager", 2), ("torch.compile", 1):
            if peer in sides:
                ratio = statistics.geometric_mean(t[peer] / t[sides[0]] for t in steps.values())
                yield self.against(f"static mode over {peer}, geometric mean", ratio, target)

    def against(self, name: str, figure: float, target: float) -> Row:
        if self.options.rehearse:
            return name, "skipped", "the double's timings mean nothing"
        return name, "ok" if figure >= target else "MISSED", f"{figure:.2f}, target {target}"


def attempt(step: Callable[[], Iterator[Row]]) -> Iterator[Row]:
    print(f"\n=== {step.__name__}", flush=True)
    try:
        yield from step()
    except Exception as error:
        yield step.__name__, "FAILED", str(error)[:200]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = partial(parser.add_argument, type=Path, metavar="FOLDER")
    add("--conformance", help="a folder of Paddle-style test files, with their run.py")
    add("--wheels", help="a folder of wheels that the machine lacks")
    parser.add_argument("--rehearse", action="store_true", help="briefly, on the CuPy test double")
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(Path(folder), parser.parse_args())
        steps = [checker.install, checker.device, checker.behaviour, checker.op_suite]
        steps += [checker.conformance, checker.bandwidth, checker.training]
        rows = [row for step in steps for row in attempt(step)]
    print("\n| Check | Result | Details |\n| --- | --- | --- |")
    for row in rows:
        print(f"| {' | '.join(row)} |")
    return any(outcome == "FAILED" for _, outcome, _ in rows)


if __name__ == "__main__":
    sys.exit(main())
