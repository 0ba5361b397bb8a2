"""The base class of tests of mixed precision."""

import unittest
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from paddle import static
from paddle.devices import Place


class AmpTestBase(unittest.TestCase):
    """Checks of how often ops ran in a half type, and a loop that trains a Program."""

    def _check_op_calls(
        self,
        op_stats_dict: Mapping[str, str],
        expected_bf16_calls: Mapping[str, int] | None = None,
        expected_fp16_calls: Mapping[str, int] | None = None,
        debug_info: str | None = None,
    ) -> None:
        """Compare with the counts that `core.get_low_precision_op_list` gives."""
        for column, expected in enumerate((expected_fp16_calls or {}, expected_bf16_calls or {})):
            rows = {
                name: op_stats_dict.get(name.removeprefix("pd_op."), "0,0") for name in expected
            }
            counts = {name: int(row.split(",")[column]) for name, row in rows.items()}
            self.assertEqual(counts, expected, debug_info)

    def run_program(
        self,
        main_program: static.Program,
        startup_program: static.Program,
        optimizer: Any,
        feed_vars: Sequence[Any],
        fetch_vars: Sequence[Any],
        place: Place,
        exe: static.Executor,
        x_np: np.ndarray,
        max_iters: int,
        dtype: str,
        level: str,
    ) -> list[np.ndarray]:
        """The first fetch of each of `max_iters` steps on one batch, in a scope of their own."""
        with static.scope_guard(static.Scope()):
            exe.run(startup_program)
            if level == "O2":
                optimizer.amp_init(place)
            feed = {feed_vars[0].name: x_np}
            return [exe.run(main_program, feed, list(fetch_vars))[0] for _ in range(max_iters)]
