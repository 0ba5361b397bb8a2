"""Runs an exported model on seeded inputs: `predict.py PREFIX DTYPE:SIZE,SIZE...`."""

import os
import sys

import numpy as np

from paddle import inference


def main(prefix: str, *specs: str) -> None:
    suffix = ".json" if os.path.exists(f"{prefix}.json") else ".pdmodel"
    config = inference.Config(prefix + suffix, f"{prefix}.pdiparams")
    # Paddle's passes fold a batch norm even if it uses the batch's moments, and crash on ESRGAN.
    config.switch_ir_optim(False)
    config.disable_mkldnn()
    predictor = inference.create_predictor(config)
    random = np.random.default_rng(0)
    for name, spec in zip(predictor.get_input_names(), specs, strict=True):
        dtype, _, sizes = spec.partition(":")
        values = random.uniform(0, 10 if "int" in dtype else 1, [int(x) for x in sizes.split(",")])
        predictor.get_input_handle(name).copy_from_cpu(values.astype(dtype))
    predictor.run()
    for name in predictor.get_output_names():
        predictor.get_output_handle(name).copy_to_cpu()


if __name__ == "__main__":
    main(*sys.argv[1:])
