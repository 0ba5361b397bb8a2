"""Changing PIL images, HWC arrays and CHW tensors."""

from . import augmentations, functional
from . import transforms as transforms
from .augmentations import *
from .base import BaseTransform, Compose
from .functional import *
from .transforms import CenterCrop, Grayscale, Normalize, Pad, Resize, ToTensor, Transpose

__all__ = ["BaseTransform", "Compose", "CenterCrop", "Grayscale", "Normalize", "Pad", "Resize"]
__all__ += ["ToTensor", "Transpose"]
__all__ += augmentations.__all__
__all__ += functional.__all__
