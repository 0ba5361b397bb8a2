"""Times the function transforms beside those of PyTorch and JAX, which take turns.

    python tools/bench_func.py --peers .venv-peers/bin/python

Each figure is the median over the rounds of a process's median, in milliseconds.
"""

import argparse
import json
import subprocess
import sys
import time
from types import SimpleNamespace
from typing import Any

import numpy as np

SIDES = "twinblade compiled", "twinblade eager", "torch compiled", "torch eager", "jax compiled"


def framework(name: str) -> Any:
    if name == "twinblade":
        import paddle

        func, jit = paddle.func, paddle.jit.to_static
        return SimpleNamespace(
            m=paddle, func=func, tensor=paddle.to_tensor, jit=jit, scan=func.scan
        )
    if name == "jax":
        import jax

        def jit(f: Any) -> Any:
            compiled = jax.jit(f)
            return lambda *args: jax.block_until_ready(compiled(*args))

        m = jax.numpy
        return SimpleNamespace(m=m, func=jax, tensor=m.asarray, jit=jit, scan=jax.lax.scan)
    import torch

    @torch.compiler.disable  # which would take minutes to unroll it
    def scan(step: Any, state: Any, xs: Any) -> Any:
        ys = []
        for x in zip(*xs, strict=True):
            state, y = step(state, x)
            ys.append(y)
        return state, torch.stack(ys)

    return SimpleNamespace(
        m=torch, func=torch.func, tensor=torch.tensor, jit=torch.compile, scan=scan
    )


def workloads(on: Any) -> dict[str, tuple[Any, ...]]:
    random, (grad, vmap) = np.random.default_rng(0), (on.func.grad, on.func.vmap)

    def draw(*shape: int) -> Any:
        return on.tensor((random.standard_normal(shape) * 0.1).astype("float32"))

    def layers(*widths: int) -> list[Any]:
        return list(map(draw, widths, widths[1:]))

    def mlp(weights: Any, x: Any) -> Any:
        for w in weights[:-1]:
            x = on.m.tanh(x @ w)
        return x @ weights[-1]

    def residual(weights: Any, points: Any) -> Any:
        """Return the mean square of the stationary Korteweg-de Vries equation's left side."""

        def u(t: Any) -> Any:
            return mlp(weights, t.reshape([1])).sum()

        return (vmap(lambda t: grad(grad(grad(u)))(t) + 6 * u(t) * grad(u)(t))(points) ** 2).mean()

    def mamba(rates: Any, start: Any, *sequences: Any) -> Any:
        def step(h: Any, slices: Any) -> Any:
            delta, b, c, x = slices
            h = on.m.exp(delta[..., None] * rates) * h + (delta * x)[..., None] * b[:, None]
            return h, (h * c[:, None]).sum(-1)

        return on.scan(step, start, sequences)[1]

    per_sample = vmap(grad(lambda w, x: (mlp(w, x) ** 2).sum()), (None, 0))
    sequences = abs(draw(512, 4, 256)), draw(512, 4, 16), draw(512, 4, 16), draw(512, 4, 256)
    return {
        "per-sample gradients": (per_sample, layers(64, 128, 128, 10), draw(64, 64)),
        "256x16 Jacobian": (on.func.jacrev(mlp, 1), layers(16, 128, 256), draw(16)),
        "PINN": (grad(residual), layers(1, 64, 64, 64, 1), draw(1024)),
        "Mamba scan": (mamba, -abs(draw(256, 16)), draw(4, 256, 16), *sequences),
    }


def measure(side: str) -> dict[str, float]:
    name, way = side.split()
    on, found = framework(name), {}
    for workload, (function, *args) in workloads(on).items():
        function, times = on.jit(function) if way == "compiled" else function, []
        for _ in range(25):
            start = time.perf_counter()
            function(*args)
            times.append(time.perf_counter() - start)
        found[workload] = 1000 * float(np.median(times[5:]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", help="a Python that has PyTorch and JAX")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--side", choices=SIDES, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.side:
        print(json.dumps(measure(args.side)))
        return
    rounds: dict[str, list[Any]] = {x: [] for x in SIDES if args.peers or "twinblade" in x}
    for _ in range(args.rounds):
        for side, found in rounds.items():
            python = sys.executable if "twinblade" in side else args.peers
            found.append(json.loads(subprocess.check_output([python, __file__, "--side", side])))
    print("| |", " | ".join(rounds), "|\n|", " --- |" * (1 + len(rounds)))
    for workload in rounds[SIDES[0]][0]:
        times = (np.median([x[workload] for x in found]) for found in rounds.values())
        print("|", workload, "|", " | ".join(f"{x:.3g}" for x in times), "|")


if __name__ == "__main__":
    main()
