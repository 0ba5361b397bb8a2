"""Finding where NaN and infinity come from, and seeing which dtypes ops run in."""

import csv
import functools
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
from paddle.devices.errors import invalid_argument, precondition_not_met
from paddle.engine import Operand, mode, watch
from paddle.framework.numerics import (
    DebugMode,
    TensorCheckerConfig,
    floats_in,
    inspect,
)
from paddle.ops import Op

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

_COLUMNS = {"float16": "FP16", "bfloat16": "BF16", "float32": "FP32", "other": "Other"}
_LOGGED = re.compile(r"\[op=(.*), tensor=(.*), dtype=(\w+)\], (.*)")


@dataclass(frozen=True)
class _Inspection:
    """`inspect` as an attribute of an op, which is prepared once for equal ones."""

    op: str
    name: str
    debug_mode: DebugMode

    def __call__(self, array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return inspect(self.op, self.name, self.debug_mode, None, array)


def check_numerics(
    tensor: Any,
    op_type: str,
    var_name: str,
    debug_mode: DebugMode = DebugMode.CHECK_NAN_INF_AND_ABORT,
) -> tuple[Any, Any]:
    """Report a tensor under two names. Gives its counts of NaN, infinities and zeros, and its
    maximum, minimum and mean. A Program checks it at every run."""
    with mode.uncast():
        return ops.check_numerics(tensor, _Inspection(op_type, var_name, DebugMode(debug_mode)))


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
        for n, x in enumerate(floats_in((args, kwargs))):
            check_numerics(x, type(self).__name__, f"input_{n}")
        if args and isinstance(first := args[0], Operand) and first.dtype.kind == "f":
            first.stop_gradient = False
            args = _CheckedGradient.apply(first, type(self).__name__), *args[1:]
        result = func(self, *args, **kwargs)
        for n, x in enumerate(floats_in(result)):
            check_numerics(x, type(self).__name__, f"output_{n}")
        return result

    return checked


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
