"""Indexing, views and in-place writes: NumPy's effects, in both modes, with right gradients."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import ops
from paddle.engine.tensor.operand import write_in_place
from paddle.testing.running import run_eagerly, run_recorded

RUNNERS = [run_eagerly, run_recorded, lambda *args: run_recorded(*args, unknown_rows=True)]
X = np.arange(120.0).reshape(2, 3, 4, 5)
MASK = np.array([[True, False, True], [False, False, True]])
S = np.s_
SUBSCRIPTS = [
    *(S[1], S[-1, 2, 3, 4], S[...], S[None], S[()], S[:, ::-2, None, 1], S[..., 7:], S[np.int8(1)]),
    *(S[[1, 0]], S[[]], S[:, [2, 0]], S[[0, 1], [2, 1]], S[[0, 1], :, [3, -1]], S[1, :, [0, 2]]),
    *(S[:, 1, [0, 2]], S[:, [[0], [2]], [1, 3], 2:], S[..., [4, 1]], S[:, None, [1, 2], None, 0]),
    *(
        S[MASK],
        S[MASK, 1:],
        S[:, MASK[0]],
        S[:, MASK[0], :, [0, 4]],
        S[X > 50],
        S[True],
        S[:, False],
    ),
]


@pytest.mark.parametrize("run", RUNNERS)
@pytest.mark.parametrize("subscript", SUBSCRIPTS, ids=range(len(SUBSCRIPTS)))
def test_subscripts_read_and_write_as_in_numpy(run, subscript):
    def function(x):
        picked, copied, filled = x[subscript], x * 1, x * 1
        copied[subscript] = -picked
        filled[subscript] = 7
        return picked, copied, filled

    for got, expected in zip(run(function, [X], paddle.CPUPlace()), function(X), strict=True):
        assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("run", RUNNERS)
@pytest.mark.parametrize("subscript", [S[2], S[0, -4], S[[0, 2]], S[0, 0, 0, 0, 0], S[MASK.T]])
def test_an_index_out_of_range_raises(run, subscript):
    with pytest.raises((IndexError, ValueError), match=r"OutOfRange|InvalidArgument"):
        run(lambda x: x[subscript], [X], paddle.CPUPlace())


def test_a_failed_write_changes_nothing():
    x = paddle.zeros([3])
    with pytest.raises(IndexError, match="got index 3"):
        x[[0, 3]] = 1
    with pytest.raises(ValueError, match="broadcast"):
        x[:2] = paddle.ones([3])
    assert x.tolist() == [0, 0, 0]


def test_overlapping_write_reads_first():
    x = paddle.arange(100_000)
    x[1:] = x[:-1]
    assert_array_equal(x.numpy()[1:], np.arange(99_999))


def random_mutations(seed, x):
    """Works on NumPy arrays and on tensors. The result depends on every alias."""
    rng, aliases = random.Random(seed), [x * 1.5]
    for _ in range(12):
        y = rng.choice(aliases)
        match rng.randrange(6):
            case 0 if y.ndim:
                aliases.append(y[rng.choice([S[1:], S[::-1], S[..., ::2], S[None], S[:1, ...]])])
            case 1:
                aliases.append(y.transpose(rng.sample(range(y.ndim), y.ndim)))
            case 2:
                aliases.append(y.reshape(rng.choice([[y.size], [1, y.size], y.shape[::-1]])))
            case 3:
                aliases.append(y * 2)
            case _:
                y[...] = y * 0.5 + (rng.choice(aliases) * 1).sum() * 0.01
    return sum(((y * 1) ** 2).sum() * (n + 1) for n, y in enumerate(aliases))


@pytest.mark.parametrize("seed", range(40))
def test_random_views_and_writes_have_numpys_effect_and_gradient(seed):
    x, direction = np.random.default_rng(seed).normal(size=(2, 4, 3, 2))

    def with_gradient(x):
        x.stop_gradient = False
        loss = random_mutations(seed, x)
        return loss, *paddle.grad(loss, x)

    ends = [random_mutations(seed, Dense(x + step * direction)) for step in (1e-3, 0, -1e-3)]
    for run in RUNNERS[:2]:
        loss, grad = run(with_gradient, [x], paddle.CPUPlace())
        assert_allclose(loss, ends[1])
        assert_allclose(np.vdot(grad, direction), (ends[0] - ends[2]) / 2e-3, rtol=1e-6)


class Dense(np.ndarray):
    """NumPy keeps its operands' memory order in results. Tensors that are no views are dense."""

    def __new__(cls, array):
        return np.asarray(array, order="C").view(cls)

    def __mul__(self, other):
        return Dense(np.asarray(self) * other)


@pytest.mark.parametrize("run", RUNNERS)
def test_a_write_without_gradients_keeps_the_history(run):
    def function(x):
        x.stop_gradient = False
        y = x * 2
        with paddle.no_grad():
            write_in_place(y[:1], 10)
        y.detach()[1] = 20
        return y, *paddle.grad(ops.sum(y * y), x)

    y, grad = run(function, [np.ones(3)], paddle.CPUPlace())
    assert (y.tolist(), grad.tolist()) == ([10, 20, 2], [40, 80, 8])


@pytest.mark.parametrize("run", RUNNERS)
def test_a_view_that_stops_gradients_still_does_after_its_base_is_written(run):
    def function(x):
        x.stop_gradient = False
        y = x * 2
        head = y[:2]
        head.stop_gradient = True
        y[1] = 5
        return head, *paddle.grad((head * head).sum() + y.sum(), x)

    head, grad = run(function, [np.ones(3)], paddle.CPUPlace())
    assert (head.tolist(), grad.tolist()) == ([2, 5], [2, 0, 2])
