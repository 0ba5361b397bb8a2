"""Keyword aliases, `out=`, sizes given one by one, and tensors as sizes."""

import inspect

import numpy as np
import pytest

import paddle
from paddle import ops
from paddle.engine.graph.program import Program
from paddle.tensor.conventions import public, public_with
from paddle.tensor.twins import in_place, rebinding
from paddle.testing.running import run_eagerly, run_recorded

X = np.arange(6.0).reshape(2, 3)


@pytest.fixture(params=[run_eagerly, run_recorded])
def run(request):
    return lambda function, *arrays: request.param(function, arrays, paddle.CPUPlace())


@public
def total(x, axis=None, keepdim=False, *, out=None):
    return ops.sum(x, axis, keepdim)


@public
def pair(x, out=None):
    return x + 1, x * 2


@public_with(spreads="shape", form="shape")
def shaped(x, shape, name=None):
    return ops.reshape(x, tuple(shape))


shaped_ = rebinding(shaped)
flipped_ = rebinding(public(lambda x: x.T))


def test_aliases():
    x = paddle.to_tensor(X)
    assert total(input=x, dim=1, keepdims=True).tolist() == [[3], [12]]
    assert shaped(x, form=[6]).shape == shaped(x, size=[6]).shape == [6]
    with pytest.raises(ValueError, match="total: got 'axis' and an alias"):
        total(x, axis=0, dim=1)
    with pytest.raises(TypeError, match="unexpected keyword argument 'other'"):
        total(x, other=1)


def test_sizes_one_by_one():
    x = paddle.to_tensor(X)
    assert shaped(x, 3, 1, 2).shape == [3, 1, 2]
    assert shaped(x, [3, 2], "a name").shape == [3, 2]


def test_out_takes_the_result_and_its_history(run):
    def into(x):
        x.stop_gradient = False
        same, other = paddle.zeros([3], "float64"), paddle.zeros([0], "int32")
        same.stop_gradient = False
        assert total(x * x, 0, out=same) is same
        assert total(x, 1, out=other) is other
        return same, other, *paddle.grad([same, other], x)

    same, other, grad = run(into, X)
    assert (same.tolist(), other.tolist()) == ([9, 17, 29], [3, 12])
    assert grad.tolist() == (2 * X + 1).tolist()


def test_out_writes_through_a_view_and_by_position():
    x, base = paddle.to_tensor(X), paddle.zeros([2, 2, 3])
    pair(x, (base[0], base[1]))
    assert base.tolist() == [(X + 1).tolist(), (X * 2).tolist()]
    with pytest.raises(ValueError, match="total: got values of shape"):
        total(x, out=base[0])


def test_twins_have_their_functions_signature_without_out():
    assert str(inspect.signature(in_place(total))) == "(x, axis=None, keepdim=False)"
    assert paddle.tanh_(input=paddle.zeros([1])).tolist() == [0]


def test_a_shape_changed_in_place_keeps_memory_and_gradients(run):
    def change(x):
        x.stop_gradient = False
        y = x * 1
        row = y[1]
        assert flipped_(shaped_(y, 3, 2)) is y
        loss = (y * paddle.arange(3.0, dtype="float64")).sum() + row.sum()
        return y, *paddle.grad(loss, x)

    y, grad = run(change, X)
    assert y.tolist() == X.reshape(3, 2).T.tolist()
    assert grad.tolist() == [[0, 0, 1], [2, 3, 3]]


def test_a_parameter_reshaped_in_place_is_still_a_leaf():
    weight = paddle.create_parameter([2, 3], "float32")
    with pytest.raises(ValueError, match="leaf"):
        shaped_(weight, [6])
    with paddle.no_grad():
        shaped_(weight, [6])
    weight.sum().backward()
    assert weight.grad.tolist() == [1] * 6


def test_gradients_refuse_a_write_through_a_view_of_an_older_shape():
    y = paddle.ones([2, 3], requires_grad=True) * 1
    row = y[0]
    shaped_(y, [6])
    with pytest.raises(RuntimeError, match="take the view again"):
        row.scale_(2.0)


def test_arithmetic_on_shapes_is_followed_while_recording():
    with paddle.static.program_guard(program := Program()):
        x = paddle.static.data("x", [-1, 3], "float64")
        rows, columns = paddle.shape(x)[0], paddle.shape(x)[1]
        doubled = paddle.zeros([rows * 2, columns.astype("int32") - 1])
        flat = x.reshape(paddle.stack([columns * rows]))[: rows + 1]
    assert doubled.shape == [-1, 2]
    assert not any(node.call.is_dynamic for node in program.nodes)
    got = paddle.static.Executor().run(program, {"x": X}, [doubled, flat])
    assert (got[0].shape, got[1].tolist()) == ((4, 2), [0, 1, 2])


def test_a_computed_integer_can_be_a_size(run):
    def cut(x, counts):
        return paddle.ones(counts.abs()), x[:, counts[1] :]

    ones, tail = run(cut, X, np.array([3, -2]))
    assert (ones.shape, tail.tolist()) == ((3, 2), X[:, -2:].tolist())
