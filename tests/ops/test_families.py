"""Every op, and its gradient, gives through a plan for a family what a plan for one size gives."""

import functools
import os
import random

import numpy as np
import pytest

import paddle
from paddle import ops
from paddle.engine.compiler import families
from paddle.engine.compiler.function import Function
from paddle.engine.compiler.simplify import simplify
from paddle.engine.graph.recorder import Tracer
from paddle.engine.tensor.pytree import as_tuple
from paddle.engine.transforms.vjp import gradient_of
from paddle.ops import Input, Spec
from paddle.testing.checker import _draw, _fill

ROUNDS = int(os.environ.get("TWINBLADE_TEST_SIZES", 5))
SIZES = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 33]
DEVICE = paddle.CPUPlace().device
NAMES = [
    name
    for name, op in ops.TABLE.items()
    if op.is_built_in and op.samples and not (op.stateful or op.elementwise or op.takes_device)
]


def with_gradients(op, sample):
    def function(*tensors):
        operands = _fill(sample, tensors)
        results = as_tuple(op(*operands, **sample.attrs))
        needed = tuple(hasattr(x, "dims") and x.dtype.is_inexact for x in operands)
        grads = [x * x if x.dtype.is_inexact else None for x in results]
        has_rule = op.gradient or (op.composition and op.gradient is None)
        if not (has_rule and any(needed) and any(x is not None for x in grads)):
            return results
        every = [*operands, *results, *grads]
        attrs = tuple(tensors[0]._recorder.makers[results[0]._var].call.attrs.items())
        present = tuple(x is not None for x in every)
        given = (x for x in every if x is not None)
        return *results, *gradient_of(*given, op=op, attrs=attrs, present=present, needed=needed)

    return function


def planned(function, inputs, dtypes, *sizes):
    rest, tracer = iter(sizes), Tracer()
    specs = [Spec([next(rest) for _ in x.shape], t) for x, t in zip(inputs, dtypes, strict=True)]
    graph = tracer.graph(*tracer.run(function, specs))
    if any(node.call.is_dynamic for node in graph.nodes):
        raise ValueError("no one plan exists")
    return Function(simplify(graph, DEVICE, specs), DEVICE, True).dense.run


def outcome(plan, arrays):
    try:
        return DEVICE.run(plan(*(size for x in arrays for size in x.shape)), *arrays)
    except (ValueError, TypeError, IndexError, RuntimeError) as error:
        return str(error)


def draws(inputs, dtype, rng):
    """Operands in which each size of the sample has become another, wherever it stood."""
    old = sorted({size for x in inputs for size in x.shape})
    varying = rng.sample(old, min(rng.choice([1, 1, 2, 3]), len(old)))
    for _ in range(ROUNDS):
        new = {size: rng.choice(SIZES) for size in varying}
        resized = [x._replace(shape=tuple(new.get(n, n) for n in x.shape)) for x in inputs]
        yield [_draw(x, dtype, np.random.default_rng(0)) for x in resized]


@pytest.mark.parametrize("name", NAMES)
def test_an_exact_family_gives_the_same_bits_and_any_other_the_same_numbers(name):
    op, rng = ops.TABLE[name], random.Random(name)
    accepted = op.tested_dtypes or op.dtypes or [paddle.float64]
    dtype = paddle.float64 if paddle.float64 in accepted else accepted[-1]
    for sample in op.samples[:2]:
        if not (inputs := [x for x in sample.operands if isinstance(x, Input)]):
            continue
        dtypes = [x.dtype or dtype for x in inputs]
        alone = functools.partial(planned, with_gradients(op, sample), inputs, dtypes)
        exact, loose = families.Plans(alone, True), families.Plans(alone, False, varies=True)
        for arrays in draws(inputs, dtype, rng):
            expected = outcome(alone, arrays)
            np.testing.assert_equal(outcome(exact, arrays), expected)
            found = outcome(loose, arrays)
            if isinstance(expected, str) or isinstance(found, str):
                assert found == expected
                continue
            for x, y in zip(found, expected, strict=True):
                np.testing.assert_allclose(x, y, 1e-9, 1e-9, strict=True)
