"""How many gradients a PyLayer's backward must return."""

import pytest

import paddle


class Scaled(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, scale):
        ctx.save_for_backward(scale)
        return x * scale

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensor()[0]


@pytest.mark.parametrize("apply", [Scaled.apply, paddle.jit.to_static(lambda *x: Scaled.apply(*x))])
def test_gradients_of_the_last_inputs_may_be_left_out_if_they_want_none(apply):
    x = paddle.to_tensor([1.0], stop_gradient=False)
    apply(x, paddle.to_tensor([3.0])).backward()
    assert x.grad.tolist() == [3]
    with pytest.raises(ValueError, match="returned 1 gradients"):
        apply(x, x * 2).backward()
