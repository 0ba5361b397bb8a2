import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle import to_tensor as tensor
from paddle.engine import mode

RANDOM = np.random.default_rng(0)
X, Y, Z = RANDOM.uniform(0.1, 0.9, (3, 4, 3))
SIGNS, CLASSES = np.array([1, -1, 1, -1]), np.array([0, 2, 1, 1])


def trained(values):
    return tensor(values, stop_gradient=False)


def with_gradient(loss, x):
    return loss, *mode.gradients([loss], [x], [None])


#: A layer, its function, options that are not the defaults, and inputs.
LAYERS = [
    (nn.BCELoss, F.binary_cross_entropy, {}, (X, Y)),
    (nn.SmoothL1Loss, F.smooth_l1_loss, {"delta": 0.2, "is_huber": False}, (X, Y)),
    (nn.KLDivLoss, F.kl_div, {"log_target": True}, (X, Y)),
    (nn.PoissonNLLLoss, F.poisson_nll_loss, {"log_input": False, "epsilon": 0.1}, (X, Y)),
    (nn.GaussianNLLLoss, F.gaussian_nll_loss, {"full": True, "epsilon": 0.5}, (X, Y, Z)),
    (nn.SoftMarginLoss, F.soft_margin_loss, {}, (X[:, 0], SIGNS)),
    (nn.MultiLabelSoftMarginLoss, F.multi_label_soft_margin_loss, {}, (X, Y)),
    (nn.MultiMarginLoss, F.multi_margin_loss, {"p": 2, "margin": 0.5}, (X, CLASSES)),
    (nn.MultiLabelMarginLoss, F.multi_label_margin_loss, {}, (X, np.tile([2, -1, 0], (4, 1)))),
    (nn.HingeEmbeddingLoss, F.hinge_embedding_loss, {"margin": 2}, (X[:, 0], SIGNS)),
    (nn.MarginRankingLoss, F.margin_ranking_loss, {"margin": 2}, (X[:, 0], Y[:, 0], SIGNS)),
    (nn.CosineEmbeddingLoss, F.cosine_embedding_loss, {"margin": 0.3}, (X, Y, SIGNS)),
    (nn.TripletMarginLoss, F.triplet_margin_loss, {"p": 1, "swap": True}, (X, Y, Z)),
    (nn.TripletMarginWithDistanceLoss, F.triplet_margin_with_distance_loss, {}, (X, Y, Z)),
]


@pytest.mark.parametrize(("layer", "function", "options", "arrays"), LAYERS)
def test_layers_pass_their_options_on_and_take_empty_batches(
    evaluate, layer, function, options, arrays
):
    inputs, criterion = [tensor(x) for x in arrays], layer(**options, reduction="sum")
    total, each, empty = evaluate(
        criterion(*inputs),
        function(*inputs, **options, reduction="none"),
        criterion(*(x[:0] for x in inputs)),
    )
    assert total != 0 and empty == 0
    assert_allclose(total, each.sum())
    with pytest.raises(ValueError, match="reduction"):
        layer(reduction="average")


def test_a_certain_wrong_probability_has_a_bounded_loss_and_a_gradient(evaluate):
    x = trained([0.0, 1.0, 0.0, 1.0, nan])
    losses = F.binary_cross_entropy(x, tensor([1, 0, 0, 1, 1]), reduction="none")
    values, grad = evaluate(*with_gradient(losses, x))
    assert_allclose(values, [100, 100, 0, 0, nan])
    assert_allclose(grad, [-1e12, 1e12, 0, 0, nan], rtol=1e-6)


@pytest.mark.parametrize(
    "loss",
    [
        lambda x: F.kl_div(x, tensor([0.0])),
        lambda x: F.kl_div(x, tensor([-inf]), log_target=True),
        lambda x: F.poisson_nll_loss(x, tensor([0.0]), full=True),
        lambda x: F.sigmoid_focal_loss(x, tensor([0.0]), gamma=0.5),
        lambda x: F.soft_margin_loss(x, tensor([-1])),
        lambda x: F.binary_cross_entropy_with_logits(x, tensor([1.0]), weight=tensor([0.0])),
    ],
)
def test_the_log_of_zero_adds_nothing_where_it_has_no_weight(evaluate, loss):
    x = trained([-inf])
    value, grad = evaluate(*with_gradient(loss(x), x))
    assert value == 0 and grad == 0


def test_equal_and_zero_vectors_have_finite_gradients(evaluate):
    x = trained(np.zeros((2, 3)))
    loss = F.cosine_embedding_loss(x, x, tensor([1, -1])) + paddle.pdist(x).sum()
    value, grad = evaluate(*with_gradient(loss + F.triplet_margin_loss(x, x, x, epsilon=0), x))
    assert value == 1.5 and not grad.any()


def test_half_precision_sums_do_not_overflow():
    x = paddle.full([1000], 300, "float16")
    loss = F.smooth_l1_loss(x, paddle.zeros([1000]))
    assert loss.dtype == paddle.float16 and loss.item() == 299.5
    assert F.pairwise_distance(x, -x).item() == pytest.approx(600 * 1000**0.5, rel=1e-3)


def test_a_tiny_variance_is_raised_and_keeps_its_gradient(evaluate):
    variance = trained([0.0])
    loss = F.gaussian_nll_loss(tensor([1.0]), tensor([0.0]), variance, epsilon=0.5)
    value, grad = evaluate(*with_gradient(loss, variance))
    assert_allclose([value, *grad], [1 + np.log(0.5) / 2, -1], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: F.binary_cross_entropy(x + 1, x), ValueError, "probability"),
        (lambda x: F.binary_cross_entropy(x, x[:, :1]), ValueError, "labels of shape"),
        (lambda x: F.gaussian_nll_loss(x, x, -x), ValueError, "negative variance"),
        (lambda x: F.multi_margin_loss(x, tensor([0, 1, 2, 3])), IndexError, "label 3"),
        (lambda x: F.multi_margin_loss(x, tensor([0, 1])), ValueError, "labels of shape"),
        (lambda x: F.hsigmoid_loss(x, tensor([0, 1, 2, 5]), 5, x), IndexError, "label 5"),
        (lambda x: F.ctc_loss(x[:, None], [[1]], [5], [1]), IndexError, "input length 5"),
        (lambda x: F.ctc_loss(x[:, None], [[3]], [4], [1]), IndexError, "label 3"),
        (lambda x: F.ctc_loss(x[:, None], [[1]], [4], [1], blank=3), ValueError, "blank 3"),
        (lambda x: F.prelu(x, x[0, :2]), ValueError, "each channel"),
        (lambda x: F.maxout(x, 2), ValueError, "runs of 2"),
    ],
)
def test_bad_input_is_refused(evaluate, call, error, message):
    with pytest.raises(error, match=message):
        evaluate(call(tensor(X)))


def test_ctc_ignores_padding_and_labels_that_cannot_fit(evaluate):
    logits = np.zeros((3, 3, 2))
    logits[2, 0] = nan
    x = trained(logits)
    rest = tensor([[1, -1, 99], [1, 1, 1], [1, 1, 1]]), tensor([2, 3, 3]), tensor([1, 3, 0])
    losses, grad, mean, scaled = evaluate(
        *with_gradient(nn.CTCLoss(reduction="none")(x, *rest), x),
        nn.CTCLoss(zero_infinity=True)(x, *rest),
        with_gradient(nn.CTCLoss(reduction="sum")(x, *rest, norm_by_times=True), x)[1],
    )
    assert_allclose(losses, [-np.log(3 / 4), inf, np.log(8)])
    assert_allclose(grad[..., 0].T, [[1 / 6, 1 / 6, 0], [0, 0, 0], [-0.5] * 3])
    assert_allclose(mean, (losses[0] + losses[2]) / 3)
    assert_allclose(scaled, grad / [[2], [3], [3]])


def test_fastemit_scales_only_the_gradient_of_labels(evaluate):
    x = trained(np.full((1, 2, 2, 2), -1.0))
    loss = nn.RNNTLoss(fastemit_lambda=0.5)(x, tensor([[1]]), tensor([2]), tensor([1]))
    value, grad = evaluate(*with_gradient(loss, x))
    assert_allclose(value, 3 - np.log(2))
    assert_allclose(grad[0], [[[-0.5, -0.75], [-0.5, 0]], [[0, -0.75], [-1, 0]]])


@pytest.mark.parametrize("classes", [2, 5, 8])
def test_hierarchical_probabilities_sum_to_one(evaluate, classes):
    losses = nn.HSigmoidLoss(3, classes)(paddle.ones([classes, 3]), paddle.arange(classes))
    assert_allclose(np.exp(-evaluate(losses)[0]).sum(), 1, rtol=1e-6)


def test_adaptive_softmax_is_a_distribution_and_trains_its_tails(evaluate):
    layer = nn.AdaptiveLogSoftmaxWithLoss(8, 9, [2, 4, 7], div_value=2, head_bias=True)
    x, label = paddle.randn([4, 8]), [8, 0, 3, 7]
    output, loss = layer(x, tensor(label))
    grads = mode.gradients([loss], [pair[1] for pair in layer.tail_weights], [None])
    picked, mean, logs, best, single, *grads = evaluate(
        output, loss, layer.log_prob(x), layer.predict(x), layer(x[0], tensor(8))[0], *grads
    )
    assert_allclose(np.exp(logs).sum(1), 1, rtol=1e-5)
    assert_allclose(
        [*picked, single, -mean], [*logs[range(4), label], picked[0], picked.mean()], 1e-5
    )
    assert_array_equal(best, logs.argmax(1))
    assert [grad.any() for grad in grads] == [True, False, True]
    assert len(layer.state_dict()) == 8


def test_margin_cross_entropy_survives_a_cosine_of_one(evaluate):
    x = trained([[1.0000001, 0.5]])
    loss, shares = F.margin_cross_entropy(
        x, tensor([0]), scale=2, return_softmax=True, reduction=None
    )
    value, grad, shares = evaluate(*with_gradient(loss, x), shares)
    assert_allclose(value, [[np.log1p(np.exp(1 - 2 * np.cos(0.5)))]], rtol=1e-5)
    assert_allclose(grad, [[0, 2 * shares[0, 1]]], rtol=1e-5)


def test_softmax_with_cross_entropy_keeps_the_class_axis(evaluate):
    losses, shares = evaluate(
        *F.softmax_with_cross_entropy(
            tensor(X), tensor(CLASSES), ignore_index=2, return_softmax=True
        )
    )
    assert_allclose(losses.T, [-np.log(shares[range(4), CLASSES]) * (CLASSES != 2)])


def test_hard_gumbel_samples_follow_the_distribution(evaluate):
    paddle.seed(0)
    x = trained(np.log(np.tile([0.2, 0.8], (2000, 1))))
    samples = F.gumbel_softmax(x, 0.5, hard=True)
    values, _, grad = evaluate(samples, *with_gradient(samples[:, 0].sum(), x))
    assert set(values.flat) == {0, 1} and grad[:, 0].mean() > 0.1
    assert_allclose(values.mean(0), [0.2, 0.8], atol=0.03)


def test_rrelu_is_random_only_while_training(evaluate):
    layer, x = nn.RReLU(0.2, 0.4), -paddle.ones([100])
    random, fixed = evaluate(layer(x), layer.eval()(x))
    assert -0.4 <= random.min() < -0.35 and -0.25 < random.max() <= -0.2
    assert_allclose(fixed, -0.3, rtol=1e-6)


def test_embedding_renormalises_in_place_and_scales_by_frequency(evaluate):
    table = nn.Parameter(tensor([[3.0, 4.0], [6.0, 8.0], [0.0, 0.5]]))
    rows = F.embedding(tensor([0, 2, 0]), table, max_norm=1.0, scale_grad_by_freq=True)
    _, grad, values = evaluate(*with_gradient(rows, table), table * 1)
    assert_allclose(values, [[0.6, 0.8], [6, 8], [0, 0.5]], rtol=1e-6)
    assert_allclose(grad, [[1, 1], [0, 0], [1, 1]])


def test_sizes_that_come_from_data(evaluate):
    lengths = tensor([1, 3])
    mask, empty, hot, remapped, centers = evaluate(
        F.sequence_mask(lengths),
        F.sequence_mask(lengths[:0]),
        F.one_hot(lengths),
        *F.class_center_sample(lengths, 9, 4),
    )
    assert mask.tolist() == [[1, 0, 0], [1, 1, 1]] and empty.shape == (0, 0)
    assert_array_equal(hot, np.eye(4)[[1, 3]])
    assert centers[remapped].tolist() == [1, 3] and len(set(centers)) == 4


def test_softmax_in_place_takes_the_dtype(evaluate):
    x = tensor([0.0, 0.0])
    assert F.softmax_(x, dtype=x.dtype) is x
    assert evaluate(x)[0].tolist() == [0.5, 0.5]
