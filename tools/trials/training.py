"""Long runs of one small model, in each way that it can run."""

import contextlib
import gc
import random
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextvars import copy_context
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import paddle
from paddle import nn, static
from paddle.devices.cpu import pool
from paddle.ops.core.interpreter import CURRENT

WAYS = "eager", "Program", "to_static"
#: Trains on a batch of so many sequences, of such a length, and gives the loss.
Step = Callable[[int, int], float]


@contextlib.contextmanager
def trainer(way: str, width: int = 32) -> Iterator[Step]:
    paddle.seed(0)
    guard = static.program_guard(main := static.Program(), startup := static.Program())
    with guard if way == "Program" else contextlib.nullcontext():
        layers = nn.Embedding(50, width), nn.Linear(width, width), nn.GELU(), nn.Dropout(0.1)
        net = nn.Sequential(*layers, nn.LayerNorm(width), nn.Linear(width, 50))
        schedule = paddle.optimizer.lr.ExponentialDecay(1e-2, 0.9999)
        clip = nn.ClipGradByGlobalNorm(1.0)
        optimizer = paddle.optimizer.AdamW(schedule, parameters=net.parameters(), grad_clip=clip)

        def loss_of(tokens: Any) -> Any:
            return nn.functional.cross_entropy(net(tokens), tokens)

        if way == "Program":
            optimizer.minimize(loss := loss_of(static.data("tokens", [None, None], "int64")))

    def train(tokens: Any) -> Any:
        (loss := loss_of(tokens)).backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    run, executor = paddle.jit.to_static(train) if way == "to_static" else train, static.Executor()

    def step(rows: int, length: int) -> float:
        tokens = np.arange(rows * length).reshape(rows, length) % 50
        if way == "Program":
            (result,) = executor.run(main, {"tokens": tokens}, [loss])
        else:
            result = run(paddle.to_tensor(tokens))
        schedule.step()
        return result.item()

    with static.scope_guard(static.Scope()):
        executor.run(startup)
        yield step


def resident_mib() -> float:
    gc.collect()
    (line,) = (x for x in Path("/proc/self/status").read_text().splitlines() if "VmRSS" in x)
    return int(line.split()[1]) / 1024


def memory_over(way: str, shapes: list[tuple[int, int]]) -> list[float]:
    """The process's MiB after each fifth of a run, which has a step for each shape."""
    sizes = []
    with trainer(way) as step:
        for n, shape in enumerate(shapes, 1):
            step(*shape)
            if not n % (len(shapes) // 5):
                sizes.append(resident_mib())
    return sizes


def interrupted(way: str, count: int) -> tuple[int, int]:
    """How many Ctrl-Cs at random moments are swallowed, and how many leave a setting changed."""
    draw, struck = random.Random(0), []

    def strike(*_: Any) -> None:
        struck.append(True)
        raise KeyboardInterrupt

    def interrupt() -> tuple[bool, bool]:
        struck.clear()
        before, is_lost = CURRENT.get(), False
        with contextlib.suppress(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, draw.uniform(1e-4, 3e-3))
            while not struck:
                step(32, 16)
            is_lost = True
        return is_lost, CURRENT.get() is not before or not paddle.is_grad_enabled()

    with trainer(way) as step:
        first, *_ = [step(32, 16) for _ in range(3)]
        handler = signal.signal(signal.SIGALRM, strike)
        lost, stuck = np.sum([copy_context().run(interrupt) for _ in range(count)], 0).tolist()
        signal.signal(signal.SIGALRM, handler)
        assert min(step(32, 16) for _ in range(20)) < first, "it no longer learns"
    return lost, stuck


def beside_neighbours(way: str, count: int) -> tuple[float, float]:
    """Time while so many processes spin: over that without them, and over that of one thread."""

    def seconds() -> float:
        start = time.perf_counter()
        for _ in range(15):
            step(32, 32)
        return time.perf_counter() - start

    def on_one_thread() -> float:
        with mock.patch.object(pool, "state", lambda: 0):
            return seconds()

    with trainer(way, 256) as step, contextlib.ExitStack() as stack:
        quiet = np.median([seconds() for _ in range(7)])
        for _ in range(count):
            spinning = subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"])
            stack.enter_context(spinning)
            stack.callback(spinning.kill)
        pooled, single = np.median([(seconds(), on_one_thread()) for _ in range(7)], 0)
    return pooled / quiet, pooled / single
