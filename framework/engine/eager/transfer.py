"""Moving tensors between places."""

from collections.abc import Iterable
from typing import Any

from paddle.devices import Place, as_place, current_place

from ..tensor.settings import GRAD_ENABLED
from .tape import Edge, TapeStep, edge_of
from .tensor import Tensor, wrap


class _Transfer(TapeStep):
    __slots__ = ("place",)

    def __init__(self, source: Edge, place: Place) -> None:
        super().__init__([source])
        self.place = place

    def pull(self, grads: list[Any], needed: tuple[bool, ...]) -> Iterable[tuple[int, Any]]:
        return [(0, transfer(grads[0], self.place))]


def transfer(x: Tensor, place: Place, blocking: bool = True) -> Tensor:
    """Return the tensor on another place, or itself if it is there already. Gradients flow back."""
    if x.place == place:
        return x
    moved = wrap(place.device.receive(x._array, x.place.device, blocking), x._spec.on(place))
    if GRAD_ENABLED.get() and (edge := edge_of(x)):
        moved._edge = _Transfer(edge, x.place), 0
    return moved


def is_pinned(x: Any) -> bool:
    return isinstance(x, Tensor) and not x._spec.weak and x.place.is_cuda_pinned_place()


def unpinned(operands: list[Any]) -> list[Any]:
    """Return the operands, with the pinned ones copied to the others' place or else to a GPU."""
    places = [x.place for x in operands if isinstance(x, Tensor) and x.place and not is_pinned(x)]
    gpu = current_place() if current_place().is_gpu_place() else as_place("gpu")
    return [transfer(x, [*places, gpu][0]) if is_pinned(x) else x for x in operands]
