from functools import partial

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F


@pytest.mark.parametrize(
    "loss",
    [
        F.binary_cross_entropy,
        F.binary_cross_entropy_with_logits,
        F.kl_div,
        F.log_loss,
        partial(F.cross_entropy, soft_label=True),
        partial(F.softmax_with_cross_entropy, soft_label=True),
        lambda x, y: F.binary_cross_entropy_with_logits(x, paddle.ones_like(x), pos_weight=y),
        lambda x, y: F.nll_loss(x, paddle.to_tensor([0, 1]), y[0]),
    ],
)
def test_no_gradient_flows_through_a_target(loss):
    x = paddle.to_tensor([[0.2, 0.8], [0.6, 0.4]], stop_gradient=False)
    (found,) = paddle.grad(loss(x, x * x).sum(), x)
    (expected,) = paddle.grad(loss(x, (x * x).detach()).sum(), x)
    np.testing.assert_array_equal(found, expected)


def test_losses_of_one_element_add_up_with_or_without_axes():
    x, y = paddle.to_tensor(1.0, stop_gradient=False), paddle.to_tensor([2.0])
    total = paddle.add_n([x, y, x])
    assert total.tolist() == [4] and paddle.grad(total, x)[0].tolist() == 2
    with pytest.raises(ValueError, match=r"got shapes \[2\] and \[\]"):
        paddle.add_n([x, paddle.ones([2])])
