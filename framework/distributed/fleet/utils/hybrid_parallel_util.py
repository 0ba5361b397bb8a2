"""Keeping replicas equal by hand, as programs do after `no_sync`."""

from collections.abc import Iterable
from typing import Any

import paddle
from paddle.engine import write_in_place
from paddle.nn.layer.layers import Layer

from ...collective import Group, world
from ...parallel import sync_params_buffers
from ...reducer import Averaging
from ..base.topology import HybridCommunicateGroup


def _replicas(hcg: HybridCommunicateGroup | None) -> Group:
    return world() if hcg is None else hcg.get_data_parallel_group()


def fused_allreduce_gradients(
    parameter_list: Iterable[Any], hcg: HybridCommunicateGroup | None
) -> None:
    """Replace each gradient with its average over the data-parallel ranks, by default all."""
    grads = {p: p.grad for p in parameter_list if p.grad is not None}
    with paddle.no_grad():
        for p, average in Averaging(_replicas(hcg).team)(grads).items():
            write_in_place(grads[p], average)


def broadcast_dp_parameters(
    model: Layer, hcg: HybridCommunicateGroup, fuse_params: bool = True
) -> None:
    """Give the data-parallel ranks the state of the first of them."""
    group = _replicas(hcg)
    sync_params_buffers(model, group, group.team[0])


def obtain_optimizer_parameters_list(optimizer: Any) -> list[Any]:
    """Return the parameters of all of an optimizer's groups."""
    items = optimizer._parameter_list
    return [p for x in items for p in (x["params"] if isinstance(x, dict) else [x])]
