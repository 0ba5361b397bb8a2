"""Averages of a Program's parameters over its training."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from paddle import ops
from paddle.autograd import no_grad
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import unique_name, variables, write_in_place
from paddle.ops import Spec

from .program import recording_program


class ExponentialMovingAverage:
    """Each run moves the averages the share `1 - decay` of the way to the parameters.

    With `thres_steps`, a tensor that counts steps, the decay is at most `(1 + n) / (10 + n)`.
    """

    def __init__(self, decay: float = 0.999, thres_steps: Any = None, name: str | None = None):
        if not 0 <= decay < 1:
            raise invalid_argument(
                f"ExponentialMovingAverage: got decay {decay}, expected 0 <= decay < 1"
            )
        self._decay, self._steps, self._name = decay, thres_steps, name or "ema"
        self._averages: dict[Any, Any] = {}
        self._trained: dict[Any, np.ndarray] = {}
        #: The weight that the parameters have in the averages, which start at zero.
        self._share: Any = None

    def _zeros(self, name: str, spec: Spec) -> Any:
        return variables.filled(0, spec, unique_name(f"{name}.{self._name}"))

    def update(self) -> None:
        """Record the step that moves the averages. Call it after `minimize`."""
        program = recording_program("ExponentialMovingAverage.update")
        program.begin_training()
        if self._share is None:
            self._share = self._zeros("share", Spec((), dtypes.float64))
        with no_grad():
            rate = ops.full(1 - self._decay, (), dtypes.float64)
            if self._steps is not None:
                steps = ops.reshape(ops.cast(self._steps, dtypes.float64), ())
                rate = ops.maximum(rate, 9 / (10 + steps))
            write_in_place(self._share, self._share + rate * (1 - self._share))
            for x in program.all_parameters():
                if x.dtype.is_inexact and getattr(x, "do_model_average", True):
                    dtype = x.dtype.widened
                    if x not in self._averages:
                        self._averages[x] = self._zeros(x.name, Spec(x.dims, dtype))
                    mean = self._averages[x]
                    write_in_place(mean, mean + ops.convert(rate, dtype) * (x - mean))

    @contextmanager
    def apply(self, executor: Any, need_restore: bool = True) -> Iterator[None]:
        """Give the parameters their averages, until the block ends or until `restore`."""
        share = float(variables.read(self._share)) if self._averages else 0
        for x, mean in self._averages.items() if share else ():
            self._trained.setdefault(x, variables.read(x))
            variables.load(x, variables.read(mean) / share)
        try:
            yield
        finally:
            if need_restore:
                self.restore(executor)

    def restore(self, executor: Any) -> None:
        """Give the parameters the values that they had before `apply`."""
        while self._trained:
            variables.load(*self._trained.popitem())
