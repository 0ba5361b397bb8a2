"""Ops on more than 2**31 elements. This needs about 4 GiB."""

from collections.abc import Callable
from typing import Any

import numpy as np

import paddle

ROWS, COLUMNS = 32_771, 65_539
SIZE = ROWS * COLUMNS


def _sparse(dtype: str) -> Any:
    array = np.zeros(SIZE, dtype)  # pages that are only read take no memory
    array[[0, -1]] = 1, 7
    return paddle.from_numpy(array)


def _products(rows: int) -> list[int]:
    return _ends(paddle.ones([rows, ROWS]) @ _sparse("float32").reshape([ROWS, -1]))


def _ends(x: Any) -> list[int]:
    return [x[(0,) * x.ndim].item(), x[(-1,) * x.ndim].item()]


def _last(size: int) -> Any:
    return paddle.to_tensor([size - 1])


#: Functions of a flat uint8 tensor that is 1, then zeros, then 7; and what each should give.
CHECKS: dict[str, tuple[Callable[[Any], Any], Any]] = {
    "add": (lambda x: _ends(x + 1), [2, 8]),
    "compare": (lambda x: _ends(x > 1), [False, True]),
    "sum": (lambda x: x.sum().item(), 8),
    "max of rows": (lambda x: _ends(x.reshape([ROWS, -1]).max(1)), [1, 7]),
    "sum of columns": (lambda x: _ends(x.reshape([ROWS, -1]).sum(0)), [1, 7]),
    "argmax": (lambda x: x.argmax().item(), SIZE - 1),
    "flip": (lambda x: _ends(x.flip(0) + 1), [8, 2]),
    "transpose": (lambda x: _ends(x.reshape([ROWS, -1]).T.contiguous()), [1, 7]),
    "concat": (lambda x: _ends(paddle.concat([x[-1:], x])), [7, 7]),
    "gather": (lambda x: paddle.gather(x, _last(SIZE).tile([40_000])).min().item(), 7),
    "gather rows": (lambda x: _ends(x.reshape([ROWS, -1])[_last(ROWS).astype("int32")]), [0, 7]),
    "scatter": (lambda x: _ends(paddle.scatter(x, _last(SIZE), x[:1] * 3)), [1, 3]),
    "nonzero": (lambda x: x.nonzero().flatten().tolist(), [0, SIZE - 1]),
    "few products": (lambda x: _products(2), [1, 7]),
    "many products": (lambda x: _products(16), [1, 7]),
    "fill": (lambda x: _ends(paddle.full_like(x, 5)), [5, 5]),
}


def wrong_results(*names: str) -> list[str]:
    x = _sparse("uint8")
    return [name for name in names if CHECKS[name][0](x) != CHECKS[name][1]]
