"""Another name for `fleet.layers.mpu.random`."""

from ...layers.mpu.random import *
