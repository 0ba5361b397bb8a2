"""In-place functions, in both modes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle.engine import mode
from paddle.testing.running import run_eagerly, run_recorded

X, Y = np.random.default_rng(0).uniform(0.1, 0.9, (2, 3, 4))
PAIRWISE = "add subtract multiply divide floor_divide remainder mod floor_mod pow equal not_equal "
PAIRWISE += "less_than less_equal greater_than greater_equal logical_and logical_or logical_xor "
PAIRWISE += "sub mul div less copysign hypot ldexp gammainc gammaincc"
ARGUMENTS = {
    **dict.fromkeys(PAIRWISE.split(), lambda y: [y]),
    "scale": lambda y: [2, 1],
    "clip": lambda y: [0.3, 0.6],
    "lerp": lambda y: [y, 0.3],
    "polygamma": lambda y: [1],
    "multigammaln": lambda y: [1],
    "cumsum": lambda y: [1],
    "masked_fill": lambda y: [y > 0.5, 7],
    "scatter": lambda y: [paddle.to_tensor([2, 0, 2]), y],
    "index_put": lambda y: [[paddle.to_tensor([1])], y[0]],
}
UNARY = (
    "abs neg square sqrt rsqrt reciprocal floor ceil trunc round exp expm1 log log1p log2 log10 "
)
UNARY += "sin cos tan asin acos atan sinh cosh tanh sigmoid erf logical_not tril triu "
UNARY += "asinh atanh frac nan_to_num lgamma gammaln digamma erfinv i0 logit sinc"
TWINS = [*ARGUMENTS, *UNARY.split()]


@pytest.fixture(params=[run_eagerly, run_recorded])
def run(request):
    return lambda function, *arrays: request.param(function, arrays, paddle.CPUPlace())


@pytest.mark.parametrize("tracked", [False, True])
@pytest.mark.parametrize("name", TWINS)
def test_twin_has_the_values_and_gradients_of_its_function(name, tracked, run):
    def results(method, x, y):
        x.stop_gradient = y.stop_gradient = not tracked
        target = x * 1
        out = getattr(target, method)(*ARGUMENTS.get(name, lambda y: [])(y))
        assert (out is target) == method.endswith("_")
        out = out.astype(x.dtype)
        grads = mode.gradients([out + x + y], [x, y], [None]) if tracked else []
        return [out, *grads]

    expected = run_eagerly(lambda x, y: results(name, x, y), [X, Y], paddle.CPUPlace())
    assert_allclose(run(lambda x, y: results(f"{name}_", x, y), X, Y), expected)


def test_bitwise_twins(run):
    (result,) = run(lambda x: x.clone().bitwise_or_(1).bitwise_xor_(x).bitwise_not_(), np.arange(3))
    assert result.tolist() == [-2, -1, -2]


def test_integer_twins(run):
    def chain(x):
        x = x.clone()
        x.bitwise_left_shift_(3).bitwise_right_shift_(1).gcd_(6).lcm_(4).bitwise_invert_()
        return x

    assert run(chain, np.arange(3))[0].tolist() == [-13, -5, -5]


def test_keywords_of_twins(run):
    def chain(x):
        x = x.clone()
        x.add_(x, alpha=2).sub_(other=1, alpha=3).div_(2, rounding_mode="trunc").clamp_(max=1)
        return x

    assert run(chain, np.arange(4.0))[0].tolist() == [-1, 0, 1, 1]


def test_a_predicate_makes_its_target_a_mask(run):
    def masks(x):
        x, mask = x.clone(), x > 0
        mask[1:].logical_not_()
        x.greater_than_(1)
        return x, mask

    x, mask = run(masks, np.arange(3.0))
    assert (x.dtype, x.tolist(), mask.tolist()) == (bool, [False, False, True], [False] * 3)
    with pytest.raises(ValueError, match="equal_: got values of shape"):
        paddle.ones([1]).equal_(paddle.ones([2]))


def test_increment(run):
    def count(x):
        x = x.clone()
        assert paddle.increment(paddle.increment(x), 2) is x
        return x

    assert run(count, np.array([2**62]))[0].tolist() == [2**62 + 3]
    assert paddle.increment(paddle.ones([], requires_grad=True)).item() == 2


def test_backward_sees_the_old_values():
    x = paddle.to_tensor([1.0, 3.0], stop_gradient=False)
    square, product = x * 1, paddle.to_tensor([10.0, 20.0])
    (square.multiply_(square) + product.multiply_(x)).backward()
    assert x.grad.tolist() == [12, 26]


def test_write_through_a_view_reaches_the_gradient():
    x = paddle.to_tensor([1.0, 2.0, 3.0], stop_gradient=False)
    y = x * 1
    y[:2].scale_(10.0)
    y.backward()
    assert (y.tolist(), x.grad.tolist()) == ([10, 20, 3], [10, 10, 1])


def test_operand_may_overlap_the_target(run):
    def symmetric(x):
        x = x.clone()
        return x.add_(x.T)

    assert_allclose(run(symmetric, X[:, :3])[0], X[:, :3] + X[:, :3].T)


def test_backward_refuses_a_saved_tensor_that_a_twin_changed():
    x, factor = paddle.ones([2], requires_grad=True), paddle.ones([2])
    y = x * factor
    factor.exp_()
    with pytest.raises(RuntimeError, match="inplace"):
        y.backward()


def test_amp_does_not_round_the_target():
    x = paddle.full([2], 1.0001)
    with paddle.amp.auto_cast(custom_white_list={"add"}):
        assert x.clone().add_(0).equal_all(x)


def test_filling_and_copying(run):
    def fill(x):
        x = x.clone()
        x[0].fill_(2)
        x[1].zero_()
        x[2, :2].copy_(paddle.to_tensor([5]))
        x[2, 2:].set_value([0.1, 7])
        return x

    assert run(fill, X)[0].tolist() == [[2] * 4, [0] * 4, [5, 5, 0.1, 7]]


@pytest.mark.parametrize("method", ["set_value", "copy_"])
def test_a_leaf_stays_one_when_it_is_given_values(method):
    leaf, source = paddle.zeros([2], requires_grad=True), paddle.ones([2], requires_grad=True)
    getattr(leaf, method)(source)
    (leaf * leaf).backward()
    assert (leaf.is_leaf, leaf.grad.tolist(), source.grad) == (True, [2, 2], None)


def test_a_leaf_changes_only_without_gradients():
    leaf = paddle.ones([2], requires_grad=True)
    with pytest.raises(ValueError, match="leaf"):
        leaf.add_(1.0)
    with paddle.no_grad():
        leaf.add_(1.0)
    assert (leaf.tolist(), leaf.stop_gradient) == ([2, 2], False)
