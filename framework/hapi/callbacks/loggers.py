"""Callbacks that report a run's values."""

import sys
import time
from typing import Any

import numpy as np

from .base import Callback, Logs


def _values(callback: Callback, logs: Logs) -> dict[str, np.ndarray]:
    names = callback.params.get("metrics", ())
    return {name: np.ravel(logs[name]) for name in names if name in (logs or {})}


class ProgBarLogger(Callback):
    """Shows progress: at `verbose` 1 as a bar, and at 2 as a line every `log_freq` steps."""

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        super().__init__()
        self.log_freq, self.verbose = log_freq, verbose
        self._bar: Any = None

    def _open(self, title: str, steps: int | None) -> None:
        if not self.verbose:
            return
        from tqdm import tqdm

        print(title)
        self._steps, self._done, self._start = steps, 0, time.perf_counter()
        is_main = self.verbose == 1  # otherwise it shows below the lines, on a terminal
        self._bar = tqdm(
            total=steps, unit="step", file=sys.stdout, leave=is_main, disable=not is_main and None
        )

    def _show(self, logs: Logs) -> None:
        values = _values(self, logs).items()
        parts = [f"{name}: {' '.join(f'{x:.4f}' for x in xs)}" for name, xs in values]
        if self.verbose == 1:
            self._bar.set_postfix_str(" - ".join(parts), refresh=False)
            return
        step = f"step {self._done}" + (f"/{self._steps}" if self._steps else "")
        pace = f"{(time.perf_counter() - self._start) / self._done * 1000:.0f}ms/step"
        self._bar.write(" - ".join([step, *parts, pace]), sys.stdout)

    def _advance(self, step: int, logs: Logs = None) -> None:
        if self.verbose:
            self._done += 1
            if self._done % self.log_freq == 0:
                self._show(logs)
            self._bar.update()

    def _close(self, logs: Logs = None) -> None:
        if self.verbose:
            if self._done % self.log_freq:
                self._show(logs)
            self._bar.close()

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._open(f"Epoch {epoch + 1}/{self.params['epochs']}", self.params["steps"])

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._close(logs)

    def on_eval_begin(self, logs: Logs = None) -> None:
        self._open("Evaluating", logs["steps"])

    def on_predict_begin(self, logs: Logs = None) -> None:
        self._open("Predicting", logs["steps"])

    on_train_batch_end = on_eval_batch_end = on_predict_batch_end = _advance
    on_eval_end = on_predict_end = _close


class _ScalarLogger(Callback):
    """Writes each training step's values, and each evaluation's."""

    def __init__(self) -> None:
        super().__init__()
        self._counts, self._is_fitting = {"train": 0, "eval": 0}, False

    def _write(self, phase: str, step: int, scalars: dict[str, float]) -> None:
        raise NotImplementedError

    def _finish(self) -> None:
        raise NotImplementedError

    def _log(self, phase: str, logs: Logs) -> None:
        scalars = {f"{phase}/{name}": float(xs[0]) for name, xs in _values(self, logs).items()}
        self._write(phase, self._counts[phase], scalars)
        self._counts[phase] += 1

    def on_train_begin(self, logs: Logs = None) -> None:
        self._is_fitting = True

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        self._log("train", logs)

    def on_eval_end(self, logs: Logs = None) -> None:
        self._log("eval", logs)
        if not self._is_fitting:
            self._finish()

    def on_train_end(self, logs: Logs = None) -> None:
        self._is_fitting = False
        self._finish()


class VisualDL(_ScalarLogger):
    """Writes losses and metrics in `log_dir`, with the `visualdl` package."""

    def __init__(self, log_dir: str) -> None:
        super().__init__()
        self.log_dir = log_dir
        self.writer: Any = None

    def _write(self, phase: str, step: int, scalars: dict[str, float]) -> None:
        import visualdl

        self.writer = self.writer or visualdl.LogWriter(self.log_dir)
        for tag, value in scalars.items():
            self.writer.add_scalar(tag=tag, step=step, value=value)

    def _finish(self) -> None:
        if self.writer:
            self.writer.close()
        self.writer = None


class WandbCallback(_ScalarLogger):
    """Logs losses and metrics with the `wandb` package. The arguments are `wandb.init`'s."""

    def __init__(
        self,
        project: str | None = None,
        entity: str | None = None,
        name: str | None = None,
        dir: str | None = None,
        mode: str | None = None,
        job_type: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.wandb_args = {"project": project, "entity": entity, "name": name, "dir": dir}
        self.wandb_args |= {"mode": mode, "job_type": job_type, **kwargs}
        self._own_run: Any = None

    @property
    def run(self) -> Any:
        """The run that is already open, or else a new one, which ends with the training."""
        import wandb

        if self._own_run is None and wandb.run is None:
            self._own_run = wandb.init(**self.wandb_args)
        return self._own_run or wandb.run

    def _write(self, phase: str, step: int, scalars: dict[str, float]) -> None:
        self.run.log({**scalars, f"{phase}/step": step})

    def _finish(self) -> None:
        if self._own_run:
            self._own_run.finish()
        self._own_run = None
