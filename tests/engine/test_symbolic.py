"""A family's guards admit only sizes for which every decision and every formula is right."""

import operator
import random

import numpy as np
import pytest

from paddle.devices import symbolic
from paddle.devices.layout import Layout, slice_span
from paddle.devices.symbolic import FAMILY, Family, NeedsValue, polynomials
from paddle.engine.tensor.settings import setting

STEPS = [
    *(operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, min, max),
    *(
        operator.floordiv,
        lambda a, b: symbolic.ceildiv(a, abs(b)),
        lambda a, b: a * b // b,
        lambda a, b: abs(a) + -b,
    ),
    *(
        lambda a, b, test=test: a + 1 if test(a, b) else b * 2
        for test in (operator.lt, operator.le, operator.eq, operator.eq, operator.ne, operator.ge)
    ),
    lambda a, b: a if a % 2 else a // 2 * b,
    lambda a, b: symbolic.computed(operator.xor, a, b),
    lambda a, b: symbolic.computed(divmod, a, 3)[1] + b,
    lambda a, b: slice_span(abs(a), b, None, -2)[1],
]


def program(seed):
    def run(*values):
        rng, values = random.Random(seed), list(values)
        for _ in range(rng.randrange(2, 9)):
            a, b = rng.choice(values), rng.choice([*values, *values, 1, 2, 3, -2, 8])
            values.append(rng.choice(STEPS)(*rng.sample([a, b], 2)))
        return tuple(values)

    return run


def binder(function, hints, is_exact=False):
    family = Family(is_exact)
    with setting(FAMILY, family):
        return family.binder(function(*map(family.input, hints)))


def outcome(function, *values):
    try:
        return function(*values)
    except ZeroDivisionError:
        return "a division by zero"


def test_whatever_passes_the_guards_gets_the_right_values():
    rng, admitted = random.Random(0), 0
    for seed in range(1500):
        run, hints = program(seed), [rng.randrange(-3, 13) for _ in range(3)]
        if outcome(run, *hints) == "a division by zero":
            continue
        bind = binder(run, hints)
        assert bind(*hints) == run(*hints), seed
        for _ in range(40):
            values = [rng.choice([hint, rng.randrange(-3, 13)]) for hint in hints]
            if (found := bind(*values)) is not None:
                assert found == outcome(run, *values), (seed, hints, values)
                admitted += values != hints
    assert admitted > 15_000


def test_a_slice_is_what_python_makes_of_it():
    bounds = [None, *range(-6, 7)]
    for size, step in np.ndindex(5, 7):
        for start, stop in ((a, b) for a in bounds for b in bounds):
            chosen = range(size)[start : stop : step - 3 or None]
            span = slice_span(size, start, stop, step - 3 or None)
            assert span == (chosen.start, len(chosen), chosen.step)


def test_long_division_finds_every_factor_and_no_other():
    rng = random.Random(0)

    def drawn():
        monomials = [(), (0,), (1,), (1, 0), (2,), (2, 2)]
        return {x: rng.choice([-2, 1, 3]) for x in rng.sample(monomials, rng.randint(1, 3))}

    for a, b in ((drawn(), drawn()) for _ in range(500)):
        assert polynomials.divide(polynomials.multiply(a, b), b) == a
        quotient = polynomials.divide(a, b)
        assert quotient is None or polynomials.multiply(quotient, b) == a


def test_sizes_that_are_found_equal_become_one_formula():
    def halves(height):
        half = (height + 1) // 2
        assert 2 * ((half + 1) // 2) == half
        return Layout.dense((half, 3)).reshape(((half + 1) // 2, 6)).strides

    bind = binder(halves, [8])
    assert [bind(n) for n in (7, 16, 6)] == [(6, 1), (6, 1), None]


@pytest.mark.parametrize(
    "use", [range, float, lambda n: n == 2.0, lambda n: [0] * n, lambda n: np.zeros(n)]
)
def test_no_use_of_a_size_reads_its_hint_unguarded(use):
    with pytest.raises(NeedsValue):
        binder(use, [5])


def test_an_estimate_is_guarded_only_in_an_exact_family():
    def is_long(n):
        return symbolic.estimate(n) > 8

    assert [binder(is_long, [5], is_exact)(20) for is_exact in (False, True)] == [False, None]
