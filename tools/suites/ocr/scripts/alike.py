"""Runs a script so that both frameworks can be compared, and saves what its models returned.

    python alike.py RESULTS.npz SCRIPT [ARGUMENT...]

The two draw different random numbers from a seed. So dropout is turned off here, and other draws
come from NumPy.
"""

import runpy
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

import paddle
import paddle.inference


def share_draws() -> None:
    """Give the same random numbers on either framework, and in each run."""
    import albumentations

    rng, compose = np.random.default_rng(0), albumentations.Compose.__init__

    def drawn(draw: Any) -> Any:
        def function(shape: Any, dtype: Any = None) -> paddle.Tensor:
            return paddle.to_tensor(draw([int(n) for n in shape]), dtype or "float32")

        return function

    def likeliest(x: paddle.Tensor, num_samples: int = 1) -> paddle.Tensor:
        return x.topk(num_samples)[1]

    albumentations.Compose.__init__ = lambda *args, **more: compose(*args, **more | {"seed": 0})
    paddle.rand, paddle.randn = drawn(rng.random), drawn(rng.standard_normal)
    paddle.randperm = lambda n: paddle.to_tensor(rng.permutation(n))
    paddle.multinomial = likeliest
    paddle.nn.functional.dropout = lambda x, *args, **more: x
    paddle.nn.Dropout.forward = paddle.nn.Dropout2D.forward = lambda self, x: x


def arrays(tree: Any) -> Iterator[np.ndarray]:
    if isinstance(tree, paddle.Tensor):
        yield tree.numpy()
    elif isinstance(tree, dict | list | tuple):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from arrays(branch)


def watch(script: str) -> list[np.ndarray]:
    """Return a list that gathers the outputs of predictors, and of the model under evaluation."""
    seen, copy = list[np.ndarray](), paddle.inference.Tensor.copy_to_cpu

    def copy_to_cpu(handle: Any) -> np.ndarray:
        seen.append(copy(handle))
        return seen[-1].copy()

    paddle.inference.Tensor.copy_to_cpu = copy_to_cpu
    if script.endswith("eval.py"):
        from tools import program

        def evaluate(model: paddle.nn.Layer, *args: Any, original: Any = program.eval) -> Any:
            model.register_forward_post_hook(lambda _, inputs, y: seen.extend(arrays(y)))
            return original(model, *args)

        program.eval = evaluate
    return seen


if __name__ == "__main__":
    _, results, *sys.argv = sys.argv
    share_draws()
    outputs = watch(sys.argv[0])
    runpy.run_path(sys.argv[0], run_name="__main__")
    np.savez(results, *outputs)
