"""Trains the model of a PaddleGAN config on noise: `gan_model.py CONFIG BATCH [OPTION=VALUE...]`.

BATCH is JSON: a list or a dict of shapes.
"""

import json
import sys

import numpy as np
from ppgan.models.builder import build_model
from ppgan.utils.config import get_config

import paddle


def use_no_pretrained_weights() -> None:
    """Many models fetch weights whatever their config says, so they get a file with none."""
    paddle.save({}, "none.pdparams")
    for name, module in list(sys.modules.items()):
        for function in ("get_path_from_url", "get_weights_path_from_url"):
            if name.startswith("ppgan") and hasattr(module, function):
                setattr(module, function, lambda *args, **kwargs: "none.pdparams")


def noise(shape: list[int]) -> paddle.Tensor:
    return paddle.to_tensor(np.random.rand(*shape).astype("float32"))


def main(path: str, batch: str, *options: str) -> None:
    use_no_pretrained_weights()
    config, shapes = get_config(path, list(options)), json.loads(batch)
    model = build_model(config.model)
    model.setup_lr_schedulers(config.lr_scheduler)
    optimizers = model.setup_optimizers(model.lr_scheduler, config.optimizer)
    model.setup_train_mode(is_train=True)
    if isinstance(shapes, dict):
        paths = {f"{name}_path": ["a.png"] for name in ("A", "B", "lq")}
        model.setup_input(paths | {name: noise(x) for name, x in shapes.items()})
    else:
        model.setup_input([noise(x) for x in shapes])
    model.train_iter(optimizers)


if __name__ == "__main__":
    main(*sys.argv[1:])
