"""Images: models, transforms, datasets and detection ops."""

from . import datasets as datasets
from . import image as image
from . import models as models
from . import ops as ops
from . import transforms as transforms
from .datasets import *
from .image import get_image_backend, image_load, set_image_backend
from .models import *
from .transforms import *

__all__ = ["set_image_backend", "get_image_backend", "image_load"]
