"""Loss scaling, which keeps small gradients from vanishing in float16, and checks of numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices import Array, dtypes, portable
from ..core.samples import Input, Sample
from ..core.table import Operand, composite, primitive
from ..math.arithmetic import maximum, minimum
from ..math.conversion import convert
from ..math.logic import isfinite, where
from ..math.reduction import any
from ..shape.movement import reshape

_SET, _UNSET = Input((1,), 1, 1, "bool"), Input((1,), 0, 0, "bool")
_SCALE = Input((1,), 2, 8, "float32")


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"scale": [dtypes.float32]},
    gradient=False,
    samples=[Sample(_SCALE, (3, 19), (), (0,))],
    reference=lambda scale, *grads: tuple(grad / scale[0] for grad in grads),
)
def unscale(scale: Operand, *grads: Operand) -> tuple[Operand, ...]:
    """Each gradient divided by the scale. It has no check, with which it could not be in place."""
    scale = reshape(scale, ())
    return tuple(
        convert(convert(x, x.dtype.widened) / convert(scale, x.dtype.widened), x.dtype)
        for x in grads
    )


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"found": dtypes.BOOL},
    gradient=False,
    samples=[Sample(_UNSET, (3, 19), (), (0,)), Sample(_SET, (3,))],
    reference=lambda found, *grads: found | (not all(np.isfinite(x).all() for x in grads)),
)
def found_inf(found: Operand, *grads: Operand) -> Operand:
    """Whether `found` is set, or a gradient is not finite."""
    for grad in grads:
        found = found | any(~isfinite(grad))
    return found


def _next_scale(found: Any, scale: Any, good: Any, bad: Any, *settings: Any) -> Any:
    up, down, good_steps, bad_steps = settings
    if found[0]:
        return (
            (scale * down, good * 0, bad * 0)
            if bad + 1 >= bad_steps
            else (scale, good * 0, bad + 1)
        )
    return (scale * up, good * 0, bad * 0) if good + 1 >= good_steps else (scale, good + 1, bad * 0)


_TWO = Input((1,), 2, 2, "int64")


@composite(
    dtypes=[dtypes.float32],
    operand_dtypes={"found": dtypes.BOOL, "good": [dtypes.int64], "bad": [dtypes.int64]},
    gradient=False,
    samples=[Sample(f, _SCALE, _TWO, _TWO, 2.0, 0.5, n, n) for f in (_SET, _UNSET) for n in (3, 9)],
    reference=_next_scale,
)
def update_loss_scaling(
    found: Operand,
    scale: Operand,
    good: Operand,
    bad: Operand,
    up: Operand,
    down: Operand,
    good_steps: Operand,
    bad_steps: Operand,
) -> tuple[Operand, ...]:
    """The next scale, and the lengths of the present runs of good and of bad steps.

    The scale neither overflows nor falls below 1, from where it could not come back.
    """
    good, bad = where(found, 0, good + 1), where(found, bad + 1, 0)
    grows, shrinks = good >= good_steps, bad >= bad_steps
    scale = where(grows & isfinite(scale * up), scale * up, scale)
    scale = where(shrinks, maximum(scale * down, minimum(scale, 1)), scale)
    return scale, where(grows, 0, good), where(shrinks, 0, bad)


@primitive(
    dtypes=dtypes.FLOAT,
    stateful=True,
    widens=False,
    gradient=False,
    rule=lambda x, *, inspect: (x.like([3], dtypes.int64), x.like([3], dtypes.float32)),
    samples=[Sample((3, 4), inspect=lambda x: (np.array([x.size] * 3), np.ones(3)))],
    reference=lambda x, inspect: inspect(x),
)
def check_numerics(xp: Any, x: Array, *, inspect: Callable[..., Any]) -> tuple[Array, Array]:
    """Hand the elements to a function on the host, which gives three counts and three values."""
    counts, values = portable.on_host(xp, inspect, x)
    return counts, values.astype(xp.float32)
