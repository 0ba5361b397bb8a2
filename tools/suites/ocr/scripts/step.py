"""Has train.py take one step with the config.yml in each folder, in a process forked for each.

    python step.py SIDE FOLDER...

It writes SIDE.log and SIDE.json there. The side that comes first leaves its weights for the other.
"""

import json
import os
import runpy
import signal
import sys
import traceback
from pathlib import Path
from typing import Any

import numpy as np
from alike import share_draws
from tools import program

import paddle

SECONDS = 600


def step(folder: Path) -> dict[str, float]:
    """Return the first loss, and the norm of all its gradients."""
    found, train = {}, program.train

    def watched(config: Any, batches: Any, tests: Any, device: Any, *rest: Any) -> None:
        model, criterion, optimizer, *rest = rest
        weights, clear = folder / "first.pdparams", optimizer.clear_grad
        if not weights.exists():
            paddle.save(model.state_dict(), str(weights))
        elif any(unmatched := model.set_state_dict(paddle.load(str(weights)))):
            raise KeyError(f"the weights differ in their names: {unmatched}")

        def loss(*args: Any) -> Any:
            losses = criterion(*args)
            found["loss"] = float(losses["loss"])
            return losses

        def clear_grad() -> None:
            gradients = (x.grad.numpy() for x in model.parameters() if x.grad is not None)
            found["gradient"] = sum(np.square(x, dtype="float64").sum() for x in gradients) ** 0.5
            clear()

        optimizer.clear_grad = clear_grad
        train(config, batches, tests, device, model, loss, optimizer, *rest)

    share_draws()
    program.train, program.save_model = watched, lambda *args, **more: None
    sys.argv = ["tools/train.py", "-c", f"{folder}/config.yml"]
    sys.argv += ["-o", f"Global.save_model_dir={folder}/saved"]
    runpy.run_path(sys.argv[0], run_name="__main__")
    return {name: found[name] for name in ("loss", "gradient")}


def attempt(side: str, folder: Path) -> None:
    """Take the step with all output going to the log, and write what came of it."""
    signal.alarm(SECONDS)
    with (folder / f"{side}.log").open("w") as log:
        for stream in sys.stdout, sys.stderr:
            os.dup2(log.fileno(), stream.fileno())
    try:
        result: dict[str, Any] = step(folder)
    except BaseException as error:
        traceback.print_exc()
        result = {"error": f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"}
    (folder / f"{side}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    side = sys.argv[1]
    for folder in map(Path, sys.argv[2:]):
        if not (child := os.fork()):
            attempt(side, folder)
            os._exit(0)
        if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            (folder / f"{side}.json").write_text(json.dumps({"error": f"it ended with {status}"}))
