"""How the work of each phase grows with the length of a program."""

import gc
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import paddle
from paddle import nn, static

#: Measures a block, and adds the amount to a list.
Meter = Callable[[list[float]], Any]
WIDTH = 8


def _layers(length: int) -> Callable[..., Any]:
    """Each step has parameters of its own."""
    layers = [nn.Linear(WIDTH, WIDTH) for _ in range(length)]

    def forward(x: Any) -> Any:
        for layer in layers:
            x = x + nn.functional.layer_norm(layer(x), WIDTH).tanh()
        return x

    return forward


def _looped(step: Callable[[Any, Any, int], Any]) -> Callable[[int], Callable[..., Any]]:
    """Each step uses the same weight."""

    def build(length: int) -> Callable[..., Any]:
        weight = paddle.create_parameter([WIDTH, WIDTH], "float32")

        def forward(x: Any) -> Any:
            x = x @ weight
            for n in range(length):
                x = step(x, weight, n)
            return x

        return forward

    return build


def _gathered(length: int) -> Callable[..., Any]:
    """One op with as many results as steps, and one with as many operands."""
    weight = paddle.create_parameter([length, WIDTH], "float32")
    return lambda x: paddle.stack([x * row for row in weight.unbind()]).sum(0)


def _written(x: Any, weight: Any, n: int) -> Any:
    x[:, n % WIDTH] = x[:, (n + 1) % WIDTH] + weight[0, 0]
    return x


def _branched(x: Any, weight: Any, n: int) -> Any:
    return static.nn.cond(x.sum() > n, lambda: (x @ weight).tanh(), lambda: x.sin())


PROGRAMS = {
    "layers": _layers,
    "recurrence": _looped(lambda x, weight, n: (x @ weight).tanh()),
    "elementwise": _looped(lambda x, weight, n: (x * 0.5 + weight[0]).sin()),
    "views": _looped(lambda x, weight, n: x.T),
    "writes": _looped(_written),
    "stack": _gathered,
    "branches": _looped(_branched),
    "masks": _looped(lambda x, weight, n: x.tanh() + x[x > -2].mean()),
}


@contextmanager
def cpu_seconds(amounts: list[float]) -> Iterator[None]:
    gc.disable()  # a collection would be charged for the garbage of earlier phases
    start = time.thread_time()
    yield
    amounts.append(time.thread_time() - start)
    gc.enable()


@contextmanager
def python_calls(amounts: list[float]) -> Iterator[None]:
    """Exact, however busy the machine is, but blind to work inside one built-in function."""
    count, before = 0, sys.gettrace()

    def note(*_: Any) -> None:
        nonlocal count
        count += 1

    sys.settrace(note)  # `to_static` needs the profiling hook
    try:
        yield
    finally:
        sys.settrace(before)
    amounts.append(count)


PHASES = "eager", "backward", "record", "minimize", "compile", "save+load", "to_static"


def costs(program: str, length: int, meter: Meter) -> dict[str, float]:
    """What each phase takes, the first time that it meets a program."""
    build, amounts, data = PROGRAMS[program], [], np.ones((WIDTH, WIDTH), "float32")
    forward = build(length)
    with meter(amounts):
        loss = forward(paddle.to_tensor(data)).mean()
    with meter(amounts):
        loss.backward()

    main, startup, executor = static.Program(), static.Program(), static.Executor()
    with static.program_guard(main, startup), static.scope_guard(static.Scope()):
        with meter(amounts):
            loss = build(length)(x := static.data("x", [WIDTH, WIDTH])).mean()
        with meter(amounts):
            paddle.optimizer.Adam().minimize(loss)
        with meter(amounts):
            executor.run(startup)
            executor.run(main, {"x": data}, [loss])
        with meter(amounts):
            static.deserialize_program(static.serialize_program(x, loss))

    with meter(amounts):
        paddle.jit.to_static(forward, full_graph=True)(paddle.to_tensor(data)).mean().backward()
    return dict(zip(PHASES, amounts, strict=True))


def growth(program: str, length: int, meter: Meter) -> dict[str, float]:
    """Each phase's cost at ten times a length, over its cost at that length. Linear is 10."""
    costs(program, length - 1, meter)  # imports, and the ops that any length has
    short, long = (costs(program, n, meter) for n in (length, 10 * length))
    return {phase: long[phase] / short[phase] for phase in PHASES}
