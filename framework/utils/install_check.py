"""Checking an installation."""

import numpy as np

import paddle


def run_check() -> None:
    """Compute a gradient eagerly and in a compiled Program, and compare both with NumPy's."""
    data = np.linspace(-1, 1, 64 * 64, dtype="float32").reshape(64, 64)
    expected = data.T @ (1 - np.tanh(data @ np.eye(64)) ** 2)

    def gradient() -> "paddle.Tensor":
        weight = paddle.eye(64, dtype="float32", requires_grad=True)
        return paddle.grad((paddle.to_tensor(data) @ weight).tanh().sum(), weight)[0]

    with paddle.base.dygraph.guard(), paddle.enable_grad():
        eager = gradient().numpy()
        with paddle.static.program_guard(program := paddle.static.Program()):
            fetch = gradient()
        (compiled,) = paddle.static.Executor().run(program, fetch_list=[fetch])
    for mode, result in ("eager", eager), ("static", compiled):
        if not np.allclose(result, expected, atol=1e-3):
            raise RuntimeError(f"run_check: a gradient in {mode} mode is wrong")
    print(f"Twinblade works on {paddle.get_device()}, in eager and static mode.")
