import math

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import linalg
from paddle import to_tensor as tensor
from paddle.ops import Sample
from paddle.ops.linalg.matrices import adjoint
from paddle.testing import check_op

SINGULAR = [[1.0, 2.0], [2.0, 4.0]]


def draw(*shape, dtype="float64"):
    real, imaginary = np.random.default_rng(sum(shape)).standard_normal((2, *shape))
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def definite(*shape, dtype="float64"):
    x = draw(*shape, dtype=dtype)
    return x @ x.conj().mT / shape[-1] + np.eye(shape[-1], dtype=dtype)


def gradient(function, x):
    x = tensor(x, stop_gradient=False)
    return paddle.grad(function(x).sum(), x)[0].numpy()


def projector(columns):
    return columns @ adjoint(columns)


def polar_and_projectors(x):
    u, values, vh = linalg.svd(x)
    return u @ vh, values, projector(u[:, :1]), projector(adjoint(vh[:1]))


def eigenvalues_and_projector(x):
    values, vectors = linalg.eigh(x + adjoint(x), "U")
    return values, projector(vectors[:, :1])


def eigenvalues_and_sizes(x):
    values, vectors = linalg.eig(x)
    return values, vectors.abs()


WELL_DEFINED = {
    "cholesky": ((3, 3), lambda x: linalg.cholesky(projector(x) + paddle.eye(3))),
    "cholesky_upper": ((3, 3), lambda x: linalg.cholesky(projector(x) + paddle.eye(3), True)),
    "svd_tall": ((3, 2), polar_and_projectors),
    "svd_wide": ((2, 3), polar_and_projectors),
    "svd_complement": ((4, 2), lambda x: projector(linalg.svd(x, True)[0][:, 2:])),
    "qr_complement": ((4, 2), lambda x: projector(linalg.qr(x, "complete")[0][:, 2:])),
    "eigh": ((3, 3), eigenvalues_and_projector),
    "eigvalsh": ((3, 3), lambda x: linalg.eigvalsh(x + adjoint(x))),
    "eig": ((3, 3), eigenvalues_and_sizes),
    "pinv_deficient": ((3, 2), lambda x: linalg.pinv(projector(x), 1e-9, hermitian=True)),
}


@pytest.mark.parametrize("name", WELL_DEFINED)
def test_gradients_of_what_no_choice_of_phase_or_triangle_changes(name):
    shape, function = WELL_DEFINED[name]
    op = paddle.register_op(f"test.{name}", composition=function, replace=True)
    try:
        check_op(op, [Sample(shape)], ["float64", "complex128"])
    finally:
        del paddle.ops.TABLE[op.name]


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("shape", [(2, 70, 70), (3, 700, 3, 3)])
def test_large_matrices_and_large_batches(shape, dtype):
    x, y = definite(*shape, dtype=dtype), draw(*shape[:-1], 2, dtype=dtype)
    a, b = tensor(x), tensor(y)
    close = lambda got, want: assert_allclose(got.numpy(), want, rtol=2e-4, atol=2e-4)  # noqa: E731
    for upper in (False, True):
        half = a.triu() if upper else a.tril()
        close(linalg.cholesky(half, upper), np.linalg.cholesky(x, upper=upper))
        close(linalg.eigvalsh(half, "LU"[upper]), np.linalg.eigvalsh(x))
        values, vectors = linalg.eigh(half, "LU"[upper])
        close(vectors * values.unsqueeze(-2) @ adjoint(vectors), x)
        close(half @ linalg.triangular_solve(a, b, upper), y)
    close(a @ linalg.solve(a, b), y)
    close(linalg.slogdet(a)[1], np.linalg.slogdet(x)[1])
    for part in (a[..., 1:], a[..., 1:, :]):
        u, values, vh = linalg.svd(part)
        close(u * values.unsqueeze(-2) @ vh, part.numpy())
        close(linalg.svdvals(part), values.numpy())
        close(paddle.matmul(*linalg.qr(part, "complete")), part.numpy())
        close(linalg.qr(part, "r"), linalg.qr(part)[1].numpy())
        close(
            linalg.multi_dot(
                [m.reshape([-1, *m.shape[-2:]])[-1] for m in linalg.lu_unpack(*part.lu())]
            ),
            part.reshape([-1, *part.shape[-2:]])[-1].numpy(),
        )


@pytest.mark.parametrize("size", [2, 70])
def test_singular_and_indefinite_matrices_are_refused(size):
    zeros = paddle.zeros([size, size])
    for call in linalg.inv, lambda x: x.solve(x), lambda x: x.matrix_power(-1):
        with pytest.raises(ValueError, match="singular"):
            call(zeros)
    with pytest.raises(ValueError, match="not positive definite"):
        linalg.cholesky(-paddle.eye(size))


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_matrices_that_are_not_finite(bad):
    x = tensor([[bad, 1.0], [1.0, 2.0]])
    for name in "svd", "svdvals", "eig", "eigvals", "eigh", "eigvalsh", "pinv", "matrix_rank":
        with pytest.raises(ValueError, match="finite"):
            getattr(linalg, name)(x)
    for name in ["det", "slogdet", "matrix_exp", "cholesky"]:
        assert not getattr(linalg, name)(x).isfinite().all()
    assert_array_equal(linalg.eigvalsh(tensor([[1.0, bad], [0.0, 2.0]])).numpy(), [1, 2])


def test_singular_matrices_where_they_have_an_answer():
    x = tensor(SINGULAR)
    assert linalg.slogdet(x).tolist() == [0, -math.inf]
    assert_allclose(gradient(linalg.det, SINGULAR), [[4, -2], [-2, 1]], rtol=1e-5)
    assert not np.isfinite(gradient(lambda x: linalg.slogdet(x)[1], SINGULAR)).any()
    assert linalg.cond(x, 1).item() == linalg.cond(x * 0).item() == math.inf
    assert linalg.matrix_rank(x).item() == 1
    assert [y.tolist() for y in linalg.lu(x, get_infos=True)] == [[[2, 4], [0.5, 0]], [2, 2], 2]
    assert_allclose(linalg.lstsq(x, x[:, :1])[0].numpy(), [[0.2], [0.4]], rtol=1e-5)


def test_equal_values_have_gradients_where_their_vectors_are_unused():
    eye = np.eye(3)
    for function in lambda x: linalg.eigh(x)[0], lambda x: linalg.svd(x)[1], linalg.svdvals:
        assert_allclose(gradient(function, eye), eye)
    assert_allclose(gradient(lambda x: linalg.eigvals(x).real(), eye), eye)
    assert_allclose(gradient(linalg.pinv, eye), -np.ones((3, 3)))
    assert np.isfinite(gradient(lambda x: linalg.svd(x)[1], np.zeros((3, 2)))).all()


def test_the_gradient_of_cholesky_is_symmetric():
    x = definite(3, 3)
    found = gradient(lambda x: 2 * linalg.cholesky(x).diagonal().log(), x)
    assert_allclose(found, np.linalg.inv(x))


def test_solve_takes_vectors_batches_and_either_side():
    x, y = definite(2, 3, 3), draw(2, 3, 4)
    solved = np.linalg.solve(x, y)
    assert_allclose(linalg.solve(tensor(x), tensor(y[..., 0])).numpy(), solved[..., 0])
    assert_allclose(linalg.solve(tensor(x), tensor(y[0, :, 0])).numpy()[0], solved[0, :, 0])
    assert_allclose(linalg.solve(A=tensor(x[0]), B=tensor(y)).numpy(), np.linalg.solve(x[0], y))
    assert_allclose(linalg.solve(tensor(x), tensor(y.mT), left=False).numpy() @ x, y.mT)
    found = linalg.triangular_solve(tensor(x[0]), tensor(y), transpose=True)
    assert_allclose(np.triu(x[0]).T @ found.numpy(), y)
    assert_allclose(linalg.lu_solve(tensor(y), *linalg.lu(tensor(x))).numpy(), solved)
    assert_allclose(tensor(y).cholesky_solve(tensor(x).cholesky()).numpy(), solved)


def test_pivots_are_checked():
    with pytest.raises(IndexError, match="pivot 3"):
        linalg.lu_unpack(paddle.eye(2), tensor([1, 3], "int32"))


@pytest.mark.parametrize(
    ("driver", "shapes"),
    [(None, [[0], [], [0]]), ("gels", [[1], [0], [0]]), ("gelsd", [[1], [], [2]])],
)
def test_the_driver_of_lstsq_chooses_its_results(driver, shapes):
    results = linalg.lstsq(tensor(draw(4, 2)), tensor(draw(4, 1)), driver=driver)
    assert [x.shape for x in results] == [[2, 1], *shapes]


def test_tolerances_for_each_matrix():
    x = paddle.diag(tensor([4.0, 2.0, 1.0])).tile([2, 1, 1])
    assert linalg.matrix_rank(x, tensor([1.5, 3.0])).tolist() == [2, 1]
    assert linalg.matrix_rank(x, atol=1.5, rtol=tensor([0.0, 0.6])).tolist() == [2, 1]
    assert linalg.pinv(x, tensor([0.1, 0.3]))[:, 2, 2].tolist() == [1, 0]


def test_reflectors_as_lapack_leaves_them():
    x = draw(4, 3, dtype="complex128")
    (packed, tau), _ = scipy.linalg.qr(x, mode="raw")
    found = linalg.householder_product(tensor(packed), tensor(tau))
    assert_allclose(found.numpy(), np.linalg.qr(x)[0])


def test_matrix_exp_scales_each_matrix_by_itself():
    x = draw(3, 3) * np.array([1e-9, 1, 40])[:, None, None]
    assert_allclose(linalg.matrix_exp(tensor(x)).numpy(), scipy.linalg.expm(x), rtol=1e-10)


def test_low_rank_estimates_are_exact_for_low_ranks():
    x = draw(2, 9, 2) @ draw(2, 2, 7)
    for function, wanted in (linalg.svd_lowrank, x), (linalg.pca_lowrank, x - x.mean(1)[:, None]):
        u, values, v = (y.numpy() for y in function(tensor(x)))
        assert values.shape == (2, 6)
        assert_allclose(u * values[:, None] @ v.mT, wanted, atol=1e-12)


@pytest.mark.parametrize(("dtype", "size"), [("float32", 1e30), ("float64", 1e-200)])
def test_norms_neither_overflow_nor_underflow(dtype, size):
    x = tensor([3 * size, -4 * size], dtype)
    for p, wanted in (2, 5), (3, 91 ** (1 / 3)), (-2, 2.4):
        assert_allclose(paddle.norm(x, p).item(), wanted * size, rtol=1e-6)
    assert_allclose(gradient(paddle.norm, x.numpy()), [0.6, -0.8], rtol=1e-6)


def test_norms_in_their_corners():
    x = tensor([[1.0, 2.0], [3.0, 4.0]])
    assert [x.norm(1).item(), x.norm(1, [0, 1]).item(), x.norm(1, [1, 0]).item()] == [10, 6, 7]
    assert_allclose(x.norm("nuc").item(), 34**0.5, rtol=1e-6)
    assert linalg.vector_norm(paddle.zeros([0, 2]), math.inf, 0).tolist() == [0, 0]
    assert paddle.norm(tensor([math.inf, 1.0]), 3).item() == math.inf
    assert_array_equal(gradient(paddle.norm, np.zeros(2)), 0)


def test_cdist_keeps_its_digits_for_near_points():
    x = draw(30, 4, dtype="float32") + 100
    wanted = np.linalg.norm(x[:, None] - x, axis=-1)
    assert_allclose(paddle.cdist(tensor(x), tensor(x)).numpy(), wanted, atol=1e-5)
    assert np.isfinite(gradient(lambda x: paddle.cdist(x, x), x)).all()


def test_covariances():
    x = draw(5, 2)
    assert_allclose(linalg.cov(tensor(x), rowvar=False, ddof=False).numpy(), np.cov(x.T, ddof=0))
    assert linalg.corrcoef(tensor(x[:, 0])).shape == []
    for weights, message in ([1, -1], "negative"), ([1, 0.5], "fractions"):
        with pytest.raises(ValueError, match=message):
            linalg.cov(tensor(x), fweights=tensor(weights))
