"""The transforms nest, in eager mode, in a Program and under `to_static`."""

import warnings

import numpy as np
import pytest

import paddle
from paddle import func, nn, ops, static
from paddle.func import grad, hessian, jacfwd, jacrev, jvp, scan, vjp, vmap

X = np.random.default_rng(0).standard_normal((4, 3))
W = np.random.default_rng(1).standard_normal((3, 2))


def eagerly(function, *arrays):
    return function(*map(paddle.to_tensor, arrays)).numpy()


def compiled(function, *arrays):
    function = paddle.jit.to_static(function, full_graph=True)
    function(*(paddle.to_tensor(x + 1) for x in arrays))
    return eagerly(function, *arrays)


def in_a_program(function, *arrays):
    paddle.enable_static()
    feeds = [static.data(f"x{n}", [None, *x.shape[1:]], x.dtype) for n, x in enumerate(arrays[:1])]
    feeds += [static.data(f"x{n}", x.shape, x.dtype) for n, x in enumerate(arrays[1:], 1)]
    feed = {f"x{n}": x for n, x in enumerate(arrays)}
    return static.Executor().run(feed=feed, fetch_list=[function(*feeds)])[0]


def loss(w, x):
    return nn.functional.softplus(x @ w).sum()


def cubed(x):
    return (x**3).sum()


def decaying(xs, w):
    return scan(lambda h, x: ((h := 0.5 * h + x @ w), 2 * h), paddle.zeros([2], "float64"), xs)[1]


SLOPES = 1 / (1 + np.exp(-X @ W))
STEPS = np.tril(0.5 ** np.subtract.outer(*[np.arange(4.0)] * 2))
CASES = {
    "per-sample gradients": (
        lambda x, w: vmap(grad(loss), (None, 0))(w, x),
        X[:, :, None] * SLOPES[:, None],
    ),
    "gradient of a map": (
        lambda x, w: grad(lambda v: vmap(loss, (None, 0))(v, x).sum())(w),
        X.T @ SLOPES,
    ),
    "a third derivative": (lambda x, w: vmap(vmap(grad(grad(grad(paddle.sin)))))(x), -np.cos(X)),
    "jacrev": (
        lambda x, w: vmap(jacrev(lambda y: (y @ w).tanh()))(x),
        (1 - np.tanh(X @ W) ** 2)[..., None] * W.T,
    ),
    "jacfwd": (
        lambda x, w: vmap(jacfwd(lambda y: (y @ w).tanh()))(x),
        (1 - np.tanh(X @ W) ** 2)[..., None] * W.T,
    ),
    "hessian": (lambda x, w: vmap(hessian(cubed))(x), 6 * X[..., None] * np.eye(3)),
    "jvp of a gradient": (lambda x, w: jvp(grad(cubed), (x,), (x,))[1], 6 * X * X),
    "other axes": (lambda x, w: vmap(lambda a, b: a * b[0], (1, 0), 1)(x, w), X * W[:, 0]),
    "scan": (decaying, 2 * STEPS @ X @ W),
    "gradient of a scan": (
        lambda x, w: grad(lambda v: decaying(x, v).sum())(w),
        2 * (STEPS @ X).sum(0)[:, None] * np.ones(2),
    ),
    "map of a scan": (
        lambda x, w: vmap(decaying, (None, 0))(x, paddle.stack([w, -w]))[1],
        -2 * STEPS @ X @ W,
    ),
    "hessian of a scan": (
        lambda x, w: hessian(lambda s: (decaying(x, w * s) ** 2).sum())(w[0, 0]),
        np.array(8 * ((STEPS @ X @ W) ** 2).sum()),
    ),
    "checkpoint": (lambda x, w: grad(func.checkpoint(loss))(w, x), X.T @ SLOPES),
    "a branch": (
        lambda x, w: vmap(grad(lambda y: static.nn.cond(y[0] > 0, lambda: cubed(y), y.sum)))(x),
        np.where(X[:, :1] > 0, 3 * X * X, 1),
    ),
}


@pytest.mark.parametrize("run", [eagerly, compiled, in_a_program])
@pytest.mark.parametrize("name", CASES)
def test_nested_transforms(name, run):
    function, wanted = CASES[name]
    np.testing.assert_allclose(run(function, X, W), wanted, 1e-10, 1e-12, strict=True)


def test_an_inner_gradient_is_not_confused_with_an_outer_one():
    one = paddle.ones([])
    assert grad(lambda x: x * grad(lambda y: x + y)(one))(one).item() == 1


def test_a_result_has_history_only_if_something_that_it_read_has():
    x, w = paddle.ones([3]), paddle.full([3], 2.0)
    assert grad(lambda y: (y * y * w).sum())(x).stop_gradient
    w.stop_gradient = False
    grad(lambda y: (y * y * w).sum())(x).sum().backward()
    assert w.grad.tolist() == [2, 2, 2]


def test_trees_aux_values_and_several_positions():
    def f(pair, scale, z):
        return (pair["a"] * pair["b"]).sum() * scale + z, {"note": "text", "z": z * 2}

    x = paddle.to_tensor([1.0, 2])
    (by_pair, by_z), aux = grad(f, (0, -1), has_aux=True)({"b": x, "a": x * 3}, 10, x[0])
    assert (by_pair["a"].tolist(), by_pair["b"].tolist(), by_z.item()) == ([10, 20], [30, 60], 1)
    assert (aux["note"], aux["z"].item()) == ("text", 2)
    _, pull = vjp(lambda y: {"p": y, "q": y * 2}, x)
    assert pull({"q": x, "p": x * 0})[0].tolist() == [2, 4]


def test_python_may_branch_on_a_value_except_under_vmap():
    def piecewise(x):
        return x * x if x > 0 else -x

    assert [grad(piecewise)(paddle.to_tensor(x)).item() for x in (3.0, -3.0)] == [6, -1]
    assert grad(grad(piecewise))(paddle.to_tensor(3.0)).item() == 2
    with pytest.raises(ValueError, match="differs from item to item"):
        vmap(grad(piecewise))(paddle.ones([2]))


def test_randomness():
    x, drop = paddle.ones([2, 64]), nn.functional.dropout
    with pytest.raises(ValueError, match="expected the randomness"):
        vmap(drop)(x)
    assert paddle.equal_all(*vmap(drop, randomness="same")(x))
    assert not paddle.equal_all(*vmap(drop, randomness="different")(x))
    y, pull = vjp(drop, x)
    assert paddle.equal_all(pull(x)[0], y)


def test_chunks_and_shared_results():
    x = paddle.arange(10.0).reshape([5, 2])
    total, shared = vmap(lambda y: (y.sum(), x[0] * 2), out_dims=(0, None), chunk_size=2)(x)
    assert (total.tolist(), shared.tolist()) == ([1, 5, 9, 13, 17], [0, 2])


def test_a_layer_as_a_function_of_its_parameters():
    models = [
        nn.Sequential(nn.Conv2D(1, 2, 3), nn.ReLU(), nn.Flatten(), nn.Linear(8, 1)) for _ in "ab"
    ]
    x, (net, _) = paddle.randn([3, 1, 4, 4]), models
    before = net.parameters()

    def output(parameters, image):
        return func.functional_call(net, parameters, image[None]).sum()

    grads = vmap(grad(output), (None, 0))(dict(net.named_parameters()), x)
    net(x[1:2]).sum().backward()
    for name, p in net.named_parameters():
        np.testing.assert_allclose(grads[name][1], p.grad, 1e-5, 1e-6)
    ensemble = vmap(output, (0, None))(func.stack_module_state(models)[0], x[0])
    np.testing.assert_allclose(ensemble, [model(x[:1]).item() for model in models], 1e-5, 1e-6)
    assert all(p is q for p, q in zip(before, net.parameters(), strict=True))


def test_a_users_ops_keep_their_own_gradients(monkeypatch):
    for name in "my.rounded", "my.summed":
        monkeypatch.setitem(ops.TABLE, name, None)
        del ops.TABLE[name]
    rounded = paddle.register_op(
        "my.rounded", composition=lambda x: x.floor(), gradient=lambda g, out, x: g
    )
    summed = paddle.register_op(
        "my.summed",
        kernel=lambda xp, x: x.sum(),
        rule=lambda x: x.like(()),
        gradient=lambda g, out, x: 3 * g * paddle.ones_like(x),
    )
    x = paddle.to_tensor([[1.5, 2.5], [3.5, 4.5]])
    mapped = vmap(lambda y: summed(rounded(y)))
    assert mapped(x).tolist() == [3, 7]
    assert grad(lambda y: mapped(y).sum())(x).tolist() == [[3, 3], [3, 3]]


def test_a_pylayer_gives_its_gradient_or_refuses():
    class Doubling(paddle.autograd.PyLayer):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, g: g * 2)

    x = paddle.ones([2])
    assert vmap(grad(Doubling.apply))(x).tolist() == [2, 2]
    with pytest.raises(ValueError, match="gradient of a PyLayer"):
        grad(lambda y: vmap(Doubling.apply)(y).sum())(x)


def test_a_model_that_scans_and_maps_is_saved(tmp_path):
    def model(x):
        return decaying(vmap(grad(cubed))(x), paddle.to_tensor(W))

    with warnings.catch_warnings(action="error"):
        paddle.jit.save(model, tmp_path / "m", [static.InputSpec([None, 3], "float64")])
    np.testing.assert_allclose(paddle.jit.load(tmp_path / "m")(X), 6 * STEPS @ X**2 @ W)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: vmap(paddle.add)(x, x[:1]), r"sizes \[2, 1\]"),
        (lambda x: vmap(paddle.nonzero)(x), "may differ between items"),
        (lambda x: vmap(paddle.exp, out_dims=None)(x), "None in out_dims"),
        (lambda x: vmap(paddle.add, (0,))(x, x), "nested as the tensors are"),
        (lambda x: vmap(lambda y: y.add_(y))(x), "expected a pure function"),
        (lambda x: grad(paddle.exp)(x), "expected a 0-D tensor"),
        (lambda x: grad(paddle.sum)(x.astype("int64")), "expected float tensors"),
        (lambda x: jvp(paddle.exp, (x,), (x[0],)), "expected the shape"),
        (lambda x: scan(lambda h, y: (h + y, None), x[0, 0], x), "turns the states"),
        (lambda x: func.functional_call(nn.ReLU(), {"weight": x}, x), "unknown names"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(paddle.ones([2, 3]))
