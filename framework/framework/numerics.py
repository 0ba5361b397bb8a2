"""Finding and reporting numbers that are not finite, for the flags and `paddle.amp.debugging`."""

import enum
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from paddle.devices.errors import invalid_argument, invalid_type, precondition_not_met
from paddle.engine import Operand, pytree
from paddle.interop.paddle_ops.schema import names_of
from paddle.ops import Op

FLOAT16_MAX = 65504


class DebugMode(enum.Enum):
    """Which tensors are reported. The first mode also raises at one that is not finite."""

    CHECK_NAN_INF_AND_ABORT = 0
    CHECK_NAN_INF = 1
    #: Also those that float16 could not hold.
    CHECK_ALL_FOR_OVERFLOW = 2
    CHECK_ALL = 3


def inspect(
    op: str, name: str, debug_mode: DebugMode, directory: str | None, array: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    x = array.astype(np.result_type(array.dtype, np.float32))
    nans, infs, zeros = counts = np.array([np.isnan(x).sum(), np.isinf(x).sum(), (x == 0).sum()])
    with np.errstate(all="ignore"):
        values = np.array([x.max(), x.min(), x.mean(dtype=float)] if x.size else [0.0] * 3)
    overflows = debug_mode is DebugMode.CHECK_ALL_FOR_OVERFLOW and max(abs(values)) > FLOAT16_MAX
    if nans or infs or overflows or debug_mode is DebugMode.CHECK_ALL:
        report = (
            f"[op={op}, tensor={name}, dtype={array.dtype}], numel={x.size}, num_nan={nans}, "
            f"num_inf={infs}, num_zero={zeros}, max={values[0]:e}, min={values[1]:e}, "
            f"mean={values[2]:e}"
        )
        line = f"[PRECISION]{' [ERROR]' if nans or infs else ''} in {report}"
        if directory:
            with Path(directory, f"worker.{os.getpid()}.log").open("a", encoding="utf-8") as log:
                print(line, file=log)
        if (nans or infs) and debug_mode is DebugMode.CHECK_NAN_INF_AND_ABORT:
            raise precondition_not_met(f"There are NAN or INF in {report}")
        if not directory:
            print(line)
    return counts, values


def floats_in(value: Any) -> list[Any]:
    return [x for x in pytree.leaves(value, Operand) if x.dtype.kind == "f"]


class TensorCheckerConfig:
    """What `enable_tensor_checker` checks, and whether it prints or writes to `output_dir`.

    The lists name ops, with "_grad" for the gradient alone. Each call of `enable_tensor_checker`
    is a step, counted from 1, and `debug_step` is the first to check and the one to stop before.
    """

    def __init__(
        self,
        enable: bool,
        debug_mode: DebugMode = DebugMode.CHECK_NAN_INF_AND_ABORT,
        output_dir: str | None = None,
        checked_op_list: Sequence[str] | None = None,
        skipped_op_list: Sequence[str] | None = None,
        debug_step: Sequence[int] | None = None,
        stack_height_limit: int = 1,
    ) -> None:
        if isinstance(checked_op_list, str) or isinstance(skipped_op_list, str):
            raise invalid_type("TensorCheckerConfig: got a str, expected a list of op names")
        if debug_step is not None and (len(debug_step) != 2 or debug_step[0] >= debug_step[1]):
            raise invalid_argument(
                f"TensorCheckerConfig: got debug_step {debug_step}, expected [start, end]"
            )
        self.enable, self.debug_mode, self.output_dir = enable, DebugMode(debug_mode), output_dir
        self.checked_op_list, self.skipped_op_list = checked_op_list, skipped_op_list
        self.debug_step, self.stack_height_limit = debug_step, stack_height_limit
        self.current_step_id = 0

    def _check(self, op: Op, suffix: str, operands: Sequence[Any], results: Sequence[Any]) -> None:
        names = {name + end for name in names_of(op) for end in ("", suffix)}
        is_wanted = not self.checked_op_list or not names.isdisjoint(self.checked_op_list)
        if is_wanted and names.isdisjoint(self.skipped_op_list or ()):
            for n, x in enumerate(floats_in(results)):
                inspect(op.name + suffix, f"out_{n}", self.debug_mode, self.output_dir, x.numpy())
