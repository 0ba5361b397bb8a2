"""Parts of models that run on several ranks."""

from . import mpu as mpu
