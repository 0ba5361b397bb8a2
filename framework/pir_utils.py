"""The guards with which Paddle programs ask for PIR, the only kind of Program here."""

from collections.abc import Iterator
from contextlib import contextmanager

from paddle.engine import mode


@contextmanager
def IrGuard() -> Iterator[None]:
    """Record ops in the default main Program, in this thread or task, until the block ends."""
    with mode.using(mode.programs().main):
        yield


@contextmanager
def DygraphPirGuard() -> Iterator[None]:
    """Use PIR and keep the present mode, which leaves nothing to change."""
    yield


# A block that asks for the legacy IR gets the same Programs. What only that IR had is absent.
OldIrGuard, DygraphOldIrGuard = IrGuard, DygraphPirGuard
