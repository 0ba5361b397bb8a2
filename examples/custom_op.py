"""Register two ops, check them, and use them eagerly and in a Program."""

import numpy as np

import paddle
import paddle.nn.functional as F
from paddle.testing import check_op

# From a kernel. `xp` is the device's array module; an elementwise kernel is also fused.
soft_clip = paddle.register_op(
    "example.soft_clip",
    kernel=lambda xp, x, *, limit=1.0: limit * xp.tanh(x / limit),
    elementwise=True,
    gradient=lambda g, out, x, *, limit: g * (1 - (out / limit) ** 2),
    dtypes=["float16", "bfloat16", "float32", "float64"],
    reference=lambda x, limit=1.0: limit * (1 - 2 / (np.exp(2 * x / limit) + 1)),
)

# From a composition. Its shapes and gradients follow from the ops that it calls.
swiglu = paddle.register_op(
    "example.swiglu",
    composition=lambda gate, value: F.silu(gate) * value,
    amp="white",
)


def model(x: paddle.Tensor) -> paddle.Tensor:
    return soft_clip(swiglu(x, x + 1), limit=2.0).sum()


def main() -> None:
    check_op(soft_clip)
    check_op(swiglu)
    data = np.linspace(-2, 2, 5, dtype="float32")

    x = paddle.to_tensor(data, stop_gradient=False)
    (grad,) = paddle.grad(model(x), x)
    print("eager gradient: ", grad.numpy())

    paddle.enable_static()
    x = paddle.static.data("x", [None], "float32")
    x.stop_gradient = False
    fetches = paddle.static.gradients(model(x), x)
    print("static gradient:", *paddle.static.Executor().run(feed={"x": data}, fetch_list=fetches))


if __name__ == "__main__":
    main()
