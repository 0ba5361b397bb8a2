"""An example plug-in: an accelerator that is really NumPy. TWINBLADE_PLUGINS=FakeCPU loads it."""

import numpy as np

from .device import Array, Device


class FakeCPU(Device):
    """Two devices whose transfers copy, as those of real hardware do."""

    xp = np

    @classmethod
    def count(cls) -> int:
        return 2

    def from_host(self, array: np.ndarray) -> Array:
        return array.copy()

    def to_host(self, array: Array) -> np.ndarray:
        return array.copy()
