"""Finding where NaN and infinity come from, and seeing which dtypes ops run in."""

import csv
import enum
import functools
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from paddle import ops
from paddle.autograd import PyLayer
from paddle.devices.errors import invalid_argument, invalid_type, precondition_not_met
from paddle.engine import mode
from paddle.engine.graph.operand import Operand
from paddle.ops import Op

from .watching import watch

__all__ = [
    "DebugMode",
    "TensorCheckerConfig",
    "check_layer_numerics",
    "check_numerics",
    "collect_operator_stats",
    "compare_accuracy",
    "disable_operator_stats_collection",
    "disable_tensor_checker",
    "enable_operator_stats_collection",
    "enable_tensor_checker",
]

_FLOAT16_MAX = 65504
_COLUMNS = {"float16": "FP16", "bfloat16": "BF16", "float32": "FP32", "other": "Other"}
_LOGGED = re.compile(r"\[op=(.*), tensor=(.*), dtype=(\w+)\], (.*)")


class DebugMode(enum.Enum):
    """Which tensors are reported. The first mode also raises at one that is not finite."""

    CHECK_NAN_INF_AND_ABORT = 0
    CHECK_NAN_INF = 1
    #: Also those that float16 could not hold.
    CHECK_ALL_FOR_OVERFLOW = 2
    CHECK_ALL = 3


def _inspect(
    op: str, name: str, debug_mode: DebugMode, directory: str | None, array: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    x = array.astype(np.result_type(array.dtype, np.float32))
    nans, infs, zeros = counts = np.array([np.isnan(x).sum(), np.isinf(x).sum(), (x == 0).sum()])
    with np.errstate(all="ignore"):
        values = np.array([x.max(), x.min(), x.mean(dtype=float)] if x.size else [0.0] * 3)
    overflows = debug_mode is DebugMode.CHECK_ALL_FOR_OVERFLOW and max(abs(values)) > _FLOAT16_MAX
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


@dataclass(frozen=True)
class _Inspection:
    """`_inspect` as an attribute of an op, which is prepared once for equal ones."""

    op: str
    name: str
    debug_mode: DebugMode

    def __call__(self, array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _inspect(self.op, self.name, self.debug_mode, None, array)


def check_numerics(
    tensor: Any,
    op_type: str,
    var_name: str,
    debug_mode: DebugMode = DebugMode.CHECK_NAN_INF_AND_ABORT,
) -> tuple[Any, Any]:
    """Report a tensor under two names. Gives its counts of NaN, infinities and zeros, and its
    maximum, minimum and mean. A Program checks it at every run."""
    with mode.scope(amp=None):
        return ops.check_numerics(tensor, _Inspection(op_type, var_name, DebugMode(debug_mode)))


def _floats(value: Any) -> list[Any]:
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return [x for item in items for x in _floats(item)]
    return [value] if isinstance(value, Operand) and value.dtype.kind == "f" else []


class _CheckedGradient(PyLayer):
    @staticmethod
    def forward(ctx: Any, x: Any, owner: str) -> Any:
        ctx.owner = owner
        return x.clone()

    @staticmethod
    def backward(ctx: Any, grad: Any) -> Any:
        check_numerics(grad, ctx.owner, "input_0@GRAD")
        return grad


def check_layer_numerics(func: Callable[..., Any]) -> Callable[..., Any]:
    """Make a layer's `forward` raise if it gets or gives a tensor that is not finite.

    As in Paddle, the first input is made to need a gradient, which is checked too.
    """

    @functools.wraps(func)
    def checked(self: Any, *args: Any, **kwargs: Any) -> Any:
        for n, x in enumerate(_floats((args, kwargs))):
            check_numerics(x, type(self).__name__, f"input_{n}")
        if args and isinstance(first := args[0], Operand) and first.dtype.kind == "f":
            first.stop_gradient = False
            args = _CheckedGradient.apply(first, type(self).__name__), *args[1:]
        result = func(self, *args, **kwargs)
        for n, x in enumerate(_floats(result)):
            check_numerics(x, type(self).__name__, f"output_{n}")
        return result

    return checked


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
        names = {name + end for name in (op.name, *op.legacy_names) for end in ("", suffix)}
        is_wanted = not self.checked_op_list or not names.isdisjoint(self.checked_op_list)
        if is_wanted and names.isdisjoint(self.skipped_op_list or ()):
            for n, x in enumerate(_floats(results)):
                _inspect(op.name + suffix, f"out_{n}", self.debug_mode, self.output_dir, x.numpy())


def _require_eager(name: str, instead: str) -> None:
    if not mode.is_eager():
        raise precondition_not_met(f"{name} needs eager mode; for a Program use {instead}")


def enable_tensor_checker(checker_config: TensorCheckerConfig) -> None:
    """Check the results of eager ops and of their gradients from now on."""
    _require_eager("enable_tensor_checker", "check_numerics")
    checker_config.current_step_id += 1
    steps = checker_config.debug_step
    is_due = checker_config.enable and (
        not steps or checker_config.current_step_id in range(*steps)
    )
    if is_due and checker_config.output_dir:
        Path(checker_config.output_dir).mkdir(parents=True, exist_ok=True)
    watch("checker", checker_config._check if is_due else None)


def disable_tensor_checker() -> None:
    """Stop checking."""
    watch("checker", None)


class OperatorStats(Counter[tuple[str, str]]):
    """Calls by op name and by the dtype of the first float operand."""

    #: The counts that were shown last.
    latest: ClassVar[Counter[tuple[str, str]]] = Counter()

    def __call__(
        self, op: Op, suffix: str, operands: Sequence[Any], results: Sequence[Any]
    ) -> None:
        self.note(op.name + suffix, [getattr(x, "_spec", None) for x in (*operands, *results)])

    def note(self, name: str, specs: Sequence[Any]) -> None:
        labels = (x.dtype.label for x in specs if x and not x.weak and x.dtype.is_inexact)
        label = next(labels, "other")
        self[name, label if label in _COLUMNS else "other"] += 1

    def show(self) -> None:
        OperatorStats.latest = self
        rows: list[list[Any]] = [["Op Name", *(f"{title} Calls" for title in _COLUMNS.values())]]
        for name in sorted({name for name, _ in self}):
            rows.append([name, *(self[name, label] for label in _COLUMNS)])
        for name, *counts in rows:
            print(f"{name:<40}", *(f"{count:>12}" for count in counts))


def enable_operator_stats_collection() -> None:
    """Start counting eager ops by dtype."""
    _require_eager("operator stats", "static.amp.debugging.collect_operator_stats")
    watch("stats", OperatorStats())


def disable_operator_stats_collection() -> None:
    """Stop counting, and print the table."""
    if isinstance(stats := watch("stats", None), OperatorStats):
        stats.show()


@contextmanager
def collect_operator_stats() -> Iterator[None]:
    """Count the eager ops of a block by dtype, and print the table."""
    enable_operator_stats_collection()
    try:
        yield
    finally:
        disable_operator_stats_collection()


def _logged(directory: str, loss_scale: float) -> dict[tuple[str, str, int], dict[str, Any]]:
    """Each report by op, tensor and how many such came before it."""
    paths, seen, reports = sorted(Path(directory).glob("worker*.log")), Counter[Any](), {}
    if not paths:
        raise invalid_argument(f"compare_accuracy: got {directory!r}, which has no checker's log")
    for path in paths:
        for op, tensor, dtype, rest in _LOGGED.findall(path.read_text(encoding="utf-8")):
            numbers = {name: float(x) for name, x in re.findall(r"(\w+)=([^,]+)", rest)}
            for name in ("max", "min", "mean") if op.endswith("_grad") else ():
                numbers[name] /= loss_scale
            reports[op, tensor, seen[op, tensor]] = {"dtype": dtype, **numbers}
            seen[op, tensor] += 1
    return reports


def compare_accuracy(
    dump_path: str,
    another_dump_path: str,
    output_filename: str,
    loss_scale: float = 1,
    dump_all_tensors: bool = False,
) -> None:
    """Write a CSV table of the checker's logs of a float32 run and of a half run, side by side.

    It has the tensors that are not finite or whose extremes differ by over 1%, or else all. The
    second run's gradients are divided by `loss_scale`.
    """
    if Path(output_filename).suffix.lower() in (".xlsx", ".xls"):
        raise invalid_argument(f"compare_accuracy: got {output_filename!r}, expected a .csv file")
    runs = _logged(dump_path, 1), _logged(another_dump_path, loss_scale)
    fields = "dtype", "numel", "num_nan", "num_inf", "num_zero", "max", "min", "mean"
    with Path(output_filename).open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["op", "tensor", "call", *(f"{x}_{n}" for n in (1, 2) for x in fields)])
        for key in runs[1] | runs[0]:
            reports = [run.get(key, {}) for run in runs]
            ends = np.array([[x["max"], x["min"]] for x in reports if x])
            agrees = np.isfinite(ends).all() and np.ptp(ends, axis=0).max() <= abs(ends).max() / 100
            if dump_all_tensors or not agrees:
                table.writerow([*key, *(x.get(name) for x in reports for name in fields)])
