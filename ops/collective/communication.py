"""Ops that the ranks of a team run together, in one order. A team of one needs no MPI.

Where one has a gradient, it is that of the sum of all ranks' losses.
"""

import math
from typing import Any

import numpy as np

from ...devices import Array, Device, dtypes, ranks
from ...devices.errors import invalid_argument, invalid_type
from ...devices.ranks import Team
from ..core.samples import Input, Sample
from ..core.sizes import may_equal
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.arithmetic import maximum
from ..math.conversion import convert, copy
from ..math.reduction import sum as total
from ..nn.channel_norm import batch_norm
from ..shape.creation import full_like
from ..shape.movement import concat, reshape

_ALONE = (0,)
_FACTS: dict[str, Any] = {
    "dtypes": dtypes.ALL,
    "stateful": True,
    "takes_device": True,
    "widens": False,
}


def _check_reduction(x: Spec, *, reduction: str, team: Team) -> None:
    if reduction not in ranks.REDUCTIONS:
        raise invalid_argument(f"got {reduction!r}, expected one of {ranks.REDUCTIONS}")
    is_ordered = reduction in ("max", "min")
    if (reduction == "avg" and not x.dtype.is_inexact) or (is_ordered and x.dtype.kind == "c"):
        raise invalid_type(f"got a tensor of dtype {x.dtype.label}, which has no {reduction}")


def _reduction_gradient(g: Any, out: Any, x: Operand, *, reduction: str, team: Team) -> Operand:
    if reduction not in ("sum", "avg"):
        raise invalid_argument(f"got {reduction!r}, but only 'sum' and 'avg' have a gradient")
    return all_reduce(g, reduction, team)


@primitive(
    **_FACTS,
    normalize=_check_reduction,
    rule=lambda x, **_: x.like(),
    gradient=_reduction_gradient,
    samples=[Sample(shape, reduction="sum", team=_ALONE) for shape in ((2, 3), (), (0,))],
    reference=lambda x, **_: x,
)
def all_reduce(device: Device, x: Array, *, reduction: str, team: Team) -> Array:
    if len(team) == 1:
        return x.copy()
    return ranks.communicator(device, team).all_reduce(x, reduction)


@primitive(
    **_FACTS,
    rule=lambda x, **_: x.like(),
    gradient=False,
    samples=[Sample(shape, source=0, team=_ALONE) for shape in ((2, 3), ())],
    reference=lambda x, **_: x,
)
def broadcast_from(device: Device, x: Array, *, source: int, team: Team) -> Array:
    """The `x` of the rank at a position in the team."""
    return x.copy() if len(team) == 1 else ranks.communicator(device, team).broadcast(x, source)


@primitive(
    **_FACTS,
    rule=lambda x, *, team: x.like((len(team), *x.shape)),
    gradient=lambda g, out, x, *, team: total(
        all_to_all(g, (1,) * len(team), (1,) * len(team), team), (0,), False
    ),
    samples=[Sample(shape, team=_ALONE) for shape in ((2, 3), (), (0,))],
    reference=lambda x, team: x[None],
)
def all_gather(device: Device, x: Array, *, team: Team) -> Array:
    """Every rank's `x`, stacked."""
    return x[None].copy() if len(team) == 1 else ranks.communicator(device, team).all_gather(x)


def _exchange_rule(x: Spec, *, sent: Any, received: Any, team: Team) -> Spec:
    counts = [n for n in (*sent, *received) if isinstance(n, int)]
    fits = x.ndim and len(sent) == len(received) == len(team) and min(counts, default=0) >= 0
    if not (fits and may_equal(sum(sent), x.shape[0])):
        raise invalid_argument(
            f"got the splits {list(sent)} and {list(received)} for shape {list(x.shape)}, expected "
            f"{len(team)} sizes each, of which the first add up to the number of rows"
        )
    return x.like((sum(received), *x.shape[1:]))


@primitive(
    **_FACTS,
    rule=_exchange_rule,
    gradient=lambda g, out, x, *, sent, received, team: all_to_all(g, received, sent, team),
    samples=[Sample((n, 3), sent=(n,), received=(n,), team=_ALONE) for n in (2, 0)],
    reference=lambda x, **_: x,
)
def all_to_all(device: Device, x: Array, *, sent: Any, received: Any, team: Team) -> Array:
    """`sent` and `received` count the rows that go to and come from each rank."""
    if len(team) == 1:
        return x.copy()
    return ranks.communicator(device, team).all_to_all(x, sent, received)


@primitive(
    **_FACTS,
    rule=lambda x, *, target, source, **_: x.like((0,) if source is None else None),
    gradient=False,
    samples=[Sample((2, 3))],
    reference=lambda x: x[:0, 0],
)
def pass_between(
    device: Device, x: Array, *, target: Any = None, source: Any = None, waits: bool = True
) -> Array:
    """Send `x` to the rank `target`, and receive a tensor like it from `source`, where given."""
    everyone = tuple(range(ranks.size()))
    if target is not None:
        ranks.on_host(everyone).job.send(device.to_host(x), target, waits)
    if source is None:
        return device.empty((0,), x.dtype)
    return device.from_host(ranks.on_host(everyone).job.receive(x.shape, x.dtype, source))


def _per_channel(x: Operand, like: Operand, channels_last: bool) -> Operand:
    return x if channels_last else reshape(x, (*x.dims, *(1,) * (like.ndim - 2)))


def _moments_gradient(
    g: Any, out: Any, x: Operand, *running: Operand, training: bool, channels_last: bool, team: Team
) -> list[Operand]:
    if not training:
        return [None, *g[:2]]
    mean, _, count = out
    shared = all_reduce(concat(g[0][None], g[1][None]), "sum", team) / maximum(count, 1)
    by_mean, by_variance, mean = (_per_channel(z, x, channels_last) for z in (*shared, mean))
    return [by_mean + 2 * by_variance * (convert(x, mean.dtype) - mean), None, None]


def _moments_reference(
    x: Any, mean: Any, variance: Any, training: bool, channels_last: bool, team: Team
) -> Any:
    rows = (x if channels_last else np.moveaxis(x, 1, -1)).reshape(-1, len(mean))
    return (rows.mean(0), rows.var(0), len(rows)) if training else (mean, variance, 0)


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=dict.fromkeys(("mean", "variance"), dtypes.FLOAT),
    gradient=_moments_gradient,
    samples=[
        Sample(shape, (3,), Input((3,), 0.5, 2), training=on, channels_last=last, team=_ALONE)
        for shape, on, last in (
            ((2, 3, 4), True, False),
            ((2, 5, 3), True, True),
            ((2, 3), False, False),
        )
    ],
    reference=_moments_reference,
)
def shared_moments(
    x: Operand, mean: Operand, variance: Operand, *, training: bool, channels_last: bool, team: Team
) -> tuple[Operand, ...]:
    """Each channel's mean and variance over all ranks' batches, and the number of samples.

    Outside training, the given moments, and no rank waits for another.
    """
    wide = x.dtype.widened
    if not training:
        moments = [copy(convert(z, wide)) for z in (mean, variance)]
        return *moments, total(full_like(moments[0], 0), (0,), False)
    own = batch_norm(x, mean, variance, training=True, channels_last=channels_last)[1:]
    samples = math.prod(x.dims[:-1] if channels_last else x.dims[:1] + x.dims[2:])
    rows = all_gather(concat(*(z[None] for z in (*own, full_like(own[0], samples)))), team)
    means, variances, counts = rows[:, 0], rows[:, 1], rows[:, 2, :1]
    count = total(counts, (0, 1), False)
    shares = counts / maximum(count, 1)
    mean = total(shares * means, (0,), False)
    return mean, total(shares * (variances + (means - mean) * (means - mean)), (0,), False), count
