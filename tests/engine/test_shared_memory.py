"""Results that share memory as in Paddle, and gradients across writes, in every mode."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import paddle
import paddle.nn.functional as F
from paddle.testing.running import run_eagerly, run_recorded

X = np.arange(1, 13, dtype="float32").reshape(3, 2, 2)
Z = X[..., 0] + 1j * X[..., 1]


def run_compiled(function, arrays, place, full_graph=True):
    compiled = paddle.jit.to_static(function, full_graph=full_graph)
    runs = [compiled(*map(paddle.to_tensor, arrays)) for _ in range(3)]
    return [x.numpy() for x in runs[-1]]


@pytest.fixture(params=[run_eagerly, run_recorded, run_compiled])
def run(request):
    return lambda function, *arrays: request.param(function, arrays, paddle.CPUPlace())


VIEWS = {
    "same size": (X, lambda x: x.view("int32"), lambda x: x.view("int32")),
    "narrower": (X, lambda x: x[1:].view("uint8"), lambda x: x[1:].view("uint8")),
    "wider": (X, lambda x: x[::2].view("int64"), lambda x: x[::2].view("int64")),
    "transposed": (X, lambda x: x.T.view("int32"), lambda x: x.T.view("int32")),
    "there and back": (X, lambda x: x.view("int16")[1:].view("float32"), lambda x: x[1:]),
    "as_complex": (X, paddle.as_complex, lambda x: x.view("complex64")[..., 0]),
    "as_real": (Z, paddle.as_real, lambda x: x[..., None].view("float32")),
    "real": (Z, lambda x: x.T.real(), lambda x: x.T.real),
    "imag": (Z, paddle.imag, lambda x: x.imag),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_of_another_dtype_and_its_base_see_each_others_writes(run, name):
    array, *views = VIEWS[name]

    def written(x, view):
        x = x * 1
        seen = view(x)
        seen[0] = 0
        x[-1] = 3
        return x, seen

    results = run(lambda x: written(x, views[0]), array)
    for got, expected in zip(results, written(array, views[1]), strict=True):
        assert_array_equal(got, expected, strict=True)


def test_bytes_with_gaps_cannot_be_viewed(run):
    with pytest.raises(ValueError, match="gaps"):
        run(lambda x: x.T.view("uint8"), X)


def test_a_gradient_follows_a_write_to_the_parts_of_a_complex_tensor(run):
    def function(x):
        x = x.detach()
        x.stop_gradient = False
        pairs = x * 1
        paddle.as_complex(pairs).imag().scale_(3)
        return paddle.grad(pairs.sum(), x)

    assert_array_equal(run(function, X)[0], np.broadcast_to([1, 3], X.shape))


def test_backward_notices_a_write_through_a_view_of_another_dtype():
    y = paddle.to_tensor(X, stop_gradient=False).exp()
    y.view("int32").zero_()
    with pytest.raises(RuntimeError, match="inplace"):
        y.sum().backward()


@pytest.mark.parametrize(
    "pick", [lambda x, i: x[i], lambda x, i: x[:, i], lambda x, i: x[i, :, i], lambda x, i: x[i][i]]
)
@pytest.mark.parametrize(
    "way", [run_eagerly, run_recorded, partial(run_compiled, full_graph=False)]
)
def test_a_0d_index_gives_a_view(way, pick):
    """`to_static` runs such a write eagerly."""

    def written(x, i):
        x = x * 1
        part = pick(x, i)
        part[0] = -1
        x[1] = x[1] * 2
        return x, part

    results = way(written, [X, np.array(1)], paddle.CPUPlace())
    for got, expected in zip(results, written(X, 1), strict=True):
        assert_array_equal(got, expected)


@pytest.mark.parametrize(
    "copy",
    [
        lambda x: x.tensor_split(2)[0],
        lambda x: paddle.hsplit(x, 2)[0],
        lambda x: x.expand(x.shape),
        lambda x: F.dropout(x, training=False),
    ],
)
def test_a_write_to_a_copy_leaves_its_source_alone(run, copy):
    def function(x):
        x = x * 1
        copy(x).zero_()
        return (x,)

    assert_array_equal(run(function, X)[0], X)


@pytest.mark.parametrize("wrap", [paddle.Tensor, paddle.nn.Parameter])
def test_a_tensor_made_from_another_shares_its_memory(wrap):
    x = paddle.ones([3])
    with paddle.no_grad():
        wrap(x[1:]).zero_()
    assert x.tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "erase",
    [
        lambda y: y.fill_(2),
        lambda y: y.zero_(),
        lambda y: y.uniform_(),
        lambda y: y.flatten().zero_(),
        lambda y: paddle.assign(paddle.ones_like(y), y),
        lambda y: paddle.linalg.vector_norm(y, 0),
    ],
)
def test_values_that_no_longer_matter_get_a_gradient_of_zeros(run, erase):
    def function(x):
        x = x.detach()
        x.stop_gradient = False
        return paddle.grad(erase(x * 2).sum(), x)

    assert_array_equal(run(function, X)[0], np.zeros_like(X))


@pytest.mark.parametrize("take", [lambda y: y, lambda y: y[:]])
@pytest.mark.parametrize(("before", "expected"), [(True, 22), (False, 5)])
def test_a_retained_gradient_belongs_to_the_values_at_the_time_of_asking(take, before, expected):
    y = take(paddle.ones([1], requires_grad=True) * 2)
    if before:
        y.retain_grads()
    early = y * 7
    y.scale_(3)
    if not before:
        y.retain_grads()
    loss = early + y * 5
    for _ in range(2):  # the last pass replaces it
        loss.backward(retain_graph=True)
        assert y.grad.item() == expected


def test_copy_resizes_a_tensor_but_broadcasts_to_a_view_or_a_parameter():
    row, x, base = paddle.to_tensor([1.0, 2.0]), paddle.zeros([2, 2]), paddle.zeros([2, 2])
    weight = paddle.nn.Linear(2, 2).weight
    for target in x, base.data, weight:
        assert target.copy_(row) is target
    row.zero_()
    assert x.tolist() == [1, 2] and base.tolist() == weight.tolist() == [[1, 2]] * 2
    assert paddle.Tensor().copy_(paddle.to_tensor([2**40 + 1])).tolist() == [2**40 + 1]
