"""The AMP lists under their static-mode names. `paddle.amp.auto_cast` serves Programs too."""

from . import fp16_lists
from .fp16_lists import AutoMixedPrecisionLists, CustomOpLists
