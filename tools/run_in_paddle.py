"""Runs saved models on PaddlePaddle, for `check_portable.py`.

Each line of input is a model's prefix, beside which `PREFIX.in.npz` has its inputs. The results of
the predictor and of `jit.load` go to `PREFIX.predictor.npz` and `PREFIX.layer.npz`.
"""

import sys

import numpy as np

import paddle
from paddle import inference


def by_predictor(prefix: str, inputs: list[np.ndarray]) -> list[np.ndarray]:
    config = inference.Config(f"{prefix}.json", f"{prefix}.pdiparams")
    config.disable_glog_info()
    config.disable_mkldnn()  # with which PaddlePaddle 3.3 fails on many of its own exports
    predictor = inference.create_predictor(config)
    return [x.numpy() for x in predictor.run(list(map(paddle.to_tensor, inputs)))]


def by_layer(prefix: str, inputs: list[np.ndarray]) -> list[np.ndarray]:
    with paddle.no_grad():
        results = paddle.jit.load(prefix)(*map(paddle.to_tensor, inputs))
    return [x.numpy() for x in (results if isinstance(results, list | tuple) else [results])]


for line in sys.stdin:
    prefix, outcome = line.strip(), "ok"
    for name, run in {"predictor": by_predictor, "layer": by_layer}.items():
        try:
            np.savez(f"{prefix}.{name}.npz", *run(prefix, [*np.load(f"{prefix}.in.npz").values()]))
        except Exception as error:
            outcome = f"{name}: {' '.join(str(error).split())[-300:]}"
    print(f"\ndone: {outcome}", flush=True)
