import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle import to_tensor as tensor


def draw(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ii", [(3, 3)]),
        ("iji->ji", [(2, 3, 2)]),
        ("iii->i", [(2, 2, 2)]),
        ("ba", [(2, 3)]),
        ("i...j,j...", [(2, 3, 1, 4), (4, 5)]),
        ("ij,jk", [(2, 1), (3, 4)]),
        ("ij,jk", [(2, 1), (0, 4)]),
        ("bi, bj -> jbi", [(2, 3), (2, 4)]),
        ("bn,anm,bm->ba", [(2, 3), (4, 3, 5), (2, 5)]),
        ("a,b,c,d->dcba", [(1,), (2,), (3,), (2,)]),
        ("ab,bc,cd,de,ef,fg,ga", [(2, 2)] * 7),
    ],
)
def test_einsum_agrees_with_numpy(equation, shapes):
    arrays = [draw(*shape) for shape in shapes]
    found = paddle.einsum(equation, *map(tensor, arrays))
    assert_allclose(found.numpy(), np.einsum(equation, *arrays), strict=True)


@pytest.mark.parametrize("equation", ["", "i", "ijk", "ii", "i1", "ij,j", "ij->k", "ij->ii", "..j"])
def test_einsum_refuses_a_wrong_equation(equation):
    with pytest.raises(ValueError, match="einsum: got"):
        paddle.einsum(equation, paddle.ones([2, 3]))


def test_very_many_operands():
    swaps = [tensor([[0.0, 1.0], [1.0, 0.0]])] * 67
    assert paddle.linalg.multi_dot(swaps).tolist() == swaps[0].tolist()
    assert paddle.einsum(",".join(["ij"] * 67), swaps).item() == 2


def test_long_products_take_a_cheap_order():
    """From left to right, each would make a matrix of four terabytes."""
    size = 2**20
    column, row = paddle.ones([size, 1]), paddle.ones([1, size])
    assert paddle.linalg.multi_dot([column, row, column])[0].item() == size
    assert paddle.einsum("i,j,j->i", *[row[0]] * 3)[0].item() == size


@pytest.mark.parametrize(
    ("axes", "meaning"),
    [
        (1, 1),
        ([], 0),
        ([0, 2], ([0, 2], [0, 2])),
        ([[1]], ([1], [1])),
        ([[0, 1, 2], [1, 0]], ([0, 1, 2], [1, 0, 2])),
    ],
)
def test_the_forms_of_axes_for_tensordot(axes, meaning):
    x, y = draw(2, 2, 2), draw(2, 2, 2) + 1
    found = paddle.tensordot(tensor(x), tensor(y), axes)
    assert_allclose(found.numpy(), np.tensordot(x, y, meaning))


def test_addmm():
    x, large = paddle.eye(2), tensor([[2**60 + 1]])
    assert paddle.addmm(x * math.nan, x, x, beta=0.0, alpha=0.5).tolist() == (x / 2).tolist()
    assert paddle.addmm(large, large, tensor([[1]])).item() == 2**61 + 2
    assert x.addmm_(x, x) is x
    assert x.tolist() == [[2, 0], [0, 2]]
    with pytest.raises(ValueError, match="broadcasts"):
        paddle.addmm(paddle.ones([3, 2, 2]), x, x)


def test_small_products():
    x, y = draw(3, 2, 4), draw(5, 4)
    assert_allclose(paddle.inner(tensor(x), tensor(y)).numpy(), np.inner(x, y))
    assert_allclose(paddle.cross(tensor(x), tensor(x + 1)).numpy(), np.cross(x, x + 1, axis=0))
    assert_allclose(paddle.trace(tensor(x), 1, 0, 2).numpy(), np.trace(x, 1, 0, 2))
    assert paddle.trace(paddle.eye(2, dtype="int32")).dtype == paddle.int32
    assert paddle.vecdot(tensor([1j]), tensor([1j])).item() == 1


def test_the_forms_of_a_transpose():
    x = paddle.zeros([2, 3, 4])
    for y in x.transpose(0, -1), x.swapaxes(axis0=2, axis1=0), x.permute(2, 1, 0):
        assert y.shape == [4, 3, 2]
    assert x.transpose_(dim0=0, dim1=1) is x
    assert x.matrix_transpose().shape == [3, 4, 2]


def test_einsum_labels_have_a_case_only_where_the_result_needs_it():
    x, y = paddle.ones([2, 3]), paddle.ones([3, 4])
    with pytest.warns(UserWarning, match="no case") as caught:
        assert paddle.einsum("ij,Jk", x, y).tolist() == [[3] * 4] * 2
    assert caught[0].filename == __file__
    assert paddle.einsum("Bi,ia", x, y).shape == [4, 2]
    assert paddle.einsum("ni,iN->nN", x, y).shape == [2, 4]


def test_wrong_contractions_raise_paddles_class():
    with pytest.raises(AssertionError, match="einsum"):
        paddle.einsum("ij", paddle.ones([2]))
    with pytest.raises(AssertionError, match="tensordot"):
        paddle.tensordot(paddle.ones([2]), paddle.ones([3]), 1)
