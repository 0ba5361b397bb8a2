"""One library in its own process. It evaluates and times the calls that come pickled on stdin."""

import ast
import contextlib
import importlib
import operator
import os
import pickle
import resource
import signal
import sys
import time
import timeit
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

PATIENCE = 60  # seconds, after which a call counts as a crash
lib: Any = importlib.import_module(sys.argv[1])
IS_TORCH = lib.__name__ == "torch"
F = lib.nn.functional
NAMESPACES = [F, lib, lib.special] if IS_TORCH else [lib, F, lib.signal]
NAMESPACES += [lib.linalg, lib.fft]


def twin(name: str) -> Callable[..., Any]:
    """An in-place method as a function that writes to a copy."""

    def call(x: Any, *args: Any, **kwargs: Any) -> Any:
        x = x.clone()
        getattr(x, name)(*args, **kwargs)
        return x

    return call


def method(name: str) -> Callable[..., Any]:
    return lambda x, *args, **kwargs: getattr(x, name)(*args, **kwargs)


def stored(x: Any, result: Any) -> Any:
    """What `x` holds once PyTorch has written a result to it."""
    if x.shape != result.shape or not lib.can_cast(result.dtype, x.dtype):
        raise ValueError("the result does not fit")
    return result.to(x.dtype)


def assigned(x: Any, index: Any, value: Any) -> Any:
    x = x.clone()
    x[index] = value
    return x


WORDS = {
    "lib": lib,
    "F": F,
    "np": np,
    "operator": operator,
    "slices": lambda index: tuple(slice(*i) if type(i) is tuple else i for i in index),
    "magnitudes": lambda results: [x.abs() for x in results],
    "typed": lambda name: getattr(lib, str(name)),
    **{word.__name__: word for word in (twin, method, stored, assigned)},
}


def flattened(result: Any) -> list[Any]:
    if isinstance(result, list | tuple):
        return [x for part in result for x in flattened(part)]
    return [] if result is None else [result]


def tensor(array: np.ndarray) -> Any:
    return lib.tensor(array) if IS_TORCH else lib.to_tensor(array)


def as_array(x: Any) -> np.ndarray:
    if not isinstance(x, lib.Tensor):
        return np.asarray(x)
    return np.array(x.numpy(force=True) if IS_TORCH else x.numpy())


class Bound:
    """A call's source, with tensors for its arrays. Other names are the library's functions."""

    def __init__(self, source: str, values: dict[str, Any], strided: bool, tracked: bool) -> None:
        self.strided, self.tracked, self.leaves = strided, tracked, []
        names = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
        scope = {n: getattr(s, n) for s in NAMESPACES[::-1] for n in names if hasattr(s, n)}
        scope |= WORDS | {name: self.convert(value) for name, value in values.items()}
        self.run = eval(f"lambda: ({source})", scope)

    def convert(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.convert(x) for x in value]
        if not isinstance(value, np.ndarray):
            return value
        x = tensor(value.T.copy() if self.strided else value)
        if self.tracked and value.dtype.kind in "fc":
            self.leaves.append(x.requires_grad_(True))
        return x.permute(list(range(x.ndim))[::-1]) if self.strided and x.ndim > 1 else x

    def outputs(self) -> list[Any]:
        return [y for y in flattened(self.run()) if getattr(y, "requires_grad", False)]


def weights_for(outputs: list[Any]) -> list[Any]:
    """The same uneven weights in every library."""
    weights = []
    for y in map(as_array, outputs):
        wave = np.resize(np.exp(1j * np.arange(1, 102)), y.shape)
        weights.append(tensor(np.asarray(wave if y.dtype.kind == "c" else wave.real, y.dtype)))
    return weights


def results(source: str, values: dict[str, Any], strided: bool) -> list[np.ndarray]:
    return [as_array(y) for y in flattened(Bound(source, values, strided, False).run())]


def gradients(source: str, values: dict[str, Any], strided: bool) -> list[np.ndarray | None]:
    call = Bound(source, values, strided, True)
    if outputs := call.outputs():
        lib.autograd.backward(outputs, weights_for(outputs))
    found = [None if x.grad is None else as_array(x.grad) for x in call.leaves]
    return [g.T if strided and g is not None else g for g in found]


def weighted_sum(source: str, values: dict[str, Any]) -> float:
    """The number that `gradients` differentiates."""
    outputs = Bound(source, values, False, True).outputs()
    pairs = zip(weights_for(outputs), outputs, strict=True)
    return float(sum(np.vdot(as_array(weight), as_array(y)).real for weight, y in pairs))


timed: list[Callable[[], Any]] = []


def prepare(source: str, values: dict[str, Any], backward: bool) -> bool:
    """Make a call ready for `measure`, and tell whether its result is a view of an operand."""
    timed.clear()
    call = Bound(source, values, False, backward)
    if not backward:
        timed.append(call.run)
        first = flattened(call.run())[0]
        if not IS_TORCH or not isinstance(first, lib.Tensor):
            return False
        operands = [x for x in call.run.__globals__.values() if isinstance(x, lib.Tensor)]
        return first.untyped_storage().data_ptr() in [
            x.untyped_storage().data_ptr() for x in operands
        ]
    weights = weights_for(call.outputs())
    if not weights:
        raise ValueError("there is no gradient")

    def step() -> None:
        lib.autograd.backward(call.outputs(), weights)
        for x in call.leaves:
            x.grad = None if IS_TORCH else x.clear_gradient(False)

    timed.append(step)
    step()
    return False


def measure(seconds: float, on_cpu_clock: bool) -> float:
    timer = timeit.Timer(timed[0], timer=time.process_time if on_cpu_clock else time.perf_counter)
    best, number = timer.timeit(1), 1
    while best * number < seconds:  # the first calls are cold, and so misjudge how many will fit
        number *= 4
        best = min(best, timer.timeit(number) / number)
    return best


def serve(replies: Any) -> None:
    with contextlib.suppress(EOFError):
        while True:
            name, *arguments = pickle.load(sys.stdin.buffer)
            signal.alarm(PATIENCE)
            try:
                reply = globals()[name](*arguments)
            except Exception as error:
                reply = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
            signal.alarm(0)
            pickle.dump(reply, replies)
            replies.flush()


def main() -> None:
    """Serve from a child, so that a crash costs a fork and not another import."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not look like a reply
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while True:
        if not os.fork():
            serve(replies)
            os._exit(0)
        if not (status := os.wait()[1]):
            return
        pickle.dump(f"Crash: status {status}", replies)
        replies.flush()


if __name__ == "__main__":
    main()
