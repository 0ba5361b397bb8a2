"""Runs each public op and its gradient on sizes that keep changing. Fails if any result differs.

The reference is eager mode with nothing cached. Eager mode must then give the same bits, and
`to_static` the same numbers and errors, from plans and traces that they share between sizes.
"""

import argparse
import ast
import math
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from compare.calls import Call, chosen

import paddle
from paddle.ops import Input, Sample
from paddle.ops.core.table import drop_caches
from paddle.testing.checker import _draw

SIZES = 0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 12, 16, 17, 33, 64, 70, 130, 300, 1031
MOST_ELEMENTS = 200_000
F = paddle.nn.functional
NAMESPACES = paddle.fft, paddle.linalg, paddle.signal, F, paddle
WORDS = {
    **{"lib": paddle, "F": F, "np": np, "magnitudes": lambda results: [x.abs() for x in results]},
    "slices": lambda index: tuple(slice(*i) if type(i) is tuple else i for i in index),
}


def function_of(call: Call, sample: Sample) -> Callable[..., Any]:
    names = {x.id for x in ast.walk(ast.parse(call.paddle)) if isinstance(x, ast.Name)}
    scope = {n: getattr(space, n) for space in NAMESPACES for n in names if hasattr(space, n)}
    parameters = list(call.named(sample.operands, sample.attrs))
    return eval(f"lambda {', '.join(parameters)}: ({call.paddle})", scope | WORDS)


def cases_of(call: Call, sample: Sample, rng: random.Random, count: int) -> Iterator[Sample]:
    """Some of the sample's sizes become others wherever they stand, and so may one integer."""
    integers = [name for name, x in sample.attrs.items() if type(x) is int]
    integers = rng.sample(integers, min(len(integers), rng.randrange(2)))
    inputs = [x for x in sample.operands if isinstance(x, Input)]
    old = sorted({size for x in inputs for size in x.shape})
    varying = rng.sample(old, min(rng.choice([1, 1, 2, 3]), len(old)))
    dtype = "float32" if "float32" in call.dtypes else call.dtypes[0]
    for _ in range(count):
        new = {size: rng.choice(SIZES) for size in varying}
        shapes = [tuple(new.get(size, size) for size in x.shape) for x in inputs]
        if any(math.prod(shape) > MOST_ELEMENTS for shape in shapes):
            continue
        resized = (x._replace(shape=shape) for x, shape in zip(inputs, shapes, strict=True))
        arrays = (_draw(x, dtype, np.random.default_rng(0)) for x in resized)
        operands = [next(arrays) if isinstance(x, Input) else x for x in sample.operands]
        if not call.first or len({*operands[0].shape[-2:]}) == 1:
            operands[:1] = map(call.first, operands[:1]) if call.first else operands[:1]
            yield Sample(*operands, **sample.attrs | {x: rng.randrange(7) for x in integers})


def outcome(function: Callable[..., Any], call: Call, case: Sample) -> Any:
    """The results and the gradients as arrays, or else the class of the error."""
    given = [paddle.to_tensor(x) if isinstance(x, np.ndarray) else x for x in case.operands]
    leaves = [x for x in given if isinstance(x, paddle.Tensor) and x.is_floating_point()]
    for x in leaves:
        x.stop_gradient = not call.gradient
    paddle.seed(0)
    try:
        results = paddle.utils.flatten(function(*call.named(given, case.attrs).values()))
        if ends := [y.abs().square().sum() for y in results if getattr(y, "requires_grad", False)]:
            results += paddle.grad(sum(ends), leaves, allow_unused=True)
    except Exception as error:
        return type(error).__name__
    return [np.asarray(x) for x in results if x is not None]


def compare(got: Any, expected: Any, tolerance: float) -> None:
    if isinstance(got, str) or isinstance(expected, str):
        assert got is expected or str(got) == str(expected), f"{got} for {expected}"
        return
    assert len(got) == len(expected), f"{len(got)} results for {len(expected)}"
    scale = max(np.abs(y[np.isfinite(y)].astype(complex)).max(initial=1) for y in expected)
    for x, y in zip(got, expected, strict=True):
        np.testing.assert_allclose(x, y, tolerance, tolerance * scale, strict=True)


def differences(call: Call, sample: Sample, rng: random.Random, count: int) -> Iterator[str]:
    function, every = function_of(call, sample), list(cases_of(call, sample, rng, count))
    expected = [(drop_caches(), outcome(function, call, x))[1] for x in every]
    sides = ("eager", function, 0), ("to_static", paddle.jit.to_static(function), 1e-3)
    for name, side, tolerance in sides:
        for case, wanted in zip(every, expected, strict=True):
            try:
                compare(outcome(side, call, case), wanted, tolerance)
            except AssertionError as error:
                shapes = [getattr(x, "shape", x) for x in case.operands]
                text = " ".join(str(error).split())[:200]
                yield f"{name} {call.paddle} on {shapes} with {case.attrs}: {text}"
                break


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="regular expressions for the names of calls")
    parser.add_argument("--sizes", type=int, default=6, help="how many sets for each sample")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    calls, failures = [x for x in chosen(options.patterns) if not x.is_spelling], 0
    for call in calls:
        rng = random.Random(f"{call.name} {options.seed}")
        for sample in call.samples[:2]:
            for difference in differences(call, sample, rng, options.sizes):
                failures += 1
                print(difference, flush=True)
    print(f"{failures} differences in {len(calls)} calls")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
