"""Whether a program has seeded NumPy or Python since it last called `paddle.seed`.

Paddle's shuffles draw from NumPy's global generator, and its image transforms from Python's. Here
they follow the later of that generator's seed and `paddle.seed`, so that either repeats them.
"""

import random
import sys

import numpy as np

#: The first word and the position of a Mersenne Twister that has been seeded and not yet used.
_UNUSED = 0x80000000, 624


class _Seeds:
    def __init__(self) -> None:
        #: Python's state at `paddle.seed`, or None if there has been none since `random.seed`.
        self._pythons: tuple[int, ...] | None = None

    def note_ours(self) -> None:
        self._pythons = random.getstate()[1]
        if self.numpy_is_last():  # its numbers go on unchanged, from a generator with a sequence
            state = np.random.get_state()
            np.random.mtrand.set_bit_generator(np.random.MT19937(0))
            np.random.set_state(state)

    def numpy_is_last(self) -> bool:
        """`np.random.seed` shows by dropping the generator's seed sequence."""
        is_imported = "numpy.random" in sys.modules
        return is_imported and np.random.mtrand.get_bit_generator().seed_seq is None

    def python_is_last(self) -> bool:
        """`random.seed` shows until the first draw after it, and is remembered once it is seen."""
        if self._pythons:
            state = random.getstate()[1]
            if (state[0], state[-1]) == _UNUSED and state != self._pythons:
                self._pythons = None
        return self._pythons is None


SEEDS = _Seeds()
