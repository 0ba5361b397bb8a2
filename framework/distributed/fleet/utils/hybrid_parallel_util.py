"""Averaging gradients by hand, as programs do after `no_sync`."""

from collections.abc import Iterable
from typing import Any

import paddle
from paddle.devices.errors import invalid_argument
from paddle.engine import write_in_place

from ...collective import world
from ...reducer import Averaging


def fused_allreduce_gradients(parameter_list: Iterable[Any], hcg: None) -> None:
    """Replace each gradient with its average over all ranks."""
    if hcg is not None:
        raise invalid_argument("fused_allreduce_gradients: got an hcg, expected None")
    grads = {p: p.grad for p in parameter_list if p.grad is not None}
    with paddle.no_grad():
        for p, average in Averaging(world().team)(grads).items():
            write_in_place(grads[p], average)
