"""Steps of the tape whose gradient is a Python function, and tensors that are saved for one."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from paddle import ops

from ..tensor.modes import CustomBackward
from ..tensor.settings import GRAD_ENABLED, setting
from .pending import settle
from .saved import restore, save
from .tape import Edge, TapeStep, edge_of, rewrite_history
from .tensor import Tensor


class CustomStep(TapeStep):
    def __init__(
        self, sources: Sequence[Edge | None], width: int, backward: CustomBackward
    ) -> None:
        super().__init__(sources)
        self.width, self.backward = width, backward

    def _as_result(self, n: int, saved: Tensor) -> Tensor:
        saved._edge = (self, n) if saved.dtype.is_inexact else None
        return saved

    def pull(self, grads: list[Any], needed: tuple[bool, ...]) -> Iterable[tuple[int, Any]]:
        # The function may change or keep what it gets and gives, and other steps may share those.
        found = self.backward([g if g is None else ops.copy(g) for g in grads], self._as_result)
        return [(n, ops.copy(g)) for n, g in enumerate(found) if needed[n] and g is not None]

    def release(self) -> None:
        self.backward.release()


def keep(x: Tensor, user: str) -> Callable[[], Tensor]:
    """See `Mode.keep`."""
    saved, spec, edge = save(x), x._spec, edge_of(x)

    def kept() -> Tensor:
        tensor = restore(saved, spec, user)
        tensor._edge = edge
        return tensor

    return kept


def with_gradient(
    forward: Callable[[], Sequence[Tensor]], inputs: Sequence[Tensor], backward: CustomBackward
) -> list[Tensor]:
    """See `Mode.with_gradient`."""
    sources = [edge_of(x) if GRAD_ENABLED.get() else None for x in inputs]
    versions = {x: x.inplace_version for x in inputs}
    with setting(GRAD_ENABLED, False):
        made = forward()
        shared = {x._storage for x in inputs}
        results = [ops.copy(y) if y._storage in shared else y.detach() for y in made]
    settle()  # the results must have their slots before they get edges
    if any(sources):
        step = CustomStep(sources, len(results), backward)
        for n, (y, result) in enumerate(zip(made, results, strict=True)):
            if result.dtype.is_inexact and backward.follows(y):
                result._edge = step, n
                if y in versions and versions[y] != y.inplace_version:
                    rewrite_history(y, result)
                    results[n] = y
    return results
