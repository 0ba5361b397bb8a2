"""A Program that records code written for eager mode, to be exported or read back."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from paddle import ops
from paddle.devices import current_place
from paddle.ops.core.sizes import Size

from ..eager.tensor import Tensor
from ..graph.program import Program
from ..tensor.modes import current_mode
from ..tensor.operand import Operand


class EagerProgram(Program):
    """Its values pass for tensors, and show their unknown sizes as symbols."""

    keeps_symbols = True
    imitates = Tensor
    why_unreadable = "a model is exported once for all inputs"

    def __init__(self) -> None:
        super().__init__()
        self.place = current_place()
        self._reading: tuple[Collection[Operand], set[Operand]] | None = None

    @contextmanager
    def reading_all_but(self, changing: Collection[Operand]) -> Iterator[set[Operand]]:
        """Let eager tensors be read as constants. The set gets those that were asked for."""
        self._reading = changing, set()
        try:
            yield self._reading[1]
        finally:
            self._reading = None

    def can_read(self, x: Operand) -> bool:
        if not self._reading:
            return False
        changing, asked_for = self._reading
        asked_for.add(x)
        return x not in changing

    def can_pick(self) -> bool:
        """A file has no views, so such an index copies, and `control/aliases.py` guards that."""
        return False

    def size_is(self, size: Size, number: int, complaint: str) -> bool:
        """The answer is no, and a run raises the complaint if that is wrong."""
        if complaint:
            ops.raise_if(current_mode().number(size) == number, "ValueError", complaint)
        return False

    def close(self) -> None:
        """Become a plain Program."""
        self.__class__ = Program  # type: ignore[assignment]
