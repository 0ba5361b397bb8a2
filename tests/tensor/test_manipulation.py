"""Reshaping, joining, scattering and creation against NumPy, in both modes."""

import itertools

import numpy as np
import pytest
from scipy.linalg import block_diag

import paddle
from paddle.testing.checker import assert_close
from paddle.testing.running import run_eagerly, run_recorded

CPU = paddle.CPUPlace()
WAYS = [run_eagerly, run_recorded, lambda *call: run_recorded(*call, unknown_rows=True)]
X = np.random.default_rng(0).normal(size=(4, 3, 2))
M, V = X[..., 0].copy(), X[:, 0, 1].copy()
ROWS, COUNTS = np.array([3, 0, 3]), np.array([2, 0, 1, 3])
COLUMNS = np.array([[2, 2], [0, -1], [1, 0], [1, 1]])


def put(x, index, values, ufunc=None):
    x = x.copy()
    ufunc.at(x, index, values) if ufunc else x.__setitem__(index, values)
    return x


def each(names, *arguments):
    return [getattr(np, name)(*arguments) for name in names.split()]


LINES = np.arange(4)[:, None]
CASES = {
    "sizes one by one": (
        lambda x: [
            x.reshape(-1, 2),
            x.view(2, -1),
            x.expand(2, -1, 3),
            x.tile(1, 2),
            x.repeat(2, 1),
        ],
        [M],
        [M.reshape(-1, 2), M.reshape(2, -1), [M, M], np.tile(M, 2), np.tile(M, (2, 1))],
    ),
    "unflatten": (lambda x: x.unflatten(0, [2, -1]).ravel(), [M], [M.ravel()]),
    "at least": (
        lambda x: [*paddle.atleast_1d(x[0], 2), x.atleast_2d(), x.atleast_3d()],
        [V],
        [V[:1], [2], V[None], V[None, :, None]],
    ),
    "bytes": (
        lambda x: [x.view("int16"), x.as_complex(), x.view_as_complex().as_real()],
        [X],
        [X.view("int16"), X.view(complex)[..., 0], X],
    ),
    "stacks": (
        lambda x: [getattr(paddle, f"{n}stack")([x, x]) for n in ("h", "v", "d", "column_")],
        [V],
        each("hstack vstack dstack column_stack", [V, V]),
    ),
    "block_diag": (lambda m, v: paddle.block_diag([m, v]), [M, V], [block_diag(M, V)]),
    "broadcast": (
        lambda m, v: paddle.broadcast_tensors([m, v[:, None]]),
        [M, V],
        np.broadcast_arrays(M, V[:, None]),
    ),
    "multiplex": (
        lambda m, index: paddle.multiplex([m, -m], index % 2),
        [M, COUNTS[:, None]],
        [M * [[1], [1], [-1], [-1]]],
    ),
    "splits": (
        lambda x: [
            *x.tensor_split(3),
            *x.hsplit([2, 1]),
            *x.dsplit(2),
            *x.split_with_sizes([1, 3]),
        ],
        [X],
        [*np.array_split(X, 3), *np.hsplit(X, [2, 1]), *np.dsplit(X, 2), X[:1], X[1:]],
    ),
    "rot90": (
        lambda x: [x.rot90(k, [2, 0]) for k in range(-1, 3)],
        [X],
        [np.rot90(X, k, (2, 0)) for k in range(-1, 3)],
    ),
    "repeat_interleave": (
        lambda x, n: [
            x.repeat_interleave(2),
            x.repeat_interleave(n, 0),
            x.repeat_interleave(n, dim=0, output_size=6),
        ],
        [M, COUNTS],
        [M.repeat(2), M.repeat(COUNTS, 0), M.repeat(COUNTS, 0)],
    ),
    "boxes": (
        lambda x, n: [x.narrow(0, -n, 2), paddle.crop(x, [-1, 1], [n, 2]), x.unfold(0, 2, 2)],
        [M, np.array(3)],
        [M[1:3], M[3:, 2:], M.reshape(2, 2, 3).swapaxes(1, 2)],
    ),
    "as_strided": (
        lambda x: [x.as_strided([2, 2], [3, -1], 8), x.T[1:].as_strided([3], [4])],
        [M],
        [M[:2, 1::-1], M.ravel()[::4]],
    ),
    "regular scatters": (
        lambda x, v: [
            x.select_scatter(v, 1, -1),
            x.slice_scatter(v[:, None], [1], [0], [3], [2]),
            x.diagonal_scatter(v[1:], -1),
        ],
        [M, V],
        [
            put(M, np.s_[:, -1], V),
            put(M, np.s_[:, ::2], V[:, None]),
            put(M, ([1, 2, 3], [0, 1, 2]), V[1:]),
        ],
    ),
    "diagonals": (
        lambda x: [x.diagonal(1, dim1=2, dim2=0), x[0].diagflat(1), x[:, 0, 0].diag_embed(-1)],
        [X],
        [X.diagonal(1, 2, 0), np.diagflat(X[0], 1), np.diag(X[:, 0, 0], -1)],
    ),
    "fill_diagonal_": (
        lambda x: [
            x.clone().fill_diagonal_(9, -1),
            x[:, :1].clone().fill_diagonal_(9, wrap=True),
            paddle.zeros([2, 2, 2]).fill_diagonal_(1).ravel(),
        ],
        [M],
        [put(M, ([1, 2, 3], [0, 1, 2]), 9), put(M[:, :1], [0, 2], 9), np.eye(8)[[0, 7]].sum(0)],
    ),
    "take": (
        lambda x, n: [x.take(n - 3), x.take(n * 9, "wrap"), x.take(n * 9 - 1, "clip")],
        [M, ROWS],
        [M.take(ROWS - 3), M.take(ROWS * 9, mode="wrap"), M.take(ROWS * 9 - 1, mode="clip")],
    ),
    "dim first": (
        lambda x, n: [
            x.gather(1, n[:2]),
            paddle.gather(input=x, dim=1, index=n),
            x.scatter(1, n, value=7.0),
            x.scatter(1, n, x, reduce="multiply"),
            x.scatter_add(1, n, x),
        ],
        [M, COLUMNS],
        [
            M[LINES, COLUMNS][:2],
            M[LINES, COLUMNS],
            put(M, (LINES, COLUMNS), 7),
            put(M, (LINES, COLUMNS), M[:, :2], np.multiply),
            put(M, (LINES, COLUMNS), M[:, :2], np.add),
        ],
    ),
    "slices at an index": (
        lambda x, n: [
            x.index_add(n, 0, x[1:]),
            x.clone().index_add_(0, n, x[1:], alpha=2),
            x.index_fill(n, 0, 5),
            x.index_fill(dim=0, index=n, value=5),
            x.scatter_nd_add(n[:, None], x[1:]),
            paddle.scatter_nd(n[:, None], x[1:], [4, 3]) + x,
        ],
        [M, ROWS],
        [
            *(put(M, ROWS, alpha * M[1:], np.add) for alpha in (1, 2)),
            *[put(M, ROWS, 5)] * 2,
            *[put(M, ROWS, M[1:], np.add)] * 2,
        ],
    ),
    "masked_scatter": (
        lambda x, values: x.masked_scatter(x > 0, values),
        [M, X],
        [put(M, M > 0, X.ravel()[: (M > 0).sum()])],
    ),
    "tables": (
        lambda v, n: [v.vander(), n.vander(3, True), paddle.cartesian_prod([v, v[:2]])],
        [V, ROWS + 2**30],
        [np.vander(V), np.vander(ROWS + 2**30, 3, True), list(itertools.product(V, V[:2]))],
    ),
    "combinations": (
        lambda v: [v.combinations(3), v.combinations(2, True), v.combinations(5)],
        [V],
        [
            list(itertools.combinations(V, 3)),
            list(itertools.combinations_with_replacement(V, 2)),
            np.empty((0, 5)),
        ],
    ),
    "ranges": (
        lambda v: [
            paddle.range(0, 0.3, 0.1),
            paddle.range(4, 1, -2),
            paddle.logspace(0, 9, 10, dtype="int64"),
            paddle.tril_indices(3, 4, 1),
            paddle.triu_indices(3, offset=1),
        ],
        [V],
        [
            [0, 0.1, 0.2, 0.3],
            [4, 2],
            10 ** np.arange(10),
            np.tril_indices(3, 1, 4),
            np.triu_indices(3, 1),
        ],
    ),
    "new shapes in place": (
        lambda x: [
            x.clone().reshape_([-1, 2]).unsqueeze_(0).flatten_().cast_("float32"),
            x.clone().resize_([5]),
            x.clone().resize_([2, 7]),
            x.new_zeros(2, 1).set_(x, [2], [3], 8),
        ],
        [M],
        [M.ravel(), M.ravel()[:5], np.append(M, [0, 0]).reshape(2, 7), M[:2, 1]],
    ),
}


@pytest.mark.parametrize("run", WAYS, ids=["eager", "recorded", "unknown"])
@pytest.mark.parametrize("name", CASES)
def test_against_numpy(name, run):
    function, arrays, expected = CASES[name]
    assert_close(run(function, arrays, CPU), expected)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8"])
@pytest.mark.parametrize(
    ("reduce", "with_self", "without"),
    [
        ("sum", [4, 5, 3], [2, 5, 0]),
        ("prod", [-16, 5, 0], [-8, 5, 0]),
        ("mean", [4 / 3, 5, 1.5], [1, 5, 0]),
        ("amax", [4, 5, 3], [4, 5, 0]),
        ("amin", [-2, 5, 0], [-2, 5, 0]),
    ],
)
def test_every_reduction(reduce, with_self, without, dtype):
    x, src = paddle.to_tensor([2, 5, 3], dtype), paddle.to_tensor([4, 0, -2], dtype)
    for include_self, expected in (True, with_self), (False, without):
        out = x.scatter_reduce(
            0, paddle.to_tensor([0, -1, 0]), src, reduce, include_self=include_self
        )
        np.testing.assert_array_equal(out, np.array(expected).astype(dtype), strict=True)


@pytest.mark.parametrize(
    ("reduce", "values", "own", "given"),
    [
        ("mul", [0.0, 3.0, 0.0], [0, 0], [6, 0, 5]),
        ("amax", [2.0, 1.0, 6.0], [0.5, 0], [0.5, 0, 1]),
    ],
)
def test_reductions_at_zeros_and_ties(reduce, values, own, given):
    x, values = (paddle.to_tensor(data, stop_gradient=False) for data in ([2.0, 5.0], values))
    x.put_along_axis(paddle.to_tensor([0, 0, 1]), values, 0, reduce).sum().backward()
    assert (x.grad.tolist(), values.grad.tolist()) == (own, given)


VIEWS = {
    "diagonal": (lambda x: x.diagonal(-1), ([1, 2, 3], [0, 1, 2])),
    "unfold": (lambda x: x.T.unfold(1, 1, 3), [0, 3]),
    "as_strided": (lambda x: x[1:].as_strided([2], [3], 8), ([0, 1], [1, 1])),
    "narrow": (lambda x: x.narrow(1, 1, 2), np.s_[:, 1:]),
    "split_with_sizes": (lambda x: x.split_with_sizes([2, 2])[1], np.s_[2:]),
    "set_": (lambda x: x.new_empty(0).set_(x), ...),
}


@pytest.mark.parametrize("run", WAYS, ids=["eager", "recorded", "unknown"])
@pytest.mark.parametrize("name", VIEWS)
def test_a_write_through_a_view_reaches_its_base_and_the_gradient(name, run):
    view, index = VIEWS[name]

    def function(x):
        y = x.requires_grad_().clone()
        view(y).scale_(3)
        return y, *paddle.grad(y.sum(), x)

    factors = put(np.ones_like(M), index, 3)
    assert_close(run(function, [M], CPU), [M * factors, factors])


@pytest.mark.parametrize("run", WAYS, ids=["eager", "recorded", "unknown"])
@pytest.mark.parametrize(
    ("error", "function"),
    [
        (ValueError, lambda x: x.as_strided([13], [1])),
        (ValueError, lambda x: x[2:].as_strided([2], [-1])),
        (ValueError, lambda x: x.as_strided([2], [2**62])),
        (ValueError, lambda x: x.as_strided([2], [1], 4)),
        (ValueError, lambda x: x.T.detach().as_strided([2], [1], 96)),
        (ValueError, lambda x: x.unfold(0, 5, 1)),
        (ValueError, lambda x: x.narrow(0, 3, 2)),
        (ValueError, lambda x: x.T.view(-1)),
        (ValueError, lambda x: x.T.as_complex()),
        (ValueError, lambda x: x.diagonal(0, 1, -1)),
        (ValueError, lambda x: x.scatter(1, paddle.zeros([5, 1], "int64"), 1.0)),
        (ValueError, lambda x: x.gather(1, paddle.zeros([5, 1], "int64"))),
        (ValueError, lambda x: x.index_add(paddle.to_tensor([0]), 0, x)),
        (ValueError, lambda x: x.repeat_interleave(paddle.to_tensor([1, -1, 1]), 1)),
        (ValueError, lambda x: x.repeat_interleave(paddle.to_tensor([1]), 1, output_size=4)),
        (IndexError, lambda x: x.put_along_axis(paddle.to_tensor([[3]]), 1, 1)),
        (IndexError, lambda x: x.put_along_axis(paddle.to_tensor([[-4]]), 1, 1)),
        (IndexError, lambda x: x.masked_scatter(x == x, x[0])),
        (IndexError, lambda x: paddle.multiplex([x], paddle.ones([4], "int32"))),
    ],
)
def test_what_does_not_fit_is_refused(error, function, run):
    with pytest.raises(error, match=r"InvalidArgument|OutOfRange"):
        run(function, [M], CPU)


@pytest.mark.parametrize("name", ["tril_indices", "triu_indices"])
@pytest.mark.parametrize("shape", [(3, 5), (5, 3), (0, 2), (2, 0)])
def test_indices_of_a_triangle_at_any_offset(name, shape):
    for offset in (-9, -1, 0, 2, 9):
        expected = getattr(np, name)(shape[0], offset, shape[1])
        np.testing.assert_array_equal(getattr(paddle, name)(*shape, offset), expected)


@pytest.mark.parametrize("run", WAYS)
@pytest.mark.parametrize(
    ("cut", "widths"),
    [
        (lambda x: paddle.split(x, [3, 0, -1, 1], 1), [3, 0, 66, 1]),
        (lambda x: paddle.tensor_split(x, 3, -1), [24, 23, 23]),
        (lambda x: paddle.chunk(x, 35, 1), [2] * 35),
        (lambda x: paddle.unbind(x, 1), [1] * 70),
    ],
)
def test_parts_and_their_gradient_when_one_is_unused(cut, widths, run):
    def slopes(x):
        x.stop_gradient = False
        parts = cut(x)
        total = sum(n * part.sum() for n, part in enumerate(parts) if n)
        return *parts, *paddle.grad(total, x)

    x = np.arange(140.0).reshape(2, 70)
    *parts, grad = run(slopes, [x], CPU)
    np.testing.assert_array_equal(np.column_stack(parts), x)
    np.testing.assert_array_equal(grad, [np.repeat(range(len(widths)), widths)] * 2)


def test_many_unbound_parts_are_views_that_gradients_follow():
    leaf = paddle.ones([70, 2]).requires_grad_(True)
    x = leaf * 1
    x.unbind()[41].scale_(3.0)
    x.sum().backward()
    expected = put(np.ones((70, 2)), 41, 3)
    np.testing.assert_array_equal([x.numpy(), leaf.grad.numpy()], [expected] * 2)


@pytest.mark.parametrize("run", WAYS)
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_index_add_along_any_axis_takes_negative_and_repeated_indices(axis, run):
    index = np.array([-1, 0, 1, -1])
    values = X.take([0, 1, 1, 0], axis)
    (got,) = run(
        lambda x, values: x.index_add(paddle.to_tensor(index), axis, values), [X, values], CPU
    )
    np.testing.assert_allclose(got, put(X, (slice(None),) * axis + (index,), values, np.add))
