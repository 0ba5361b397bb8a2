"""Runs the cases of a plan, each in a process of its own, on whichever `paddle` is installed.

It notes each loss with the norm of its gradient, the first fetch of each run, each output of a
predictor, and the arrays that a script leaves in its global `RESULTS`.
"""

import contextlib
import importlib
import json
import os
import pickle
import random
import runpy
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from draws import Draws

import paddle
import paddle.inference


class Enough(BaseException):
    """The script has taken its steps."""


class Runner:
    def __init__(self) -> None:
        self.draws = Draws()
        self.notes: list[tuple[str, np.ndarray]] = []
        self.steps_left: int | None = None
        self.draws.install()
        keep_embeddings_dense()
        after(paddle.Tensor, "backward", self.note_backward)
        after(paddle.static.Executor, "run", self.note_fetches)
        after(paddle.inference.Tensor, "copy_to_cpu", lambda _, x: self.note("prediction", x))

    def note(self, kind: str, value: Any) -> None:
        self.notes.append((kind, np.array(value)))

    def note_backward(self, loss: Any, _: None) -> None:
        grads = [x.grad for x in self.draws.parameters if x.grad is not None]
        self.note("loss", loss.astype("float64").numpy())
        self.note(
            "gradient", sum(np.square(x.numpy(), dtype="float64").sum() for x in grads) ** 0.5
        )
        self.step()

    def note_fetches(self, _: Any, fetches: list) -> None:
        self.draws.start_program()
        if fetches:
            # The rest are metrics, and Paddle 3.3's `static.auc` forgets the batches before.
            self.note("fetch", fetches[0])
            self.step()

    def step(self) -> None:
        if self.steps_left is not None:
            self.steps_left -= 1
            if not self.steps_left:
                raise Enough

    def run(self, argv: list, steps: int | None) -> str | None:
        """Run a script as the main one, and return its error."""
        sys.argv, self.steps_left = [str(x) for x in argv], steps
        sys.path[0] = os.path.dirname(sys.argv[0])
        random.seed(0)
        np.random.seed(0)
        try:
            for value in runpy.run_path(sys.argv[0], run_name="__main__").get("RESULTS", ()):
                self.note("result", value)
        except Enough:
            pass
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
        return "it took no step" if steps and self.steps_left == steps else None


def after(owner: type, name: str, observe: Callable[[Any, Any], None]) -> None:
    """Show `observe` the object and the result of each call of a method."""
    method = getattr(owner, name)

    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        result = method(self, *args, **kwargs)
        observe(self, result)
        return result

    setattr(owner, name, call)


def keep_embeddings_dense() -> None:
    """Paddle's Adam takes other steps on sparse gradients than the paper's, which we take."""
    build = paddle.nn.Embedding.__init__

    def build_dense(*args: Any, sparse: bool = False, **kwargs: Any) -> None:
        build(*args, **kwargs)

    paddle.nn.Embedding.__init__ = build_dense


def main() -> None:
    plan = json.loads(Path(sys.argv[1]).read_text())
    runner = Runner()
    for module in plan["preload"]:
        importlib.import_module(module)
    for name, case in plan["cases"].items():
        draws, result = Path(plan["draws"], name), Path(plan["results"], name)
        result.write_bytes(pickle.dumps(([], "the process died, or ran out of time")))
        print(f"== {name}", flush=True)
        if child := os.fork():
            os.waitpid(child, 0)
            # A loader's workers outlive a case that is stopped, and would keep the log open.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child, signal.SIGKILL)
            continue
        os.setpgid(0, 0)
        signal.alarm(plan["seconds"])
        if not plan["leads"] and draws.exists():
            runner.draws.follow(draws)
        error = runner.run(case["argv"], case["steps"])
        if plan["leads"]:
            runner.draws.keep(draws)
        result.write_bytes(pickle.dumps((runner.notes, error)))
        sys.stdout.flush()
        os._exit(0)


if __name__ == "__main__":
    main()
