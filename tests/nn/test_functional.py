import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import paddle
import paddle.nn.functional as F
from paddle import nn, static
from paddle import to_tensor as tensor
from paddle.engine import mode

RANDOM = np.random.default_rng(0)
X, Y, WEIGHT = RANDOM.normal(size=(5, 4)), RANDOM.random((5, 4)), RANDOM.random(4)
LABELS = np.array([0, 3, 1, 1, 2])
LOGS = X - np.log(np.exp(X).sum(1, keepdims=True))
SELU = 1.0507009873554805

#: A layer, its limits at minus and plus infinity, and those of its slope.
LIMITS = [
    *((layer, (0, inf), (0, 1)) for layer in (nn.ReLU, nn.GELU, nn.Silu, nn.Swish, nn.Mish)),
    *((layer, (0, inf), (0, 1)) for layer in (nn.Softplus, nn.Hardswish)),
    (lambda: nn.GELU("tanh"), (0, inf), (0, 1)),
    (lambda: nn.LeakyReLU(0), (0, inf), (0, 1)),
    (nn.LeakyReLU, (-inf, inf), (0.01, 1)),
    (nn.ELU, (-1, inf), (0, 1)),
    (lambda: nn.CELU(2), (-2, inf), (0, 1)),
    (nn.SELU, (-1.7580993, inf), (0, SELU)),
    (nn.LogSigmoid, (-inf, 0), (1, 0)),
    (nn.ReLU6, (0, 6), (0, 0)),
    *((layer, (0, 1), (0, 0)) for layer in (nn.Sigmoid, nn.Hardsigmoid)),
    *((layer, (-1, 1), (0, 0)) for layer in (nn.Tanh, nn.Hardtanh, nn.Softsign)),
]


@pytest.mark.parametrize(("layer", "ends", "slopes"), LIMITS)
def test_activations_are_right_at_the_extremes(evaluate, layer, ends, slopes):
    x = tensor([-inf, inf, -1e30, 1e30, nan], stop_gradient=False)
    y = layer()(x)
    values, grad = evaluate(y, *mode.gradients([y], [x], [None]))
    far = [
        end if np.isfinite(end) else np.sign(end) * 1e30 * s
        for end, s in zip(ends, slopes, strict=True)
    ]
    assert_allclose(values, [*ends, *far, nan], rtol=1e-6, atol=1e-30)
    assert_allclose(grad[:4], slopes * 2, rtol=1e-6, atol=1e-30)


def test_small_tails_keep_their_precision(evaluate):
    x = tensor([-40.0])
    tails = evaluate(F.softplus(x), -F.log_sigmoid(-x), F.silu(x) / -40, F.mish(x) / -40)
    assert_allclose(tails, np.exp(-40), rtol=1e-5)


def test_in_place_activations_have_gradients(evaluate):
    x = tensor([-1.0, 2.0], stop_gradient=False)
    y = x * 1
    F.silu(F.relu_(y), inplace=True)
    gate = 1 / (1 + np.exp(-2))
    expected = [0, 2 * gate], [0, gate * (3 - 2 * gate)]
    assert_allclose(evaluate(y, *mode.gradients([y], [x], [None])), expected, rtol=1e-6)


def test_losses(evaluate):
    x, y, labels, weight = map(tensor, (X, Y, LABELS, WEIGHT))
    picked, shares = -LOGS[range(5), LABELS], WEIGHT[LABELS] * (LABELS != 1)
    p = 1 / (1 + np.exp(-X))
    cases = [
        (nn.CrossEntropyLoss()(x, labels), picked.mean()),
        (nn.CrossEntropyLoss(weight, 1)(x, labels), np.average(picked, weights=shares)),
        (nn.NLLLoss(weight, 1, "none")(tensor(LOGS), labels), picked * shares),
        (F.cross_entropy(x, labels[:, None], reduction="none"), picked[:, None]),
        (F.cross_entropy(x, labels, label_smoothing=0.2), 0.8 * picked.mean() - 0.2 * LOGS.mean()),
        (
            F.cross_entropy(x.T, y.T, reduction="none", soft_label=True, axis=0),
            -(Y * LOGS).sum(1)[None],
        ),
        (F.cross_entropy(x, F.one_hot(labels, 4).astype("int64"), soft_label=True), picked.mean()),
        (nn.MSELoss("sum")(x, y), ((X - Y) ** 2).sum()),
        (nn.L1Loss()(x, y), abs(X - Y).mean()),
        (
            nn.BCEWithLogitsLoss(pos_weight=weight)(x, y),
            -(WEIGHT * Y * np.log(p) + (1 - Y) * np.log(1 - p)).mean(),
        ),
    ]
    for got, (_, expected) in zip(evaluate(*(case[0] for case in cases)), cases, strict=True):
        assert_allclose(got, expected, strict=True)


def test_losses_of_certain_predictions_are_zero(evaluate):
    logits = tensor([[inf, -inf]])
    binary = F.binary_cross_entropy_with_logits(logits, tensor([[1.0, 0.0]]))
    masked = F.cross_entropy(tensor([[3.0, -inf]]), tensor([0]))
    assert evaluate(binary, masked, F.nll_loss(tensor([[0, -inf]]), tensor([0]))) == [0, 0, 0]


def test_normalize_has_a_finite_gradient_at_zero(evaluate):
    x = tensor([[0.0, 0.0], [3.0, 4.0]], stop_gradient=False)
    y = F.normalize(x, epsilon=0.5)
    values, grad = evaluate(y, *mode.gradients([y], [x], [None]))
    assert_allclose(values, [[0, 0], [0.6, 0.8]], rtol=1e-6)
    assert_array_equal(grad[0], [2, 2])


def test_embedding_flatten_linear_and_layer_norm(evaluate):
    embedding, linear = nn.Embedding(4, 3, padding_idx=-1), nn.Linear(6, 5)
    net = nn.Sequential(embedding, nn.Flatten(), linear, nn.LayerNorm(5, 0.1))
    out, table, weight = evaluate(net(tensor([[0, 3], [2, 1]])), embedding.weight, linear.weight)
    hidden = table[[[0, 3], [2, 1]]].reshape(2, 6) @ weight
    expected = (hidden - hidden.mean(1)[:, None]) / np.sqrt(hidden.var(1)[:, None] + 0.1)
    assert_allclose(out, expected, atol=1e-6)
    assert table[:3].all() and not table[3].any()


def test_dropout_keeps_the_mean(evaluate):
    x = paddle.ones([100, 100])
    dropped, rows, tested, scaled = evaluate(
        nn.Dropout(0.75)(x),
        F.dropout(x, axis=0),
        nn.Dropout().eval()(x),
        F.dropout(x, 0.75, training=False, mode="downscale_in_infer"),
    )
    assert set(dropped.flat) == {0, 4} and abs(dropped.mean() - 1) < 0.06
    assert set(rows.sum(1)) == {0, 200}
    assert (tested == 1).all() and (scaled == 0.25).all()


def test_a_program_cloned_for_test_drops_nothing():
    paddle.enable_static()
    out = nn.Dropout()(paddle.ones([50]))
    clone = static.default_main_program().clone(for_test=True)
    assert static.Executor().run(clone, fetch_list=[out])[0].tolist() == [1] * 50


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: F.dropout(x, 1.5), "dropout: got p 1.5"),
        (lambda x: F.glu(x, 0), "glu: .* even size"),
        (lambda x: F.celu(x, 0), "celu: got alpha 0"),
        (lambda x: F.mse_loss(x, x, "all"), "mse_loss: got reduction 'all'"),
        (lambda x: F.cross_entropy(x, x), "soft_label=True"),
        (lambda x: F.cross_entropy(x, tensor([0, 1])), r"labels of shape \[2\]"),
        (lambda x: F.binary_cross_entropy_with_logits(x, x[0]), r"labels of shape \[4\]"),
        (lambda x: F.layer_norm(x, 3), r"ends in \[3\]"),
    ],
)
def test_bad_input_is_named_when_it_is_given(evaluate, call, message):
    with pytest.raises(ValueError, match=message):
        call(tensor(X))


def test_a_nan_slope_of_prelu_leaves_positive_elements_alone():
    x = tensor([2.0, -1.0], stop_gradient=False)
    y = F.prelu(x, tensor([nan]))
    y.sum().backward()
    assert_array_equal(y, [2, nan])
    assert_array_equal(x.grad, [1, nan])


@pytest.mark.parametrize("loss", [F.cross_entropy, F.nll_loss])
@pytest.mark.parametrize("bad", [nan, inf])
def test_a_class_weight_touches_only_its_own_labels(loss, bad):
    x = tensor(np.log([[0.25, 0.75]]))
    assert_allclose(loss(x, tensor([0]), tensor([2, bad], "float64")), np.log(4))


def test_a_listed_class_is_not_its_own_rival_at_minus_infinity():
    assert F.multi_label_margin_loss(tensor([[-inf, 0.0]]), tensor([[0, -1]])) == inf
