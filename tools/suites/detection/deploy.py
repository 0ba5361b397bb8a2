"""Runs a prediction script on PaddlePaddle 3.3, which fails with memory reuse or oneDNN on."""

import runpy
import sys
from pathlib import Path

from paddle.inference import Config

if __name__ == "__main__":
    Config.enable_memory_optim = lambda config: config.disable_onednn()
    del sys.argv[0]
    sys.path[0] = str(Path(sys.argv[0]).parent)
    runpy.run_path(sys.argv[0], run_name="__main__")
