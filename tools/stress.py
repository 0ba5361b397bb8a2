"""Long runs, kills, damaged files and long programs. It prints a table, and needs Linux."""

import argparse
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from trials import files, growth, large, training

TOOLS = Path(__file__).resolve().parent
KERNEL_TESTS = (
    *("devices/test_maths.py", "devices/test_products.py", "engine/test_compiler_property.py"),
    *("ops/test_windows.py", "nn/test_conv_and_pooling.py", "tensor/test_subscripts.py"),
    *("nn/test_recurrent.py", "devices/test_slots.py", "devices/test_attention_template.py"),
    "jit/test_changing_sizes.py",
)
Rows = Iterator[tuple[str, str]]


def apart(trial: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a new process, whose caches are empty and whose crash is an exception."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(trial, *arguments).result()


def in_folder(trial: Callable[..., Any], kind: str, count: int) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        return apart(trial, kind, Path(folder), count)


def _memory(label: str, shapes: list[tuple[int, int]], *ways: str) -> Rows:
    for way in ways:
        sizes = " ".join(f"{x:.1f}" for x in apart(training.memory_over, way, shapes))
        yield f"{len(shapes)} {label}, {way}", f"MiB after each fifth: {sizes}"


def _distinct(count: int) -> list[tuple[int, int]]:
    every = [(rows, length) for rows in range(1, 51) for length in range(1, count // 50 + 1)]
    return random.Random(0).sample(every, count)


def steps() -> Rows:
    return _memory("steps", [(16, 16)] * 10_000, *training.WAYS)


def shapes() -> Rows:
    return _memory("shapes", _distinct(5000), *training.WAYS)


def interrupts() -> Rows:
    for way in training.WAYS:
        lost, stuck = apart(training.interrupted, way, 1000)
        yield f"1000 Ctrl-Cs, {way}", f"{lost} swallowed, {stuck} left a setting changed"


def neighbours() -> Rows:
    cores = len(os.sched_getaffinity(0))
    for way in training.WAYS:
        slower, pooled = apart(training.beside_neighbours, way, cores)
        yield f"busy neighbours, {way}", f"{slower:.1f}x the time; {pooled:.1f}x one thread's"


def fences() -> Rows:
    for target in "", "x86-64-v3", "x86-64-v2":
        command = [sys.executable, "-m", "pytest", "-p", "trials.fences", *KERNEL_TESTS]
        variables = os.environ | {"PYTHONPATH": str(TOOLS), "TWINBLADE_CPU": target}
        done = subprocess.run(
            command, cwd=TOOLS.parent / "tests", env=variables, capture_output=True, text=True
        )
        ending = done.stdout.splitlines()[-1] if done.returncode >= 0 else "crashed"
        yield f"fenced kernel tests, {target or 'this CPU'}", ending


def elements() -> Rows:
    wrong = apart(large.wrong_results, *large.CHECKS)
    yield f"{len(large.CHECKS)} ops on {large.SIZE} elements", f"{len(wrong)} wrong {wrong or ''}"


def saves() -> Rows:
    for how in files.SAVERS:
        yield f"200 kills, {how}", f"none lost, {in_folder(files.killed_saves, how, 200)} mixed"
        yield f"50 full disks, {how}", f"{in_folder(files.full_disks, how, 50)} changed a file"


def damage() -> Rows:
    for kind in *files.DAMAGED, "control_flow", "writes", "pools":
        loaded, slowest = in_folder(files.damaged_loads, kind, 2000)
        yield (
            f"2000 damaged, {kind}",
            f"{loaded} load, the rest are refused; {slowest:.2f} s at most",
        )


def lengths() -> Rows:
    for program in growth.PROGRAMS:
        ratios = apart(growth.growth, program, 100, growth.cpu_seconds)
        yield f"100 to 1000 steps, {program}", ", ".join(f"{k} {x:.0f}x" for k, x in ratios.items())


PARTS = steps, shapes, interrupts, neighbours, fences, elements, saves, damage, lengths


def main() -> None:
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    chosen = parser.parse_args().only
    print("| Trial | Result |\n| --- | --- |")
    for name in chosen:
        for trial, result in parts[name]():
            print(f"| {trial} | {result} |", flush=True)


if __name__ == "__main__":
    main()
